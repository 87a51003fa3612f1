"""Read a hex map from HexJSON."""

import json
from pathlib import Path

import numpy as np

from forecast.errors import InputError
from forecast.runtime import normalize_label

ROW_HEIGHT = np.sqrt(3) / 2


def read_hexes(file: Path, areas: list[str]) -> tuple[np.ndarray, bool, list[str]]:
    """Read a hex map, and raise InputError if it is invalid or lacks one of `areas`.

    Returns the centres one unit apart, shape (hexes, 2), with those of `areas` first; whether the
    hexes are pointy-topped; and the names of the hexes that are not in `areas`.
    """
    try:
        content = json.loads(file.read_bytes())
        parity, axis = content["layout"].split("-")
        hexes = {normalize_label(code): cell for code, cell in content["hexes"].items()}
        cells = {code: (float(cell["q"]), float(cell["r"])) for code, cell in hexes.items()}
        is_pointy_top, shifted_parity = {"r": True, "q": False}[axis], {"odd": 1, "even": 0}[parity]
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError, AttributeError:
        raise InputError(
            f"{file}: not HexJSON, which needs a 'layout' such as 'odd-r', and 'hexes' that each "
            "have 'q' and 'r'."
        ) from None
    if missing := [code for code in areas if normalize_label(code) not in cells]:
        raise InputError(f"{file}: no hex for the area {missing[0]!r}.")
    modelled = [cells.pop(normalize_label(code)) for code in areas]
    q, r = np.array([*modelled, *cells.values()]).T
    x, y = (
        (q + (r % 2 == shifted_parity) / 2, r * ROW_HEIGHT)
        if is_pointy_top
        else (q * ROW_HEIGHT, r + (q % 2 == shifted_parity) / 2)
    )
    names = (hexes[code].get("n") or hexes[code].get("name") for code in cells)
    return np.column_stack([x, -y]), is_pointy_top, [str(name) for name in names if name]
