"""The turnout model. It is fitted to the previous election and fixed for the campaign."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize
from scipy.special import expit, logit

from forecast.config import ElectionConfig, TableSource
from forecast.domain import PAST_VOTE, Ballot, FitReport, Frame, Survey, find_past_voters
from forecast.errors import InputError
from forecast.inference.deadline import FitDeadline
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.survey_table import (
    build_survey_geography,
    check_coverage,
    read_optional_numbers,
    read_survey_keys,
)
from forecast.population.mrp.fitting import fit_mrp
from forecast.population.mrp.variables import ModelVariables
from forecast.runtime import group_rows

PAST_TURNOUT = "past_turnout"
OUTCOMES = ["voted", "did_not_vote"]
OUTCOME_BY_ANSWER = {
    **dict.fromkeys(["1", "yes", "true", "voted"], 0),
    **dict.fromkeys(["0", "no", "false", "did_not_vote"], 1),
}
MAX_TURNOUT = 0.98


@dataclass(frozen=True)
class TurnoutEstimate:
    rate: np.ndarray
    """Shape (cells,): the probability of voting in each cell of the frame."""
    notes: list[str]
    report: FitReport | None = None


class TurnoutModel(NamedTuple):
    terms: list[str]
    variables: ModelVariables


def estimate_turnout(config: ElectionConfig, ballot: Ballot, frame: Frame) -> TurnoutEstimate:
    """Estimate each cell's turnout, and calibrate it to the known turnout if there is one.

    The pattern comes from the turnout survey, or else from the frame's past vote, or else is
    uniform.
    """
    if config.system.fixed_turnout is not None:
        return TurnoutEstimate(np.full(len(frame.weight), config.system.fixed_turnout), [])
    voted_before = find_past_voters(config, frame)
    report, needs_imputation = None, voted_before is not None
    if config.tables.turnout:
        terms, variables = build_turnout_model(config, config.tables.turnout, ballot, frame)
        notes = check_coverage(variables.survey, variables.frame, config.tables.turnout.path)
        fitted = fit_mrp(
            terms,
            variables,
            config.sampler,
            config.seed,
            deadline=FitDeadline(config.deadlines.fit),
        )
        posterior_mean = fitted.coefficients.mean(axis=0, dtype=float)
        by_outcome = fitted.poststratifier.compute_cell_log_odds(posterior_mean)
        log_odds, report = by_outcome[:, 0] - by_outcome[:, 1], fitted.report
        needs_imputation &= not fitted.design.has_main_effect(PAST_TURNOUT)
    elif voted_before is not None:
        notes = ["There is no turnout survey, so turnout follows past turnout in the frame."]
        log_odds = logit(_compute_past_turnout(frame, voted_before).clip(0.01, 0.99))
    else:
        notes = ["With no turnout survey or past vote, all groups in an area turn out alike."]
        log_odds = np.zeros(len(frame.weight))

    target = find_turnout_target(config, ballot, frame)
    if target is not None:
        rate = _calibrate_rates(log_odds, frame.weight, *target)
    elif report is not None:
        rate = expit(log_odds)
        notes.append("Turnout is as people reported it, which runs high: no real level is given.")
    else:
        rate = np.ones(len(frame.weight))
    if needs_imputation and voted_before is not None:
        rate = _split_by_past_turnout(rate, frame, voted_before, config.turnout.repeat_rate)
    return TurnoutEstimate(rate, notes, report)


def build_turnout_model(
    config: ElectionConfig, source: TableSource, ballot: Ballot, frame: Frame
) -> TurnoutModel:
    """Read the turnout survey in `source`, and return the terms and variables to fit."""
    table = Table(source, ["voted"])
    person = frame.profiles.drop(columns=PAST_VOTE, errors="ignore")
    if (
        PAST_TURNOUT in table
        and PAST_TURNOUT not in person
        and (voted := find_past_voters(config, frame)) is not None
    ):
        person[PAST_TURNOUT] = pd.Categorical.from_codes(voted.astype(int), ["0", "1"])
    level, units, unit_index = build_survey_geography(table, ballot, OUTCOMES)
    frame = replace(frame, profiles=person, area=unit_index[frame.area])
    survey = _read_turnout_survey(table, frame, level, units)
    terms = config.turnout.terms
    if terms is None:
        pairs = [f"age:{name}" for name in ("education", "race") if name in survey.variables]
        terms = [*survey.variables, *(pairs if "age" in survey.variables else [])]
        terms += ["area", *(["region"] if "region" in units.areas.table else [])]
    return TurnoutModel(terms, ModelVariables(survey, frame, units))


def _read_turnout_survey(table: Table, frame: Frame, level: str | None, units: Ballot) -> Survey:
    """Read one row per person, or counts in the columns `voted` and `did_not_vote`."""
    keys = read_survey_keys(table, frame, level, units)
    weight = read_optional_numbers(table, "weight")
    if "did_not_vote" in table:
        counts = np.concatenate([table.read_numbers(name, minimum=0) for name in OUTCOMES])
        outcome = np.repeat([0, 1], len(table))
        survey = Survey(pd.concat([keys, keys]), outcome, counts, np.tile(weight, 2))
    else:
        outcome = table.read_codes("voted", OUTCOME_BY_ANSWER, "1 or 0", allow_blank=True)
        survey = Survey(keys, outcome, read_optional_numbers(table, "count"), weight)
    usable = (survey.outcome >= 0) & (survey.keys["area"] >= 0) & (survey.count * survey.weight > 0)
    if len(set(survey.outcome[usable])) < 2:
        raise InputError(f"{table.source.path}, column 'voted': it needs voters and non-voters.")
    return survey.select_rows(np.flatnonzero(usable))


def find_turnout_target(
    config: ElectionConfig, ballot: Ballot, frame: Frame
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each cell's calibration group, and each group's known turnout as a fraction.

    It uses `turnout.level`, or else the previous votes cast, or else the frame's past voters.
    """
    if config.turnout.level:
        return np.zeros_like(frame.area), np.array([config.turnout.level])
    electors = frame.sum_by_area()
    if ballot.previous_votes_cast is not None:
        if ballot.previous_votes_cast.sum() > electors.sum():
            raise InputError(
                f"{config.tables.frame.path}, column 'weight': the frame holds "
                f"{electors.sum():,.0f} people, fewer than the {ballot.previous_votes_cast.sum():,.0f} "
                "who voted last time. Weights must count electors."
            )
        return frame.area, ballot.previous_votes_cast / electors
    if (voted_before := find_past_voters(config, frame)) is not None:
        return frame.area, np.bincount(
            frame.area, frame.weight * voted_before[frame.profile]
        ) / electors
    return None


