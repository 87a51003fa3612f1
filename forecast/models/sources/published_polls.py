"""Published polls as a source of evidence.

National polls determine the prior's national shares. Polls of regions and areas are observations.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np

from forecast.config import MAX_FITTED_HORIZON_DAYS, BallotId
from forecast.domain import Ballot, Election, Observation, Race, ShareDistribution, normalize_shares
from forecast.errors import InputError
from forecast.ingest.readers.runoff_polls import read_runoff_polls
from forecast.models.ballot_estimate import BallotEstimate
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.ballot_polls import BallotPolls, load_polls
from forecast.models.polls.contenders import add_contenders
from forecast.models.polls.national import compute_single_poll_sd
from forecast.models.polls.pair_polls import select_pair_polls
from forecast.models.polls.race_polls import adjust_race_polls
from forecast.models.polls.subnational import adjust_local_polls, build_local_observations
from forecast.models.sources.evidence_source import EvidenceSource, SnapshotContext
from forecast.models.update import shift_to_national_shares, update_distribution
from forecast.runtime import compute_hash


class NoUsablePollError(InputError):
    """The table of polls is valid, but none of its polls counts on the day."""


@dataclass(frozen=True)
class PublishedPolls(EvidenceSource):
    table_key = "toplines"
    step_name = "local_polls"

    ballot_polls: dict[tuple[str, BallotId], BallotPolls]
    """By race id and ballot id, for every modelled race, even if there is no table of polls."""
    days_left: int
    """At most `MAX_FITTED_HORIZON_DAYS`, beyond which the weight of a local poll is constant."""
    margin_parties: tuple[str, str] | None = None
    """The parties of `prior.relative_margin`, if it is set. Local polls are then race polls."""

    @classmethod
    @override
    def load(cls, context: SnapshotContext) -> Self:
        ballot_polls = _load_ballot_polls(context)
        # A survey or a first round covers whatever the polls lack, so there are then no gaps to check.
        is_covered = context.static.population or context.first_round is not None
        races = [] if is_covered else [p for p in ballot_polls if p.is_main_ballot]
        _require_polls_or_previous_result(context, races)
        margin = context.config.prior.relative_margin
        return cls(
            {(polls.race.id, polls.ballot.id): polls for polls in ballot_polls},
            min(context.days_left, MAX_FITTED_HORIZON_DAYS),
            margin.parties if margin else None,
            hashes={"toplines": compute_hash(*(each.recent.fingerprint for each in ballot_polls))},
            screening_results=[polls.screening for polls in ballot_polls],
            notes=list(_describe_gaps(context, races)),
        )

    @override
    def update_election(self, election: Election) -> Election:
        """Make the pooled party eligible to win each area in which it has a contender."""
        for race in election.modelled_races:
            ballot = race.local_ballot
            contenders = self.ballot_polls[race.id, ballot.id].contender_shares[:, ~ballot.is_named]
            if contenders.any():
                ballot = replace(ballot, has_pooled_contender=contenders.any(axis=1))
                election = election.replace_race(race.replace_ballot(ballot))
        return election

    @override
    def has_observations(self, race: Race, ballot: Ballot) -> bool:
        return len(self.ballot_polls[race.id, ballot.id].local) > 0

    @override
    def build_observations(
        self, prior: BallotEstimate, settings: ModelSettings
    ) -> Iterable[Observation]:
        assert prior.projection
        polls, votes = self.ballot_polls[prior.race.id, prior.ballot.id], prior.expected_votes
        adjusted = adjust_local_polls(
            polls.ballot, polls.local, polls.national, votes, prior.projection, self.days_left
        )
        for index, geography in enumerate(adjusted.details["geography"]):
            if len(geography.area_indices) == 1:  # `add_contenders` has already used these values.
                is_contender = polls.contender_shares[geography.area_indices] > 0
                adjusted.root_shares[index, is_contender] = np.nan
        shares, hyperparameters = prior.national_shares, settings.hyperparameters
        bias_sd = compute_single_poll_sd(shares, shares, self.days_left, hyperparameters.polls)
        return build_local_observations(
            adjusted, bias_sd * ~prior.projection.polled, hyperparameters.local_polls
        )

    @override
    def update_prior(self, prior: BallotEstimate, settings: ModelSettings) -> ShareDistribution:
        """Fix contenders' shares at their polls, and update all other shares by the observations."""
        if self.margin_parties:
            return self._update_by_race_polls(prior, self.margin_parties, settings)
        contenders = self.ballot_polls[prior.race.id, prior.ballot.id].contender_shares
        standing, voters = prior.ballot.standing, prior.voters
        prior = replace(
            prior, distribution=add_contenders(prior.distribution, contenders, standing)
        )
        updated = super().update_prior(prior, settings)
        # The update is linear in root shares, so squaring inflates any party that moved unevenly.
        cross_term = voters @ np.sqrt(prior.distribution.means * updated.means)
        linearized = normalize_shares(cross_term**2 / prior.national_shares.clip(1e-12))
        return add_contenders(
            shift_to_national_shares(updated, voters, linearized), contenders, standing
        )

    def _update_by_race_polls(
        self, prior: BallotEstimate, parties: tuple[str, str], settings: ModelSettings
    ) -> ShareDistribution:
        """The prior includes the contenders. Its factors are fitted, so they are not localised."""
        assert prior.projection
        hyperparameters, codes = settings.hyperparameters, prior.ballot.candidate_codes
        adjusted = adjust_race_polls(
            self.ballot_polls[prior.race.id, prior.ballot.id],
            [codes.index(code) for code in parties],
            prior.expected_votes,
            prior.projection,
            self.days_left,
            hyperparameters.race_averages.sponsor_bias,
        )
        observations = build_local_observations(
            adjusted, np.zeros(len(codes)), hyperparameters.race_polls
        )
        return update_distribution(prior.distribution, observations, taper=1)


