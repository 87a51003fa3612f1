"""The frame weighted by turnout. It is built once per campaign and cached in DuckDB."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from forecast.config import ElectionConfig, SamplerSettings
from forecast.domain import METHOD_VERSION, Ballot, FitReport, Frame
from forecast.ingest.readers.frame_table import read_frame
from forecast.ingest.readers.source_files import hash_source_content
from forecast.ingest.validation.frame_screening import find_frame_anomalies
from forecast.population.frame_builder import ensure_frame_file
from forecast.population.turnout import estimate_turnout
from forecast.runtime import compute_hash, connect_database, write_database
from forecast.storage import Workspace

FRAME_VIEW = """
CREATE VIEW frame AS
SELECT areas.code AS area, profiles.* EXCLUDE ("#"), cells.electors, voters
FROM cells JOIN areas USING (area) JOIN profiles ON profile = "#"
"""


@dataclass(frozen=True)
class Electorate:
    """The frame after the turnout model."""

    voters: Frame
    """The frame, with weights equal to the expected numbers of voters."""
    electors: np.ndarray
    """Shape (areas,)."""
    notes: list[str]
    anomalies: list[str]
    """Inconsistencies between the frame and the areas table or the previous result."""
    turnout_fit: FitReport | None
    fingerprint: str


@dataclass(frozen=True)
class Population:
    """The inputs of the survey model that are the same on every day."""

    config: ElectionConfig
    """If the frame is built from steps, `tables.frame` names the built file."""
    electorate: Electorate
    neighbours: sparse.csr_array | None
    """The adjacency matrix of the areas, or None if there are no boundaries."""

    @property
    def hashes(self) -> dict[str, str]:
        """Content hashes, under their keys in the run record."""
        adjacency = "" if self.neighbours is None else str(self.neighbours.tolil().rows.tolist())
        return {
            "frame_and_turnout": self.electorate.fingerprint,
            "neighbours": adjacency and compute_hash(adjacency),
        }


class _ElectorateMetadata(BaseModel):
    """The JSON in the database's table `about`. The field names are stored keys."""

    ordered: list[str]
    notes: list[str]
    doubts: list[str]
    turnout_fit: FitReport | None


def load_population(
    config: ElectionConfig,
    ballot: Ballot,
    neighbours: sparse.csr_array | None,
    workspace: Workspace,
) -> Population:
    """Load the frame and its turnout, building whichever of them `workspace` has not cached."""
    if config.frame:
        config = config.replace_frame(ensure_frame_file(config, workspace.frame))
    key = _compute_electorate_hash(config)
    database = workspace.cache / f"frame-{key}.duckdb"
    if not database.exists():
        _build_database(config, ballot, database)
    with connect_database(database, read_only=True) as connection:
        metadata = _ElectorateMetadata.model_validate_json(
            connection.sql("FROM about").fetchall()[0][0]
        )
        profiles = connection.sql("FROM profiles").df().drop(columns="#")
        cells = connection.sql("SELECT area, profile, voters FROM cells").fetchnumpy()
        electors = connection.sql("SELECT electors FROM areas").df()["electors"].to_numpy()
    for name in set(profiles.columns) - set(metadata.ordered):
        profiles[name] = profiles[name].cat.as_unordered()
    voters = Frame(profiles, *(np.asarray(column) for column in cells.values()))
    electorate = Electorate(
        voters, electors, metadata.notes, metadata.doubts, metadata.turnout_fit, key
    )
    return Population(config, electorate, neighbours)


def _compute_electorate_hash(config: ElectionConfig) -> str:
    """Hash everything that the frame and its turnout depend on."""
    tables = config.tables
    sources = [tables.frame, tables.areas, tables.previous, tables.turnout]
    sources += [tables.boundaries] if tables.previous and tables.previous.boundaries else []
    settings = [
        config.turnout,
        config.seed,
        config.model.ordered,
        config.system.fixed_turnout is None,
        # Party labels determine the columns of the previous result.
        config.party_indices_by_label,
        config.pooled_index,
    ]
    return compute_hash(METHOD_VERSION, hash_source_content([sources, settings]))


def _build_database(config: ElectionConfig, ballot: Ballot, database: Path) -> None:
    frame = read_frame(config, ballot.areas.codes)
    # The turnout fit is shared by every day, so it ignores the vote model's sampler settings.
    defaults = config.model_copy(update={"sampler": SamplerSettings()})
    turnout = estimate_turnout(defaults, ballot, frame)
    metadata = _ElectorateMetadata(
        ordered=[name for name in frame.variables if frame.profiles[name].cat.ordered],
        notes=turnout.notes,
        doubts=find_frame_anomalies(config, frame, ballot),
        turnout_fit=turnout.report,
    )
    tables = {
        "cells": {
            "area": frame.area,
            "profile": frame.profile,
            "electors": frame.weight,
            "voters": frame.weight * turnout.rate,
        },
        "areas": {
            "area": np.arange(len(ballot)),
            "code": ballot.areas.codes,
            "electors": frame.sum_by_area(),
        },
        "profiles": {"#": np.arange(len(frame.profiles)), **frame.profiles},
        "about": {"json": [metadata.model_dump_json()]},
    }
    for stale_file in database.parent.glob("frame-*"):
        stale_file.unlink()
    write_database(
        database,
        {name: pd.DataFrame(columns, copy=False) for name, columns in tables.items()},
        FRAME_VIEW,
    )
