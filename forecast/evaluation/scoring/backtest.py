"""The input and the output of scoring one forecast, and the readers of its real result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, TableSource
from forecast.domain import ActualResult, ElectionResult, Forecast
from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.ballot_results import read_ballot_results
from forecast.ingest.readers.result_rounds import select_round
from forecast.ingest.readers.results import open_result_table, parse_result, require_votes

WINNERS_FILE = "winners.csv"


@dataclass(frozen=True)
class EvaluationInputs:
    """The files and options that a forecast is scored against."""

    results: TableSource
    peers: Sequence[TableSource] = ()
    two_party: Sequence[str] = ()
    """The names of the peers whose margins are of the two-party vote."""
    groups: Sequence[str] = ()
    """The parties whose seats are scored. If it is empty, all are scored."""
    winners: Path | None = None
    """A table of each area's declared winner, for results that pool several candidates in a row."""
    includes_hindsight_baselines: bool = True
    """Whether to score the direct survey estimate, and swings computed from the true change."""
    results_cache: dict[tuple[int, tuple[str, ...]], list[ElectionResult]] = field(
        default_factory=dict
    )
    """Keyed by round and area codes. Copies made by `dataclasses.replace` share it."""

    def read_results(
        self, config: ElectionConfig, area_codes: list[str], round_number: int = 1
    ) -> list[ElectionResult]:
        """Return the result of each ballot, which may omit areas. The file is read only once.

        The first gives the national shares, and the last each area's winner. In an election of two
        rounds, an area has its votes of `round_number`, or else those of its only round.
        """
        if (key := (round_number, tuple(area_codes))) not in self.results_cache:
            self.results_cache[key] = _read_results(self.results, config, area_codes, round_number)
        return self.results_cache[key]


@dataclass(frozen=True)
class Backtest:
    forecast: Forecast
    scores: pd.DataFrame
    """One row for each method and measure: a party's share, `turnout`, or one of `MEASURES`.

    A method that covers other areas or parties is followed by the forecast on the same subset.
    """
    points: pd.DataFrame
    """Pairs of values, with the columns measure, area, predicted and real."""
    national: pd.DataFrame
    calibration: pd.DataFrame
    """By method and measure, observed frequencies beside the stated probabilities."""
    actual: ActualResult
    """The result as it was read and counted."""
    leaders: tuple[str, ...] = ()
    """The two parties whose margin is scored."""
    seats_won: pd.Series | None = None
    """Each party's real seats, if they were counted from votes in every area."""
    notes: Sequence[str] = ()


def _read_results(
    source: TableSource, config: ElectionConfig, area_codes: list[str], round_number: int
) -> list[ElectionResult]:
    parties = list(config.parties)
    if len(config.system.ballot_ids) > 1:
        results = list(read_ballot_results(source, config, require_all_areas=False).values())
    else:
        table = open_result_table(source, area_codes)
        if config.system.has_two_rounds:
            table = select_round(table, round_number)
        results = [parse_result(table, area_codes, config, None)]
        require_votes(results[0].candidates, source, require_all_areas=False)
    if unknown := [party for party in results[0].votes.columns if party not in parties]:
        raise InputError(
            f"{source.path}, column 'party': {unknown[0]!r} is not one of the parties. "
            f"{suggest_name(unknown[0], parties)}"
        )
    return results


def to_vote_array(result: ElectionResult, parties: list[str]) -> np.ndarray:
    """Return votes or shares with shape (areas, parties), and NaN for an area without any."""
    votes = result.votes.reindex(columns=parties, fill_value=0.0).to_numpy()
    return np.where(votes.any(axis=1, keepdims=True), votes, np.nan)


def read_declared_winners(
    file: Path | None, config: ElectionConfig, contest_codes: list[str]
) -> np.ndarray:
    """Return the party index of each contest's winner, or -1 where `file` gives none."""
    winners = np.full(len(contest_codes), -1)
    if file is None:
        return winners
    table = Table(TableSource(path=file), ["area", "party"])
    table.require_rows()
    contest_indices = table.read_codes("area", contest_codes, "one of the areas")
    table.reject_duplicates([contest_indices], "area", "the area is listed twice.")
    parties = config.party_indices_by_label
    if any(party.takes_rest for party in config.parties.values()):
        parties = dict.fromkeys(table.get_levels("party"), config.pooled_index or 0) | parties
    winners[contest_indices] = table.read_codes("party", parties, "one of the parties")
    return winners


def find_winners_file(results_file: Path) -> Path | None:
    """Return the optional file of declared winners in the directory of `results_file`."""
    return path if (path := results_file.with_name(WINNERS_FILE)).is_file() else None
