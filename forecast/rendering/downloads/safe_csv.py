"""CSV that is safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

DECIMALS = 4
FORMULA_PATTERN = re.compile(r"\s*[=+\-@]|[\t\r]")


def round_floats(table: pd.DataFrame) -> pd.DataFrame:
    """Round the floating-point columns of `table` to `DECIMALS` places."""
    return table.round(dict.fromkeys(table.select_dtypes("floating"), DECIMALS))


def render_safe_csv(table: pd.DataFrame) -> bytes:
    """Encode `table` as UTF-8 CSV, with an apostrophe before text that would run as a formula."""

    def escape_formula(text: Any) -> Any:
        return f"'{text}" if isinstance(text, str) and FORMULA_PATTERN.match(text) else text

    escaped = {
        name: column.map(escape_formula)
        for name, column in table.select_dtypes(exclude=["number", "bool", "datetime"]).items()
        if any(escape_formula(text) is not text for text in column.unique().tolist())
    }
    safe = round_floats(table.assign(**escaped)).rename(columns=escape_formula)
    return safe.to_csv(index=False, lineterminator="\n").encode()
