"""Check all of an election's inputs, continuing past each problem where that is possible."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import (
    PAST_VOTE,
    Ballot,
    Election,
    Frame,
    ReviewDecisions,
    Survey,
    SurveyWindow,
    get_end_of_day,
    normalize_shares,
)
from forecast.electoral_systems.election_count import build_systems
from forecast.electoral_systems.loading import load_system_inputs
from forecast.errors import InputError
from forecast.ingest.download.downloader import InputDownloader
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.problems import collect_problems
from forecast.ingest.readers.ballots import (
    apply_candidacies,
    apply_previous_results,
    read_blank_ballots,
)
from forecast.ingest.readers.boundaries import read_boundaries
from forecast.ingest.readers.estimate_table import read_estimate_table
from forecast.ingest.readers.fixed_priors import add_unmodelled_race
from forecast.ingest.readers.frame_table import read_frame
from forecast.ingest.readers.holdovers import add_holdovers
from forecast.ingest.readers.survey_table import check_coverage
from forecast.ingest.validation.frame_screening import find_frame_anomalies
from forecast.models.polls.ballot_polls import PollFileCache, load_polls
from forecast.models.snapshot import InputSnapshot, load_snapshot
from forecast.models.static_inputs import load_static_inputs, validate_settings
from forecast.models.survey.sample import load_survey_sample
from forecast.models.survey.vote_model import (
    describe_unused_predictors,
    list_vote_terms,
    partition_areas,
)
from forecast.pipeline import compute_forecast
from forecast.population.electorate import Electorate, Population
from forecast.population.frame_builder import ensure_frame_file
from forecast.population.mrp.design import Design
from forecast.population.mrp.variables import ModelVariables
from forecast.population.turnout import build_turnout_model, find_turnout_target
from forecast.rendering.maps.hexjson import read_hexes
from forecast.rendering.maps.map_data import read_places
from forecast.rendering.theme import Theme
from forecast.review.quarantine import read_decisions
from forecast.review.result_review import find_result_problems, is_result_due, review_result
from forecast.runtime import normalize_label
from forecast.scaffolding.check.evidence_notes import (
    describe_candidacies,
    describe_polls,
    describe_published_estimates,
)
from forecast.storage import FinalForecast, Workspace


@dataclass
class CheckReport:
    """`problems` would fail or hold a run of `day`, and `notes` would not."""

    day: date
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sample: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The sample against the frame by variable and level; with no respondents, every recent poll."""

    def run_check[*Args, T](self, function: Callable[[*Args], T], *args: *Args) -> T | None:
        """Call `function`, adding its input errors to `problems`.

        Returns its result, in which invalid cells hold placeholders, or None if it could not finish.
        """
        with collect_problems(self.problems):
            return function(*args)
        return None


def check_inputs(config: ElectionConfig, workspace: Workspace, day: date) -> CheckReport:
    """Check the theme, the evidence up to `day`, the maps and the results file.

    The caller must hold `workspace.lock_for_run()`.
    """
    report, snapshot = CheckReport(day), None
    report.run_check(Theme, config)
    files = report.run_check(InputDownloader(config, workspace).download_inputs, day)
    decisions = read_decisions(config, workspace)
    if config.tables.respondents:
        election = _check_in_stages(report, config, workspace, files, decisions)
    else:
        static = report.run_check(load_static_inputs, config, workspace)
        election = static.election if static else None
        if static and files:
            snapshot = report.run_check(
                load_snapshot, static, get_end_of_day(day), files, decisions
            )
        if snapshot:
            report.sample = snapshot.poll_table[
                ["file", "pollster", "end", "area", "used", "reason"]
            ]
            report.notes += [*describe_polls(config, snapshot.polls, day), *snapshot.notes]
        for race in election.modelled_races if election else []:
            report.run_check(report.notes.extend, describe_candidacies(config, race))
    if election and files:
        _check_published_estimates(report, config, election, files)
    if election:
        _check_maps(report, config, election.mapped_area_codes)
    if files:
        report.problems = list(map(files.restore_origins, report.problems))
        if report.problems and decisions.quarantines:
            _append_hold_causes(report, config, workspace, files, decisions)
    report.problems = list(dict.fromkeys(report.problems))
    report.notes = list(dict.fromkeys(report.notes))
    report.run_check(_check_result, report, config, workspace, snapshot)
    return report


