"""Identify the candidates in a result. One may have several party lines, and a party may have several.

`entries` is described in `results.py`.
"""

import numpy as np
import pandas as pd

from forecast.config import POOLED_LABELS
from forecast.ingest.formats.table import Table
from forecast.runtime import MISSING_LABELS, normalize_label

NAME_COLUMNS = ("candidate", "candidate_name", "name")


def read_candidate_names(table: Table, areas: np.ndarray) -> np.ndarray:
    """Return each row's normalised name, or "" if it is missing or is the same throughout its area."""
    if (column := table.find_first_column(*NAME_COLUMNS)) is None:
        return np.full(len(table), "", object)
    names = pd.Series(table.read_text(column)).map(normalize_label)
    varies_in_area = names.groupby(areas).transform("nunique") > 1
    is_person = ~names.isin([*MISSING_LABELS, *POOLED_LABELS]) & varies_in_area
    return names.where(is_person, "").to_numpy(object)


def merge_party_lines(entries: pd.DataFrame, is_named_party: pd.Series) -> pd.DataFrame:
    """Give all of one person's lines in an area the label of the largest, preferring named parties."""
    ranked = entries.assign(is_named_party=is_named_party)[entries["person"] != ""]
    ranked = ranked.sort_values(["is_named_party", "votes"], ascending=False)
    labels = ranked.groupby(["area", "person"])["label"].transform("first")
    return entries.assign(label=labels.reindex(entries.index).fillna(entries["label"]))


def assign_candidate_numbers(entries: pd.DataFrame, is_pooled: pd.Series) -> pd.Series:
    """Return each entry's candidate number, which depends on its label and its rank in its area.

    A named party's entries are one candidate unless they name different people. Anonymous entries
    of the pooled party are separate candidates.
    """
    is_anonymous = is_pooled & (entries["person"] == "")
    lines = entries.assign(
        person=entries["person"].mask(is_anonymous, entries.index.astype(str)),
        pooled_label=entries["raw_label"].map(normalize_label).where(is_pooled, ""),
    ).sort_values("votes", ascending=False)
    by_person = lines.groupby(["area", "party", "person"], sort=False)
    people = by_person.agg(votes=("votes", "sum"), pooled_label=("pooled_label", "first"))
    ranks = people.groupby(["area", "party", "pooled_label"])["votes"].rank(
        "first", ascending=False
    )
    numbers = people.groupby(["pooled_label", ranks]).ngroup().to_numpy()
    return pd.Series(numbers[by_person.ngroup()], lines.index)
