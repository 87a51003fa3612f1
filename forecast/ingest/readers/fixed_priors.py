"""Read `tables.unmodelled`: fixed priors for areas that vote in a referendum but are not surveyed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, TableSource
from forecast.domain import (
    Areas,
    Ballot,
    Election,
    FixedPrior,
    Race,
    build_candidates,
    concatenate_areas,
)
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.runtime import normalize_label


def add_unmodelled_race(election: Election, config: ElectionConfig) -> Election:
    """Append the areas of `tables.unmodelled`, if it has any, as a race with a fixed prior."""
    if (source := config.tables.unmodelled) is None:
        return election
    areas, prior = _read_priors(source, election)
    if len(areas) == 0:
        return election
    ballot = Ballot.create(areas, build_candidates(config))
    area_indices = len(election.areas) + np.arange(len(areas))
    race = Race(
        "unmodelled", {ballot.id: ballot}, len(election.parties), area_indices, fixed_prior=prior
    )
    return replace(
        election, areas=concatenate_areas([election.areas, areas]), races=[*election.races, race]
    )


def _read_priors(source: TableSource, election: Election) -> tuple[Areas, FixedPrior]:
    """The table may give the share of either answer."""
    table = Table(source, ["area", "electorate", "turnout_pct"])
    answers = [normalize_label(code) for code in election.parties]
    given = next((answer for answer in answers if f"{answer}_pct" in table), answers[0])
    table.require_columns(f"{given}_pct", f"{given}_sd")
    share, sd, turnout = (
        _read_percentages(table, column) / 100
        for column in (f"{given}_pct", f"{given}_sd", "turnout_pct")
    )
    codes = pd.Index(table.read_text("area"), name="area")
    labels = [normalize_label(code) for code in (*election.areas.codes, *codes)]
    if duplicates := [code for code in codes if labels.count(normalize_label(code)) > 1]:
        raise InputError(f"{source.path}, column 'area': {duplicates[0]!r} would be counted twice.")
    names = table.read_text("name" if "name" in table else "area")
    voters = table.read_numbers("electorate", minimum=0) * turnout
    prior = FixedPrior(voters, share if given == answers[0] else 1 - share, sd)
    return Areas(pd.DataFrame({"name": names, "region": names}, codes)), prior


def _read_percentages(table: Table, column: str) -> np.ndarray:
    percentages = table.read_numbers(column, minimum=0)
    table.reject_rows(percentages > 100, column, "a percentage cannot be above 100.")
    return percentages