def _check_in_stages(
    report: CheckReport,
    config: ElectionConfig,
    workspace: Workspace,
    files: InputFiles | None,
    decisions: ReviewDecisions,
) -> Election | None:
    """Read an election with respondents table by table, as `load_static_inputs` would fit turnout."""
    system_inputs = report.run_check(load_system_inputs, config)
    if (ballots := report.run_check(read_blank_ballots, config)) is None:
        return None
    ballots = report.run_check(apply_previous_results, ballots, config) or ballots
    ballots = report.run_check(apply_candidacies, ballots, config) or ballots
    election = Election.from_ballots(config, ballots)
    if system_inputs:
        report.run_check(build_systems, config, election, system_inputs)
    report.run_check(validate_settings, config, election)
    report.run_check(add_unmodelled_race, election, config)
    report.run_check(add_holdovers, election, config)
    report.run_check(report.notes.extend, describe_candidacies(config, *election.races))
    if files:
        polls = report.run_check(
            load_polls, config, election, files.polls, report.day, decisions, PollFileCache()
        )
        report.notes += describe_polls(config, polls or [], report.day)
    _check_survey(report, config, election.main_ballot, workspace, files, decisions)
    return election


def _check_published_estimates(
    report: CheckReport, config: ElectionConfig, election: Election, files: InputFiles
) -> None:
    if table := report.run_check(read_estimate_table, config, election, files, report.day):
        report.notes += describe_published_estimates(config, election, table, report.day)


def _check_maps(report: CheckReport, config: ElectionConfig, area_codes: list[str]) -> None:
    if source := config.tables.boundaries:
        report.run_check(read_boundaries, source, area_codes)
    if source := config.tables.hexes:
        report.run_check(read_hexes, source.path, area_codes)
    if source := config.tables.places:
        report.run_check(read_places, source, area_codes)


def _append_hold_causes(
    report: CheckReport,
    config: ElectionConfig,
    workspace: Workspace,
    files: InputFiles,
    decisions: ReviewDecisions,
) -> None:
    """Replace each problem by a run's version of it, which also names any hold that causes it."""
    try:
        load_snapshot(
            load_static_inputs(config, workspace), get_end_of_day(report.day), files, decisions
        )
    except InputError as error:
        lines = str(error).splitlines()
        report.problems = [
            next((line for line in lines if line.startswith(problem)), problem)
            for problem in report.problems
        ]


def _check_result(
    report: CheckReport,
    config: ElectionConfig,
    workspace: Workspace,
    snapshot: InputSnapshot | None,
) -> None:
    """Until a final forecast is released, compare the result with one from `snapshot`, if given."""
    source = config.tables.results
    is_due = source and is_result_due(config) and source.path.exists()
    needs_forecast = is_due and not FinalForecast.from_records(workspace.list_records(), config)
    if needs_forecast and snapshot and not report.problems:
        report.problems += find_result_problems(
            config, compute_forecast(snapshot, None, snapshot.settings)
        )
    else:
        review = review_result(config, workspace)
        (report.problems if review.hold else report.notes).extend(review.messages)


