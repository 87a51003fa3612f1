"""Write hyperparameters in the TOML format that `load_hyperparameters` reads."""

from pathlib import Path

from forecast.config import Hyperparameters
from forecast.runtime import write_atomically

HEADER = "# Hyperparameters fitted to past elections. docs/learning.md describes how."


def write_hyperparameters(hyperparameters: Hyperparameters, path: Path) -> None:
    """Write each value to three significant figures. Its key is the field's alias."""
    lines = [HEADER]
    for table, values in hyperparameters.model_dump(by_alias=True).items():
        lines += ["", f"[{table}]", *(f"{key} = {value:.3g}" for key, value in values.items())]
    write_atomically(path, "\n".join([*lines, ""]).encode())
