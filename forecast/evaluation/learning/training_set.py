"""Load past elections as the training examples of each table of hyperparameters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.config.hyperparameters import DEFAULT_HYPERPARAMETERS_FILE
from forecast.domain import Race, holds_shares, normalize_shares
from forecast.electoral_systems.runoff import RunoffInputs
from forecast.errors import InputError, describe_error
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.evaluation.learning.area_elections import AreaElection, read_race_votes
from forecast.evaluation.learning.live_counts import PastNight
from forecast.evaluation.learning.polled_elections import PolledElection
from forecast.evaluation.learning.published_estimates import has_published_estimates
from forecast.evaluation.learning.races import RaceElection
from forecast.evaluation.learning.runoffs import PastRunoff
from forecast.evaluation.learning.seat_runoffs import SeatRunoffElection
from forecast.evaluation.learning.surveys import SurveyEstimate, remove_past_vote
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.list_seats import is_seat_result, read_list_shares
from forecast.models.snapshot import InputSnapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.runtime import show_progress
from forecast.storage import Workspace

MIN_LISTED_PERCENT = 80
"""A result by list must give shares for this much of a race's vote."""


@dataclass
class TrainingSet:
    """One past election may supply examples to each list."""

    polled: list[PolledElection] = field(default_factory=list)
    areas: list[AreaElection] = field(default_factory=list)
    with_peers: list[AreaElection] = field(default_factory=list)
    """Those of `areas` that have other forecasters' estimates."""
    races: list[RaceElection] = field(default_factory=list)
    """The elections with `prior.relative_margin`, whose areas need not be the polled country."""
    surveys: list[SurveyEstimate] = field(default_factory=list)
    seat_runoffs: list[SeatRunoffElection] = field(default_factory=list)
    nights: list[PastNight] = field(default_factory=list)
    office_runoffs: list[PastRunoff] = field(default_factory=list)
    polling_days: dict[str, set[date]] = field(default_factory=lambda: defaultdict(set))
    """By election name. Elections in different directories may have the same name."""
    skipped: list[tuple[str, str, str]] = field(default_factory=list)
    """The election's name, the part of it that is not used, and the reason."""

    def add_election(self, past: PastElection, scratch: Path) -> None:
        """Add every example that `past` has, and record in `skipped` each part that fails."""
        with (
            self._record_failure(past, "everything"),
            TemporaryDirectory(dir=scratch) as path,
            (workspace := Workspace(path)).lock_for_run(),
        ):
            # The election file's own `sizes` may name the file that is about to be written.
            config = replace(past, sizes=DEFAULT_HYPERPARAMETERS_FILE).load_config()
            assert config.polling_day
            self.polling_days[past.name].add(config.polling_day)
            snapshot = _load_final_snapshot(config, workspace)
            inputs = past.build_evaluation_inputs(config.tables)
            if config.system.has_national_runoff:
                self._add_office_runoff(past.name, snapshot, inputs, workspace)
                return
            is_by_list = bool(config.tables.lists) or is_seat_result(inputs.results)
            if config.prior.relative_margin:
                self.races.append(RaceElection.from_snapshot(past.name, snapshot, inputs))
                return
            for race in snapshot.election.modelled_races:
                with self._record_failure(past, f"national polls {race.poll_file}".strip()):
                    self._add_polls(past.name, snapshot, race, inputs, is_by_list)
            if config.tables.live_results and not is_by_list:
                with self._record_failure(past, "live results"):
                    self.nights.append(PastNight.from_snapshot(past.name, snapshot, inputs))
            if isinstance(snapshot.static.system_inputs, RunoffInputs):
                with self._record_failure(past, "second round"):
                    assert config.last_polling_day
                    eve = config.last_polling_day - timedelta(1)
                    between = load_past_snapshot(snapshot.static, workspace, eve)
                    example = SeatRunoffElection.from_snapshot(past.name, between, inputs)
                    self.seat_runoffs.append(example)
            if is_by_list or len(snapshot.election.modelled_races[0].areas) < 2:
                return
            with self._record_failure(past, "areas"):
                election = AreaElection.from_snapshot(past.name, snapshot, inputs)
                self.areas.append(election)
                with self._record_failure(past, "peers"):
                    self.with_peers += filter(has_published_estimates, [election])
                with self._record_failure(past, "respondents"):
                    self._add_surveys(election, workspace)

    def _add_polls(
        self,
        name: str,
        snapshot: InputSnapshot,
        race: Race,
        inputs: EvaluationInputs,
        is_by_list: bool,
    ) -> None:
        ballot, polling_day = race.main_ballot, snapshot.day + timedelta(1)
        polls = snapshot.get_polls(race, ballot)
        if not len(polls.national):
            return
        if is_by_list:
            shares = _read_list_result(race, snapshot.election.countries, inputs)
        else:
            shares = _read_national_result(snapshot, inputs)
        national = polls.known.select_rows(polls.known.details["area"] == "")
        self.polled.append(
            PolledElection(name, polling_day, ballot, national, shares, snapshot.config.polls)
        )

    def _add_office_runoff(
        self, name: str, snapshot: InputSnapshot, inputs: EvaluationInputs, workspace: Workspace
    ) -> None:
        snapshots, config = [snapshot], snapshot.config
        if config.tables.first_round and config.system.second_round:
            eve = config.system.second_round - timedelta(1)
            snapshots.append(load_past_snapshot(snapshot.static, workspace, eve))
        self.office_runoffs += filter(None, [PastRunoff.from_snapshots(name, snapshots, inputs)])

    def _add_surveys(self, election: AreaElection, workspace: Workspace) -> None:
        """A survey that asks for past vote is used twice: with that variable and without it."""
        if election.snapshot.sample is None:
            return
        self.surveys.append(SurveyEstimate.from_respondents(election))
        if self.surveys[-1].has_past_vote:
            snapshot = _load_final_snapshot(remove_past_vote(election.snapshot.config), workspace)
            self.surveys.append(
                SurveyEstimate.from_respondents(replace(election, snapshot=snapshot))
            )

    @contextmanager
    def _record_failure(self, past: PastElection, part: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = describe_error(error).replace(str(past.directory), past.name)
            self.skipped.append((past.name, part, reason))


def load_training_set(elections: Sequence[PastElection], scratch: Path) -> TrainingSet:
    """Read `elections` as a backtest does. The examples still refer to their files of peers."""
    training = TrainingSet()
    with show_progress("Reading elections", len(elections)) as advance:
        for election in elections:
            training.add_election(election, scratch)
            advance(1)
    return training


def _load_final_snapshot(config: ElectionConfig, workspace: Workspace) -> InputSnapshot:
    """Load the inputs of the day before polling day."""
    assert config.polling_day
    static = load_static_inputs(config, workspace)
    return load_past_snapshot(static, workspace, config.polling_day - timedelta(1))


def _read_national_result(snapshot: InputSnapshot, inputs: EvaluationInputs) -> np.ndarray:
    """Return the main ballot's national fractions, with shape (parties,)."""
    ballot = snapshot.election.modelled_races[0].main_ballot
    votes = read_race_votes(snapshot, inputs)[0]
    if holds_shares(pd.DataFrame(votes)):
        votes = normalize_shares(votes) * ballot.area_weights[:, None]
    return normalize_shares(votes.sum(axis=0))


def _read_list_result(race: Race, countries: list[str], inputs: EvaluationInputs) -> np.ndarray:
    """Return fractions (lists,). The pooled list has the share that the named lists leave."""
    ballot = race.main_ballot
    percentages = read_list_shares(inputs.results, countries, race.country, ballot.candidate_codes)
    if percentages.sum() < MIN_LISTED_PERCENT:
        raise InputError(
            f"{inputs.results.path}, column 'share': the lists have {percentages.sum():.0f}% of "
            f"the vote, and at least {MIN_LISTED_PERCENT}% is required."
        )
    remainder = max(100 - percentages[ballot.is_named].sum(), 0)
    return normalize_shares(np.where(ballot.is_named, percentages, remainder))
