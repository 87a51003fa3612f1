"""Notes for `forecast check` on the polls, published estimates, the previous result and who stands where."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

import numpy as np

from forecast.config import ElectionConfig, load_hyperparameters
from forecast.domain import Ballot, Election, Race, merge_columns
from forecast.ingest.readers.estimate_table import EstimateTable
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import fit_poll_trend
from forecast.models.prior.poll_coverage import infer_poll_coverage
from forecast.models.prior.race_margins import RaceCovariates

MAX_LISTED_AREAS = 10
MAJOR_PARTY_COUNT = 2
MIN_MAJOR_COVERAGE = 0.75
MIN_RETAINED_FRACTION = 0.75
"""A party gets a note if less of its polled share falls in the areas where it stands."""


def describe_polls(
    config: ElectionConfig, ballot_polls: list[BallotPolls], day: date
) -> Iterator[str]:
    """Yield how each file was read, each poll excluded as an outlier, and notes on coverage."""
    for polls in ballot_polls:
        prefix = f"{polls.race.poll_file or 'Polls'}: "
        yield from (prefix + note for note in polls.notes)
        for poll in polls.recent.details.query("doubted").itertuples():
            yield f"{prefix}{poll.pollster}, to {poll.end:%Y-%m-%d}, is left out. {poll.reason}."
        if not config.prior.relative_margin:
            yield from _describe_coverage(config, polls, day)


def _describe_coverage(config: ElectionConfig, polls: BallotPolls, day: date) -> Iterator[str]:
    """Name each party with much of its polled share attributed to areas where it has no candidate."""
    ballot, trend = (
        polls.ballot,
        fit_poll_trend(polls.prepared, day, load_hyperparameters(config.sizes).polls),
    )
    coverage = infer_poll_coverage(polls, trend, config)
    standing_counts = ballot.is_listed.sum(axis=0)
    covered_counts = coverage.ballot.standing.sum(axis=0).clip(1)
    retained_fractions = coverage.odds_factors * standing_counts / covered_counts
    for index in np.flatnonzero(trend.polled & (retained_fractions < MIN_RETAINED_FRACTION)):
        code = ballot.candidate_codes[index]
        yield (
            f"{code} stands in {standing_counts[index]} of {len(ballot)} areas, so part of its polled "
            f"{trend.current_shares[index]:.1%} is taken to be support where it has no candidate. "
            f"If polls offer it only where it stands, set parties.{code}.regional = true."
        )


def describe_published_estimates(
    config: ElectionConfig, election: Election, table: EstimateTable, day: date
) -> Iterator[str]:
    """Yield the date and coverage of each forecaster's release, and any reason for not using it."""
    area_count = sum(len(race.areas) for race in election.modelled_races)
    for index, release in enumerate(table.releases):
        dating = f"dated {release.day}" if release.day else "undated, so of the forecast day"
        yield (
            f"Published estimates: {release.forecaster}, {dating}, "
            f"for {release.areas:,} of {area_count:,} areas."
            f"{_describe_missing_figures(election, table, index)}"
        )
    yield from table.notes
    if not table.releases:
        yield f"Published estimates: the table has no figure up to {day}."
    elif config.method != "combined":
        yield f"Published estimates are not used by method = {config.method!r}."
    elif not table.shares:
        yield "Published estimates are not used, as they give only the differences between areas."


def describe_candidacies(config: ElectionConfig, race: Race) -> Iterator[str]:
    """Yield notes on the previous result and on who stands where, if the candidates are parties."""
    if not all(candidate.party for candidate in race.candidates):
        return
    ballot = race.local_ballot
    if config.prior.relative_margin:
        yield from _describe_races(RaceCovariates.from_config(ballot, config))
        return
    if ballot.previous_votes is None:
        if source := config.tables.previous:
            yield f"{source.path} has none of the parties, so it gives only turnout and predictors."
        return
    shares = zip(ballot.candidate_codes, race.main_ballot.as_reported.previous_shares, strict=True)
    yield f"Previous result: {', '.join(f'{code} {100 * share:.1f}%' for code, share in shares)}."
    if ballot.was_unopposed.any():
        yield (
            "The previous winner was unopposed, so the parties' shares and the turnout are imputed "
            f"from contested areas, in {_format_areas(ballot, ballot.was_unopposed)}."
        )
    yield from _describe_special_areas(config, ballot)
    if not config.tables.candidates:
        yield from _describe_inferred_candidates(ballot)