def _calibrate_rates(
    log_odds: np.ndarray, weight: np.ndarray, group: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Shift each group's log odds by Newton's method until its turnout meets the target."""
    voters = target.clip(0.01, MAX_TURNOUT) * np.bincount(group, weight)
    shift = np.zeros(len(target))
    for _ in range(100):
        rate = expit(log_odds + shift[group])
        residual = voters - np.bincount(group, weight * rate)
        step = residual / np.bincount(group, weight * rate * (1 - rate))
        if np.abs(step).max() < 1e-7:
            break
        shift += step.clip(-1, 1)
    return rate


def _index_demographic_groups(frame: Frame) -> np.ndarray:
    """Index the cells so that those that differ only in past votes share an index."""
    others = [frame.get_codes(name) for name in frame.variables if not name.endswith("_vote")]
    demographic = group_rows(others, len(frame.profiles))[0]
    return group_rows([frame.area, demographic[frame.profile]], len(frame.area))[0]


def _compute_past_turnout(frame: Frame, voted_before: np.ndarray) -> np.ndarray:
    """Return the past turnout of each cell's demographic group in its area."""
    group = _index_demographic_groups(frame)
    voters = np.bincount(group, frame.weight * voted_before[frame.profile])
    return (voters / np.bincount(group, frame.weight))[group]


def _split_by_past_turnout(
    rate: np.ndarray, frame: Frame, voted_before: np.ndarray, repeat_rate: float
) -> np.ndarray:
    """Impute the effect of past turnout, preserving each demographic group's turnout.

    Each group has a 2 x 2 table of past and current turnout with its own margins. All tables share
    one odds ratio, chosen so that the fraction `repeat_rate` of past voters vote again.
    """
    group, voted = _index_demographic_groups(frame), voted_before[frame.profile]
    group_size = np.bincount(group, frame.weight)
    past_rate = np.bincount(group, frame.weight * voted) / group_size
    current_rate = np.bincount(group, frame.weight * rate) / group_size

    def compute_joint_rate(log_ratio: float) -> np.ndarray:
        """Solve the odds ratio's quadratic for the fraction who vote both times."""
        ratio = np.exp(log_ratio)
        s = 1 + (past_rate + current_rate) * (ratio - 1)
        root = np.sqrt(s**2 - 4 * ratio * (ratio - 1) * past_rate * current_rate)
        return 2 * ratio * past_rate * current_rate / (s + root)

    def compute_squared_error(log_ratio: float) -> float:
        repeated = group_size @ compute_joint_rate(log_ratio) / (group_size @ past_rate)
        return float((repeated - repeat_rate) ** 2)

    log_odds_ratio = optimize.minimize_scalar(
        compute_squared_error, bounds=(0, 6), method="bounded"
    ).x
    joint_rate = compute_joint_rate(log_odds_ratio)
    past_voter_rate = joint_rate / past_rate.clip(1e-12)
    past_nonvoter_rate = (current_rate - joint_rate) / (1 - past_rate).clip(1e-12)
    return np.where(voted, past_voter_rate[group], past_nonvoter_rate[group]).clip(1e-9, 1)
