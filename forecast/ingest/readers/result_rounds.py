"""The column `round` of a result that has two rounds."""

import numpy as np
import pandas as pd

from forecast.ingest.formats.table import Table


def read_round_numbers(table: Table) -> np.ndarray:
    """Each row's round, 1 or 2. Without the column, every row is of the first."""
    numbers = table.read_numbers("round", default=1)
    table.reject_rows(~np.isin(numbers, (1, 2)), "round", "it must be 1 or 2.")
    return numbers.astype(int)


def select_round(table: Table, round_number: int) -> Table:
    """Keep each area's rows of `round_number`, or of its other round if it has none."""
    distances = pd.Series(abs(read_round_numbers(table) - round_number))
    areas = table.read_labels("area") if "area" in table else np.zeros(len(table))
    return table.select_rows((distances == distances.groupby(areas).transform("min")).to_numpy())
