"""Primary and complementary cell suppression for demographic groups with few respondents."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

from forecast.domain import Forecast

GROUP_KEYS = ["variable", "level", "variable_2", "level_2"]
MERGED = ""
"""The label of a variable's suppressed levels taken together. No real level is empty."""


def apply_disclosure_control(forecast: Forecast, min_respondents: int) -> Forecast:
    """Return a copy whose `groups` table is suppressed on first access, as few pages read it."""
    return forecast.replace_table(
        "groups", lambda: suppress_small_groups(forecast.groups, min_respondents)
    )


def suppress_small_groups(table: pd.DataFrame, min_respondents: int) -> pd.DataFrame:
    """Copy a `groups` table, setting the numbers of every suppressed group to NA."""
    groups = table.drop_duplicates(GROUP_KEYS)
    singles, pairs = groups[groups["variable_2"] == ""], groups[groups["variable_2"] != ""]
    is_suppressed, levels = pd.Series(False, groups.index), {}
    for variable, subtable in singles.groupby("variable"):
        is_suppressed[subtable.index] = _find_suppressed_levels(
            subtable["respondents"], min_respondents
        )
        levels[variable] = set(subtable["level"][is_suppressed[subtable.index]])
    for (first_variable, second_variable), subtable in pairs.groupby(["variable", "variable_2"]):
        rows = subtable["level"].mask(subtable["level"].isin(levels[first_variable]), MERGED)
        columns = subtable["level_2"].mask(
            subtable["level_2"].isin(levels[second_variable]), MERGED
        )
        merged = subtable.groupby([rows, columns])
        is_suppressed[subtable.index] = _find_suppressed_cells(
            merged["respondents"].sum(), min_respondents
        )[merged.ngroup()]
    is_published = ~is_suppressed.to_numpy()[table.groupby(GROUP_KEYS, sort=False).ngroup()]
    numbers = table.select_dtypes("number").astype({"respondents": "Int64"})
    return table.assign(**numbers[is_published])


def _find_suppressed_levels(respondents: pd.Series, min_respondents: int) -> pd.Series:
    """Flag the small levels, and the next smallest if their total is below `min_respondents`."""
    ordered = respondents.sort_values(kind="stable")
    smaller_total = ordered.cumsum() - ordered
    return (respondents < min_respondents) | smaller_total.between(1, min_respondents - 1)


def _find_suppressed_cells(respondents: pd.Series, min_respondents: int) -> np.ndarray:
    """Flag the cells to suppress in a two-way table whose margins are published.

    Rows and columns are the nodes of a graph, and cells are its edges. A sum of suppressed cells
    can be derived only if they form a cut of the suppressed subgraph. So the two ends of each small
    cell are joined by a path of suppressed large cells, taken from the spanning tree with the
    fewest respondents.
    """
    cells, size = respondents.index.to_frame(), respondents.to_numpy()
    row, column = (pd.factorize(labels)[0] for _, labels in cells.items())
    column = column + row.max() + 1
    is_small, merged = size < min_respondents, (cells == MERGED).any(axis="columns").to_numpy()
    cost = np.select([is_small, merged], [size.max() + 2, 1], size)
    graph = sparse.csr_matrix((cost, (row, column)), shape=(column.max() + 1,) * 2)
    distances = shortest_path(minimum_spanning_tree(graph), directed=False, unweighted=True)
    in_tree, side = distances[row, column] == 1, distances[row] < distances[column]
    is_sensitive = is_small & (size > 0)
    is_on_path = (side[:, row[is_sensitive]] != side[:, column[is_sensitive]]).any(axis=1)
    return is_small | merged | (in_tree & is_on_path)