def _load_ballot_polls(context: SnapshotContext) -> list[BallotPolls]:
    """The polls of a national run-off are the head-to-head polls of its finalists."""
    config, election, day = context.config, context.election, context.day
    if finalists := context.finalists:
        (race,) = election.races
        rows = read_runoff_polls(config, race.candidates, context.files, day)
        return [select_pair_polls(config, race, rows, finalists, day, context.decisions)]
    return load_polls(
        config, election, context.files.polls, day, context.decisions, context.static.poll_cache
    )


def _require_polls_or_previous_result(context: SnapshotContext, races: list[BallotPolls]) -> None:
    """A previous result may replace one race's polls, but at least one race must be polled."""
    source, reach_days = context.config.tables.published_polls, context.config.polls.reach_days
    if source and races and not any(len(polls.used) for polls in races):
        raise NoUsablePollError(
            f"{source.path}: no poll can be used, from the {reach_days} days to {context.day}."
        )
    has_lean = context.config.prior.relative_margin is not None
    for polls in races:
        if not len(polls.used) and polls.ballot.previous_votes is None and not has_lean:
            raise InputError(
                f"{_format_race_name(context, polls.race)} has neither a usable poll by "
                f"{context.day} nor a previous result."
            )


def _describe_gaps(context: SnapshotContext, races: list[BallotPolls]) -> Iterator[str]:
    """Tell readers which races and parties lack polls."""
    for polls in (each for each in races if not len(each.used)):
        name = _format_race_name(context, polls.race)
        if context.config.prior.relative_margin:
            yield f"{name} has no usable poll, so we start from a national tie."
        else:
            yield f"{name} has no usable poll, so its previous result stands in."
    for polls in (each for each in races if len(each.used)):
        if not len(polls.national):
            name = _format_race_name(context, polls.race)
            yield f"{name} has no national poll. The rest is inferred from polls of some places."
        for party in polls.unmeasured_parties:
            name = context.config.parties[party].name
            yield f"{name} is in no poll or result, so its share is a guess."


def _format_race_name(context: SnapshotContext, race: Race) -> str:
    """Name the race's country, followed by its areas if that country has several races."""
    name = context.static.system_inputs.get_country_name(race.country) or "The election"
    race_count = sum(each.country == race.country for each in context.election.modelled_races)
    return f"{name} ({', '.join(race.areas.table['name'])})" if race_count > 1 else name
