"""Compare survey models by the nine strategies of Hanretty, Lauderdale and Vivyan (2016)."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Areas, Ballot, Frame, Survey, normalize_shares
from forecast.errors import InputError
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.evaluation.reports.pages import write_comparison_report
from forecast.evaluation.scoring.backtest import EvaluationInputs, to_vote_array
from forecast.evaluation.scoring.metrics import compute_accuracy
from forecast.evaluation.scoring.predictions import to_percent
from forecast.models.default_day import find_default_day
from forecast.models.static_inputs import load_static_inputs
from forecast.models.survey.vote_model import fit_vote_model, list_area_predictors
from forecast.population.mrp.variables import SPATIAL
from forecast.runtime import group_rows, show_progress
from forecast.storage import Workspace

DIRECT = "direct"


def build_strategies(survey: Survey, ballot: Ballot, has_neighbours: bool) -> dict[str, list[str]]:
    """Return each strategy's model terms: global smoothing, plus any subset of the other three."""
    optional_terms = {"area": list_area_predictors(ballot), "person": survey.variables}
    optional_terms |= {"local": [SPATIAL]} if has_neighbours else {}
    subsets = [
        names
        for size in range(len(optional_terms) + 1)
        for names in combinations(optional_terms, size)
    ]
    return {
        " + ".join(["global", *names]): [
            "area",
            *(term for name in names for term in optional_terms[name]),
        ]
        for names in subsets
    }


def compare_models(
    config: ElectionConfig,
    workspace: Workspace,
    day: date | None,
    results_file: str | Path | None,
    sizes: Sequence[int],
    repeats: int,
    quick: bool,
) -> pd.DataFrame:
    """Score each strategy on the respondents of `day`, and write the report to WORKSPACE/compare/.

    Each is fitted to `repeats` random subsamples of each of `sizes`, and scored against
    `results_file` or else the held-out respondents. With results and no sizes, the whole sample is
    fitted. Polls and non-sampling error are not applied.
    """
    if min([repeats, *sizes]) < 1:
        raise InputError("--sizes and --repeats must be at least 1.")
    full_sample = load_past_snapshot(
        load_static_inputs(config, workspace), workspace, day or find_default_day(config)
    ).require_sample()
    population, survey = full_sample.population, full_sample.window.survey
    results = None
    if results_file:
        source = config.tables.get_results_source(Path(results_file))
        main_result, *_ = EvaluationInputs(source).read_results(
            config, full_sample.ballot.areas.codes
        )
        results = to_vote_array(main_result, list(config.parties))
    if (survey.count != 1).any() and (sizes or results is None):
        raise InputError("subsamples need one row for each respondent, not counts.")
    frame = population.electorate.voters
    sizes = sorted({min(size, len(survey)) for size in sizes})
    if results is None:
        frame, sizes = _build_survey_frame(survey, frame), sizes or [len(survey) // 2]
        if sizes[-1] >= len(survey):
            raise InputError(f"--sizes: some of the {len(survey):,} respondents must be held out.")
    ballot = _add_demographic_predictors(full_sample.ballot, frame, survey)
    strategies = build_strategies(survey, ballot, population.neighbours is not None)
    trials = [
        (n, r) for n in sizes or [len(survey)] for r in range(1 if n == len(survey) else repeats)
    ]
    rows = []
    with show_progress("Comparing", len(trials) * len(strategies)) as advance:
        for size, repeat in trials:
            order = np.random.default_rng([config.seed, size, repeat]).permutation(len(survey))
            sample, held_out = (
                survey.select_rows(np.sort(order[:size])),
                survey.select_rows(order[size:]),
            )
            real = to_percent(
                held_out.sum_by_area(*ballot.standing.shape) if results is None else results
            )
            estimates = {DIRECT: sample.sum_by_area(*ballot.standing.shape)}
            for name, terms in strategies.items():
                survey_fit = fit_vote_model(
                    config, sample, frame, ballot, population.neighbours, quick, terms
                )
                estimates[name] = survey_fit.area_votes.mean(axis=0)
                advance(1)
            for name, votes in estimates.items():
                shares = np.where(ballot.standing | (real > 0), to_percent(votes), np.nan)
                for index, party in enumerate(ballot.candidate_codes):
                    labels = {"strategy": name, "size": size, "repeat": repeat + 1, "party": party}
                    rows.append(labels | compute_accuracy(shares[:, index], real[:, index]))
    columns = ["strategy", "size", "repeat", "party", "areas", "correlation", "mae", "rmse"]
    scores = pd.DataFrame(rows, columns=columns)
    write_comparison_report(config, scores, workspace.directory / "compare")
    return scores


def _add_demographic_predictors(ballot: Ballot, frame: Frame, survey: Survey) -> Ballot:
    """Add each area's composition: the mean of an ordinal variable, or else its levels' shares."""
    columns = {}
    for name in survey.variables:
        shares = normalize_shares(frame.sum_by_area_and_level(name))
        if frame.profiles[name].cat.ordered:
            columns[f"mean_{name}"] = shares @ np.arange(shares.shape[1])
        else:
            columns |= {f"share_{name}_{i}": shares[:, i] for i in range(1, shares.shape[1])}
    return replace(ballot, areas=Areas(ballot.areas.table.assign(**columns)))


def _build_survey_frame(survey: Survey, frame: Frame) -> Frame:
    """The survey's empirical joint distribution. An area with no respondents gets one cell of weight 1."""
    complete = survey.select_rows(np.flatnonzero((survey.keys >= 0).all(axis="columns")))
    codes = {name: complete.keys[name].to_numpy() for name in survey.variables}
    profile, example = group_rows(list(codes.values()), len(complete))
    columns = {
        n: pd.Categorical.from_codes(c[example], dtype=frame.profiles[n].dtype)
        for n, c in codes.items()
    }
    empty_areas = np.setdiff1d(np.arange(frame.area.max() + 1), complete.keys["area"])
    area = np.concatenate([complete.keys["area"], empty_areas])
    profile = np.concatenate([profile, np.full(len(empty_areas), np.bincount(profile).argmax())])
    weight = np.concatenate([complete.count * complete.weight, np.ones(len(empty_areas))])
    return Frame.from_cells(pd.DataFrame(columns, range(len(example))), area, profile, weight)
