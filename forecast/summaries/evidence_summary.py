"""What a forecast stores about its evidence: the record in run.json, and the descriptive tables."""

from importlib.metadata import version

import numpy as np
import pandas as pd

from forecast.domain import (
    SURVEY_KEY_COLUMNS,
    TABLE_COLUMNS,
    Anchors,
    Election,
    PollAnchor,
    RowCounts,
    RunRecord,
    StoredParty,
    VoteSimulations,
    normalize_shares,
)
from forecast.models.ballot_estimate import BallotEstimate, Posteriors
from forecast.models.model_settings import ModelSettings
from forecast.models.snapshot import InputSnapshot
from forecast.models.survey.vote_model import SurveyFit, describe_unused_predictors
from forecast.summaries.accumulator import SummaryAccumulator
from forecast.summaries.attribution import build_moves_table
from forecast.summaries.poll_tables import build_poll_tables
from forecast.summaries.subgroups import build_subgroup_table

CODE_VERSION = version("election-forecast")


def build_run_record(
    inputs: InputSnapshot,
    survey_fit: SurveyFit | None,
    settings: ModelSettings,
    posteriors: Posteriors,
    summary: SummaryAccumulator,
    timings: dict[str, float],
) -> RunRecord:
    """Record the evidence, the settings and the chamber. `timings` is in seconds, by stage."""
    config, has_polls = inputs.config, _uses_polls(inputs)
    estimates = [each.main for each in posteriors.values() if each.main.race.is_modelled]
    record = RunRecord(
        evidence=["polls"] if has_polls else [],
        method=settings.method,
        hashes=inputs.hashes,
        rows=_count_polls(inputs) if has_polls else RowCounts(),
        national_error=round(100 * _compute_national_error(estimates), 2) or None,
        estimates={area: each.reason for area, each in config.estimates.items()},
        published_estimates=inputs.estimate_releases,
        notes=inputs.notes + inputs.screening.notes,
        code_version=CODE_VERSION,
        election=config.name,
        id=config.identity,
        fictional=config.fictional,
        day=inputs.day,
        as_of=inputs.as_of,
        polling_day=config.get_polling_day(inputs.day),
        second_round=config.system.second_round,
        target=config.target if config.polling_day else "today",
        parties={code: StoredParty(**party.model_dump()) for code, party in config.parties.items()},
        kind=summary.kind,
        chamber=summary.chamber_size,
        majority=summary.majority,
        majority_varies=summary.majority_varies,
        tie_break=config.system.tie_break,
        has_candidate_races=config.prior.relative_margin is not None,
        by_country=len(inputs.election.countries) > 1,
        at_large=config.system.find_joint_contests(inputs.election.areas.table),
        seed=settings.seed,
        simulations=settings.simulation_count,
        law=summary.applied_rules,
        error=settings.error,
        polls=config.polls,
        seconds=timings,
    )
    return _add_survey_provenance(record, inputs, survey_fit, *estimates) if survey_fit else record


def _uses_polls(inputs: InputSnapshot) -> bool:
    """Whether there is a table of polls, and no system's `vote_prior` replaces it."""
    is_replaced = any(race.system and race.system.vote_prior for race in inputs.election.races)
    return inputs.config.tables.published_polls is not None and not is_replaced


def _compute_national_error(estimates: list[BallotEstimate]) -> float:
    """Return the sd of each race's leading root share, as a root mean square weighted by voters."""
    sds = [
        each.distribution.compute_national_sd(each.voters)[each.national_shares.argmax()]
        for each in estimates
    ]
    return np.sqrt(np.average(np.square(sds), weights=[each.voters.sum() for each in estimates]))


def _count_polls(inputs: InputSnapshot) -> RowCounts:
    """Count distinct surveys among the used polls, and the unused polls by reason."""
    polls = inputs.poll_table
    surveys = polls[polls["used"]].drop_duplicates(["country", "file", *SURVEY_KEY_COLUMNS])
    return RowCounts(
        polls=len(surveys), dropped=polls["reason"][~polls["used"]].value_counts().to_dict()
    )


