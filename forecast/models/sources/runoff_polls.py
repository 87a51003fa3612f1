"""Head-to-head polls as evidence of the run-off for one office. They never affect who is in it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, cast, override

import numpy as np
import pandas as pd

from forecast.config import PollHyperparameters
from forecast.domain import Election, ReviewDecisions
from forecast.domain.runoffs import RunoffModel
from forecast.electoral_systems.two_round import TwoRoundSystem
from forecast.ingest.readers.runoff_polls import (
    INDEX_COLUMNS,
    NAME_COLUMNS,
    UNKNOWN_CANDIDATE,
    read_runoff_polls,
)
from forecast.models.ballot_estimate import Posteriors
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.ballot_polls import BallotPolls, PollFileCache, load_polls
from forecast.models.polls.national import NationalProjection, estimate_national_projection
from forecast.models.polls.pair_polls import match_later_polls, select_pair_polls
from forecast.models.runoffs import (
    Pair,
    PolledMargin,
    compute_margin_sd,
    compute_unpolled_margin_sd,
    estimate_gains,
)
from forecast.models.sources.evidence_source import EvidenceSource, SnapshotContext
from forecast.runtime import compute_hash

MAX_MARGIN = 0.98


@dataclass(frozen=True)
class RunoffPolls(EvidenceSource):
    table_key = step_name = "runoff_polls"

    context: SnapshotContext
    pair_polls: dict[Pair, BallotPolls]
    """Only the pairs that have a usable poll."""

    @classmethod
    @override
    def load(cls, context: SnapshotContext) -> Self | None:
        """An election with a national run-off has this source even if no pair is polled."""
        config, day = context.config, context.day
        if not config.system.has_national_runoff:
            return None
        (race,) = context.election.races
        rows = read_runoff_polls(config, race.candidates, context.files, day)
        rows = rows[rows["end"] > pd.Timestamp(day) - pd.Timedelta(days=config.polls.reach_days)]
        pairs = sorted({(min(pair), max(pair)) for pair in rows[INDEX_COLUMNS].to_numpy().tolist()})
        pair_polls = {
            pair: select_pair_polls(config, race, rows, pair, day, context.decisions)
            for pair in pairs
            if UNKNOWN_CANDIDATE not in pair
        }
        return cls(
            context,
            {pair: polls for pair, polls in pair_polls.items() if len(polls.used)},
            hashes={
                cls.table_key: compute_hash(*(p.recent.fingerprint for p in pair_polls.values()))
            },
            screening_results=[
                polls.screening for pair, polls in pair_polls.items() if pair != context.finalists
            ],
            notes=list(_describe_unknown_candidates(rows)),
        )

    def project_margins(self, hyperparameters: PollHyperparameters) -> dict[Pair, PolledMargin]:
        """Project each polled pair's margin to the second round."""
        day = self.context.day
        return {
            pair: PolledMargin.from_polls(polls, day, self._days_left, hyperparameters)
            for pair, polls in self.pair_polls.items()
        }

    @override
    def update_projection(
        self, projection: NationalProjection, settings: ModelSettings
    ) -> NationalProjection:
        """Between the rounds, project the finalists' shares, or keep the result of an outright win."""
        if self.context.first_round is None:
            return projection
        first_round = self.context.election.main_ballot.previous_shares
        shares, sd = first_round, np.zeros(len(first_round))
        if pair := self.context.finalists:
            model = self._build_model(self._estimate_polled_first_round(pair, settings), settings)
            margin = first_round[pair[0]] - first_round[pair[1]] + model.gains[pair]
            shares = np.zeros(len(first_round))
            shares[[*pair]] = (1 + np.array([1, -1]) * np.clip(margin, -MAX_MARGIN, MAX_MARGIN)) / 2
            sd[[*pair]] = model.gain_sd[pair] / compute_margin_sd(shares[[*pair]], np.ones(2))
        estimation_sd = np.minimum(projection.estimation_sd, sd)
        return replace(projection, share=shares, estimation_sd=estimation_sd, total_sd=sd)

    @override
    def calibrate_systems(
        self, election: Election, posteriors: Posteriors, settings: ModelSettings
    ) -> Election:
        (race,) = election.races
        model = self._build_model(posteriors[race.id].main.national_shares, settings)
        system = replace(cast(TwoRoundSystem, race.system), model=model)
        return election.replace_race(replace(race, system=system))

    @property
    def _days_left(self) -> int:
        """The days until the second round, and at least 1."""
        config = self.context.config
        if config.last_polling_day is None or config.target == "today":
            return 1
        return max((config.last_polling_day - self.context.day).days, 1)

    def _build_model(self, first_round: np.ndarray, settings: ModelSettings) -> RunoffModel:
        hyperparameters = settings.hyperparameters
        margins = self.project_margins(hyperparameters.polls)
        unpolled_sd = compute_unpolled_margin_sd(self._days_left, hyperparameters.polls)
        gains, sd = estimate_gains(first_round, margins, unpolled_sd, hyperparameters.runoffs)
        poll_counts = np.zeros(gains.shape, int)
        for pair, margin in margins.items():
            poll_counts[pair] = margin.poll_count
        return RunoffModel(gains, sd, poll_counts, settings.error.degrees_of_freedom)

    def _estimate_polled_first_round(self, pair: Pair, settings: ModelSettings) -> np.ndarray:
        """Return the first-round fractions that the head-to-head polls are consistent with.

        Those from before the first round have the error of its own polls, so the result corrects them.
        """
        context, config = self.context, self.context.config
        result, polls = context.election.main_ballot.previous_shares, self.pair_polls.get(pair)
        if polls and match_later_polls(config, polls.used.details).any():
            return result
        day = config.polling_day or context.day
        election = context.static.election.apply_withdrawals(day)
        # Quarantine and replay cover the rows that this round uses, which these are not.
        (earlier,) = load_polls(
            config, election, context.files.polls, day, ReviewDecisions(), PollFileCache()
        )
        if not len(earlier.national):
            return result
        hyperparameters = settings.hyperparameters.polls
        return estimate_national_projection(earlier.prepared, day, 1, hyperparameters).share


def _describe_unknown_candidates(rows: pd.DataFrame) -> Iterator[str]:
    is_unknown = rows[INDEX_COLUMNS].to_numpy() == UNKNOWN_CANDIDATE
    if names := ", ".join(sorted(set(rows[NAME_COLUMNS].to_numpy()[is_unknown]))):
        yield f"Run-off polls of people who are not in this line-up are not used: {names}."
