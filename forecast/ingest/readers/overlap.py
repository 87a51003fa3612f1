"""Apportion the rows of a table on other boundaries to the election's areas."""

import numpy as np
from scipy import sparse

from forecast.config import CrosswalkSource, TableSource
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.boundaries import compute_overlap_areas, read_boundaries, read_outlines


def assign_rows_to_areas(
    table: Table, areas: list[str], boundaries: TableSource | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return row indices, area indices and fractions, with one entry per overlapping pair.

    Each row's fractions sum to 1. They follow the source's `overlap` table, or the intersections
    of its `boundaries` with the election's. With neither, `area` must hold codes from `areas`.
    """
    source = table.source
    if not isinstance(source, CrosswalkSource) or not (source.overlap or source.boundaries):
        return (
            np.arange(len(table)),
            table.read_codes("area", areas, "one of the areas"),
            np.ones(len(table)),
        )
    if source.overlap:
        pairs = Table(source.overlap, ["from", "to", "weight"])
        source_codes, description = pairs.get_levels("from"), "in the overlap table"
        indices = (
            pairs.read_codes("from", source_codes, "an area"),
            pairs.read_codes("to", areas, "one of the areas"),
        )
        overlaps = sparse.csr_array(
            (pairs.read_numbers("weight", minimum=0), indices), (len(source_codes), len(areas))
        )
    elif source.boundaries and boundaries:
        outlines = read_outlines(source.boundaries)
        source_codes = list(outlines.index)
        description = f"an area with an outline in {source.boundaries.path}"
        overlaps = compute_overlap_areas(outlines, read_boundaries(boundaries, areas))
    else:
        raise InputError(
            f"{source.path}: apportioning it by its boundaries needs tables.boundaries."
        )
    source_indices = table.read_codes("area", source_codes, description)
    totals = overlaps.sum(axis=1)[source_indices]
    table.reject_rows(totals == 0, "area", "this area overlaps none of the election's areas.")
    entries = sparse.coo_array(overlaps[source_indices])
    return entries.row, entries.col, entries.data / totals[entries.row].clip(1e-300)