def _add_survey_provenance(
    record: RunRecord, inputs: InputSnapshot, survey_fit: SurveyFit, estimate: BallotEstimate
) -> RunRecord:
    sample = inputs.require_sample()
    window, electorate = sample.window, sample.population.electorate
    fields = {
        "evidence": ["survey", *record.evidence],
        "quick": survey_fit.quick,
        "rows": RowCounts(
            used=len(window.survey),
            respondents=window.respondent_count,
            counted_as_other=window.counted_as_other,
            polls=record.rows.polls,
            dropped=window.dropped_counts,
        ),
        "nonvoter": inputs.config.turnout.nonvoter,
        "window_days": inputs.config.window.days,
        "fieldwork": window.fieldwork,
        "diagnostics": survey_fit.reports,
        "turnout_fit": electorate.turnout_fit,
        "anchors": _build_anchors(inputs, survey_fit, estimate),
        "morans_i": sample.compute_spatial_autocorrelation(survey_fit),
        "notes": [
            *electorate.notes,
            *window.notes,
            *describe_unused_predictors(sample.ballot),
            *record.notes,
        ],
    }
    return record.model_copy(update=fields)


def _build_anchors(
    inputs: InputSnapshot, survey_fit: SurveyFit, estimate: BallotEstimate
) -> Anchors:
    def convert_to_percentages(fractions: np.ndarray) -> dict[str, float]:
        return dict(zip(inputs.election.parties, (100 * fractions).round(2).tolist(), strict=True))

    survey_shares = normalize_shares(survey_fit.area_votes.sum(axis=(0, 1), dtype=float))
    anchors = Anchors(survey=convert_to_percentages(survey_shares), previous=estimate.uses_swing)
    if (projection := estimate.projection) and projection.polled.any():
        share_sd = 2 * projection.estimation_sd * np.sqrt(projection.share * (1 - projection.share))
        anchors.toplines = PollAnchor(
            polls=len(inputs.get_polls(estimate.race, estimate.ballot).national),
            share=convert_to_percentages(projection.share),
            error=convert_to_percentages(share_sd),
        )
    return anchors


def build_evidence_tables(
    inputs: InputSnapshot,
    survey_fit: SurveyFit | None,
    settings: ModelSettings,
    posteriors: Posteriors,
    batch: dict[str, VoteSimulations],
) -> dict[str, pd.DataFrame]:
    """Build the tables that the election's evidence allows. `batch` is simulations by race id."""
    sources = inputs.config.tables
    tables = build_poll_tables(inputs, posteriors) if _uses_polls(inputs) else {}
    if sources.lists:
        tables |= _build_list_tables(inputs.election)
    if any(posterior.main.steps for posterior in posteriors.values()):
        tables |= {"moves": build_moves_table(inputs.election, posteriors)}
    if (sample := inputs.sample) and survey_fit:
        tables |= {
            "direct": pd.DataFrame(sample.direct_estimates, columns=sample.ballot.candidate_codes)
        }
        if sample.population.electorate.voters.variables:
            (race,) = inputs.election.modelled_races
            estimate, votes = posteriors[race.id].main, batch[race.id]
            tables |= {
                "groups": build_subgroup_table(sample, survey_fit, estimate, votes, settings)
            }
    return tables


def _build_list_tables(election: Election) -> dict[str, pd.DataFrame]:
    """Tabulate the areas of each poll file, and the seat order of each list in several groups."""
    rows_by_table = {
        "constituencies": [
            (race.country, race.poll_file, name)
            for race in election.races
            for name in race.areas.table["name"]
        ],
        "seat_order": [
            (race.country, race.poll_file, candidate.code, election.parties[index])
            for race in election.races
            for candidate in race.candidates
            for index in candidate.party_indices
            if len(set(candidate.party_indices)) > 1
        ],
    }
    return {
        name: pd.DataFrame(rows, columns=TABLE_COLUMNS[name])
        for name, rows in rows_by_table.items()
    }
