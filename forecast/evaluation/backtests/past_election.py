"""Past elections on disk: a directory for each, or three tables of national polls and results."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from forecast.config import POOLED_CODE, ElectionConfig, TableSource, TableSources
from forecast.electoral_systems.loading import load_election_config
from forecast.errors import InputError
from forecast.evaluation.scoring.backtest import EvaluationInputs, find_winners_file
from forecast.ingest.formats.table import Table
from forecast.models.sources import list_evidence_keys
from forecast.runtime import annotate_write_errors, normalize_label


@dataclass(frozen=True)
class PastElection:
    name: str
    directory: Path
    sizes: str | Path | None = None
    """A file of hyperparameters that overrides the election file's `sizes`."""

    @property
    def file(self) -> Path:
        return self.directory / "election.toml"

    @property
    def results(self) -> Path:
        return self.directory / "truth" / "results.csv"

    def read_config(self) -> ElectionConfig:
        """Read the election file, with `sizes` in place of its own."""
        config = load_election_config(self.file, evidence_keys=list_evidence_keys())
        if self.sizes is not None:
            config = config.model_copy(update={"sizes": Path(self.sizes)})
        if config.sizes and not config.sizes.is_file():
            raise InputError(f"{config.sizes}: no such file.")
        return config

    def load_config(self) -> ElectionConfig:
        """Like `read_config`, but raises `InputError` if its daily forecasts cannot be scored."""
        config = self.read_config()
        if not self.results.is_file():
            raise InputError(f"{self.results}: no such file.")
        if config.polling_day is None:
            raise InputError(
                f"{self.file}: polling_day is required, as horizons are counted from it."
            )
        return config

    def build_evaluation_inputs(self, tables: TableSources) -> EvaluationInputs:
        peers = self.results.with_name("peers.csv")
        return EvaluationInputs(
            tables.get_results_source(self.results),
            peers=[tables.get_peer_source(peers)] if peers.is_file() else [],
            winners=find_winners_file(self.results),
            includes_hindsight_baselines=False,
        )


ELECTIONS_FILE = "elections.csv"
UTC = ZoneInfo("UTC")
# These elections have no seats, so they are counted like a referendum, by national votes.
ELECTION_TEMPLATE = """\
name = {name}
polling_day = {polling_day}
parties = {parties}
system.kind = "referendum"
tables.toplines = "toplines.csv"
"""


def find_elections(directory: Path, scratch: Path) -> list[PastElection]:
    """List the elections in `directory`. The three tables are unpacked into `scratch`."""
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory.")
    if files := sorted(directory.glob("*/election.toml")):
        return [PastElection(file.parent.name, file.parent) for file in files]
    if (directory / ELECTIONS_FILE).is_file():
        return unpack_elections(directory, scratch)
    raise InputError(
        f"{directory}: expected a subdirectory for each election, with election.toml and "
        "truth/results.csv; or the tables elections.csv, results.csv and polls.csv."
    )


def unpack_elections(directory: Path, output_directory: Path) -> list[PastElection]:
    """Write an election directory under `output_directory` for each row of the three tables."""
    table = Table(TableSource(path=directory / ELECTIONS_FILE), ["election", "polling_day"])
    table.require_rows()
    names, days = list(table.read_labels("election")), table.read_dates("polling_day", UTC)
    table.reject_duplicates([np.array(names)], "election", "the election is listed twice.")
    table.reject_rows(np.isnat(days), "polling_day", "the date is missing.")
    results, polls = _read_results(directory, names), _read_polls(directory, names)
    elections = [
        PastElection(name, output_directory / str(index)) for index, name in enumerate(names)
    ]
    for index, (past, day) in enumerate(zip(elections, days.tolist(), strict=True)):
        election_results, election_polls = (
            rows[rows["election"] == index] for rows in (results, polls)
        )
        with annotate_write_errors(past.directory):
            _write_election(past, day, election_results, election_polls)
    return elections


def _read_results(directory: Path, elections: Sequence[str]) -> pd.DataFrame:
    table = Table(TableSource(path=directory / "results.csv"), ["election", "party", "share"])
    rows = _read_shares(table, elections)
    previous = table.read_numbers("previous_share", allow_blank=True, minimum=0, default=np.nan)
    return rows.assign(previous_share=previous)


def _read_polls(directory: Path, elections: Sequence[str]) -> pd.DataFrame:
    uncompressed = directory / "polls.csv"
    source = TableSource(
        path=uncompressed if uncompressed.is_file() else directory / "polls.csv.gz"
    )
    table = Table(source, ["election", "poll", "pollster", "end", "party", "share"])
    rows = _read_shares(table, elections).assign(poll=table.read_labels("poll"))
    keys = [rows[key].to_numpy() for key in ("election", "poll", "party")]
    table.reject_duplicates(keys, "party", "the poll gives the party twice.")
    details = [name for name in ("pollster", "start", "end", "sample_size") if name in table]
    return rows.assign(**{name: table.read_text(name) for name in details})


def _read_shares(table: Table, elections: Sequence[str]) -> pd.DataFrame:
    """Read the rows of `elections`, and ignore any others."""
    known, (name_indices, names) = (
        {*map(normalize_label, elections)},
        pd.factorize(table.read_text("election")),
    )
    table.keep_rows(
        np.array([normalize_label(name) in known for name in names], bool)[name_indices]
    )
    columns = {
        "election": table.read_codes("election", elections, "an election"),
        "party": table.read_text("party"),
        "share": table.read_numbers("share", minimum=0),
    }
    return pd.DataFrame(columns)


def _write_election(
    past: PastElection, day: date, results: pd.DataFrame, polls: pd.DataFrame
) -> None:
    """The pooled party gets the share that the listed parties leave."""
    named = results[results["party"].map(normalize_label) != POOLED_CODE].set_index("party")
    shares = pd.concat(
        [named["share"], pd.Series({POOLED_CODE: max(100 - named["share"].sum(), 0)})]
    )
    past.results.parent.mkdir(parents=True)
    shares.rename_axis("party").rename("share").to_csv(past.results)

    polls.drop(columns="election").to_csv(past.directory / "toplines.csv", index=False)

    name, parties = (json.dumps(text, ensure_ascii=False) for text in (past.name, [*shares.index]))
    text = ELECTION_TEMPLATE.format(name=name, polling_day=day, parties=parties)
    if len(previous := named["previous_share"].dropna()):
        previous.rename("share").to_csv(past.directory / "previous.csv")
        text += 'tables.previous = "previous.csv"\n'
    past.file.write_text(text, encoding="utf-8")