def _describe_races(covariates: RaceCovariates) -> Iterator[str]:
    """Name the races in which the regression of margins lacks a side or a covariate."""
    ballot = covariates.ballot
    is_two_sided = covariates.side_counts == 2
    has_both_parties = ballot.standing[:, covariates.party_indices].all(axis=1)
    masks = {
        "A main party has no candidate in {}.": ~is_two_sided,
        "An independent stands in place of a main party in {}.": is_two_sided & ~has_both_parties,
        "No previous margin is used in {}.": is_two_sided & np.isnan(covariates.residuals),
    }
    for template, mask in masks.items():
        if mask.any():
            yield template.format(_format_areas(ballot, mask))
    if ballot.is_incumbent is None:
        yield "There is no column 'incumbent' in tables.candidates, so every holder is assumed to stand."


def _describe_special_areas(config: ElectionConfig, ballot: Ballot) -> Iterator[str]:
    """The swing model does not suit an area that a major party skips, now or at the last election.

    Sisters count as one party.
    """
    stood, standing, (shares,) = (
        merge_columns(values.astype(float), ballot.sister_indices)
        for values in (ballot.stood_previously, ballot.standing, ballot.previous_shares[None])
    )
    shares *= ballot.is_named * ((stood > 0).mean(axis=0) >= MIN_MAJOR_COVERAGE)
    is_major = (shares > 0) & (shares >= np.sort(shares)[-MAJOR_PARTY_COUNT])
    is_special = ((stood == 0) | (standing == 0))[:, is_major].any(axis=1)
    is_special &= ~ballot.areas.table.index.isin(list(config.estimates))
    if is_special.any():
        yield (
            f"A major party has no candidate, or had none last time, in {_format_areas(ballot, is_special)}. "
            "For a seat like a Speaker's or a strong independent's, give its shares under [estimates]."
        )


def _describe_inferred_candidates(ballot: Ballot) -> Iterator[str]:
    stood_counts, standing_counts = ballot.stood_previously.sum(axis=0), ballot.standing.sum(axis=0)
    is_inferred = (2 * stood_counts < len(ballot)) & (len(ballot) > 1) & ballot.is_named
    for index in np.flatnonzero(is_inferred):
        yield (
            f"{ballot.candidate_codes[index]} had votes in {stood_counts[index]} of {len(ballot)} areas, and is "
            f"taken to stand in {standing_counts[index]}. To say who stands where, give tables.candidates."
        )


def _format_areas(ballot: Ballot, is_selected: np.ndarray) -> str:
    names = ballot.areas.table["name"][is_selected]
    labels = [code if name == code else f"{name} ({code})" for code, name in names.items()]
    omitted_count = len(labels) - MAX_LISTED_AREAS
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(labels[:MAX_LISTED_AREAS]) + suffix


def _describe_missing_figures(election: Election, table: EstimateTable, release_index: int) -> str:
    """Count by party the covered areas in which it stands and has no figure; empty if there are none."""
    races = {race.id: race for race in election.races}
    area_counts: Counter[str] = Counter()
    for (race_id, ballot_id), shares in table.shares.items():
        ballot, has_figure = races[race_id].ballots[ballot_id], np.isfinite(shares[release_index])
        is_expected = ballot.standing & ballot.is_named & has_figure.any(axis=1, keepdims=True)
        area_counts.update(
            ballot.candidate_codes[i] for i in np.nonzero(is_expected & ~has_figure)[1]
        )
    counts = ", ".join(f"{code} in {count:,}" for code, count in area_counts.most_common())
    return counts and f" Of those areas, it has no figure for {counts}."