def _check_survey(
    report: CheckReport,
    config: ElectionConfig,
    ballot: Ballot,
    workspace: Workspace,
    files: InputFiles | None,
    decisions: ReviewDecisions,
) -> None:
    """Add the survey's problems, notes and sample table to `report`. No model is fitted."""
    report.run_check(partition_areas, config, ballot)
    if config.frame:
        if (frame_file := report.run_check(ensure_frame_file, config, workspace.frame)) is None:
            return
        config = config.replace_frame(frame_file)
    if (frame := report.run_check(read_frame, config, ballot.areas.codes)) is None:
        return
    if config.system.fixed_turnout is None:
        _check_turnout(report, config, ballot, frame)
    if files is None:
        return
    # Checking must not fit the turnout model, so the sample is read as if every elector voted.
    anomalies = find_frame_anomalies(config, frame, ballot)
    population = Population(
        config, Electorate(frame, frame.sum_by_area(), [], anomalies, None, ""), None
    )
    if sample := report.run_check(
        load_survey_sample,
        population,
        report.day,
        files.respondents,
        ballot.apply_withdrawals(report.day),
        decisions,
    ):
        if not report.problems:  # placeholders for invalid cells would cause spurious anomalies
            report.problems += [
                f"A run would be held, because {cause}."
                for cause in sample.screening.anomalies.values()
            ]
        _check_terms(report, config, ballot, frame, sample.window.survey)
        report.notes += [
            *sample.screening.notes,
            *_describe_window(sample.window, ballot, report.day),
            *_suggest_past_vote_columns(config, frame),
        ]
        report.sample = _compare_sample_to_frame(sample.window.survey, frame)


def _check_turnout(
    report: CheckReport, config: ElectionConfig, ballot: Ballot, frame: Frame
) -> None:
    report.run_check(find_turnout_target, config, ballot, frame)
    if (source := config.tables.turnout) and (
        model := report.run_check(build_turnout_model, config, source, ballot, frame)
    ):
        report.run_check(check_coverage, model.variables.survey, model.variables.frame, source.path)
        report.run_check(Design, model.terms, model.variables)


def _check_terms(
    report: CheckReport, config: ElectionConfig, ballot: Ballot, frame: Frame, survey: Survey
) -> None:
    """Check each of the user's terms alone and, if all are valid, the whole design."""
    placeholder_basis = np.ones((len(ballot), 1)) if config.tables.boundaries else None
    variables = ModelVariables(survey, frame, ballot, placeholder_basis)
    problem_count = len(report.problems)
    for term in [*(config.model.terms or []), *config.model.extra_terms]:
        report.run_check(Design, [term], variables)
    if len(report.problems) == problem_count:
        report.run_check(Design, list_vote_terms(config, survey, ballot), variables)


def _describe_window(window: SurveyWindow, ballot: Ballot, day: date) -> list[str]:
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in window.dropped_counts.items())
    unsampled_count = len(ballot) - window.survey.keys["area"].nunique()
    return [
        f"{window.respondent_count:,} usable answers up to {day}. Left out: {dropped or 'none'}.",
        f"{unsampled_count:,} of {len(ballot):,} areas have no respondent.",
        *window.notes,
        *describe_unused_predictors(ballot),
    ]


def _suggest_past_vote_columns(config: ElectionConfig, frame: Frame) -> list[str]:
    """If no variable is mapped to past vote, name those that have several parties as levels."""
    party_labels = set(map(normalize_label, config.party_indices_by_label))
    return [
        f"If {name} is the vote at the last election, map it with columns.{PAST_VOTE} in each table."
        for name in frame.variables
        if PAST_VOTE not in frame.variables
        and len(party_labels & set(map(normalize_label, frame.get_levels(name)))) > 1
    ]


def _compare_sample_to_frame(survey: Survey, frame: Frame) -> pd.DataFrame:
    """Tabulate each level's respondent count, and its percentage of the weighted sample and frame."""
    tables = []
    for name in survey.variables:
        levels, codes = frame.get_levels(name), survey.keys[name].to_numpy()
        codes = np.where(codes < 0, len(levels), codes)
        counts, weighted_counts = (
            np.bincount(codes, weights, len(levels) + 1)
            for weights in (survey.count, survey.likelihood_weights)
        )
        frame_counts = np.bincount(frame.get_codes(name), frame.sum_by_profile(), len(levels))
        columns = {
            "variable": name,
            "level": [*levels, "(missing)"],
            "respondents": counts.round().astype(int),
            "sample_pct": [*100 * normalize_shares(weighted_counts[:-1]), np.nan],
            "frame_pct": [*100 * normalize_shares(frame_counts), np.nan],
        }
        tables.append(pd.DataFrame(columns).head(len(levels) + bool(counts[-1])))
    return pd.concat(tables, ignore_index=True).round(1) if tables else pd.DataFrame()
