"""Load the forecast that election night starts from."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import ReviewDecisions, get_end_of_day
from forecast.errors import InputError, PullError
from forecast.ingest.download.downloader import InputDownloader
from forecast.ingest.download.input_files import InputFiles
from forecast.live_pipeline import LiveBaseline, build_live_baseline
from forecast.models.snapshot import InputSnapshot, load_snapshot
from forecast.models.sources.published_polls import NoUsablePollError
from forecast.models.static_inputs import StaticInputs, load_static_inputs
from forecast.models.survey.fit import fit_survey
from forecast.rendering.maps.map_data import store_geography
from forecast.review.quarantine import read_decisions
from forecast.runtime import compute_hash
from forecast.storage import DrawCache, Version, Workspace

logger = logging.getLogger(__name__)

POLL_TIMEOUT_MINUTES = 0.2
"""Short, because the count is not updated while poll files are downloaded."""


def load_live_baseline(
    config: ElectionConfig, workspace: Workspace, as_of: datetime, *, is_reload: bool = False
) -> LiveBaseline:
    """Rebuild the last release with any exit polls, or else start from polls or the previous result.

    Held and withdrawn evidence is never used. Unreadable poll files do not prevent a start from a
    release, but they raise if `is_reload`, so that the caller keeps the exit polls that it has.
    The caller holds `workspace.lock_for_run()`.
    """
    day = _find_day(config, workspace, as_of)
    horizon = {"target": "polling_day", "polling_day": config.polling_day or day}
    static = load_static_inputs(config.model_copy(update=horizon), workspace)
    decisions, release = (
        _read_decisions(config, workspace),
        workspace.find_release(get_end_of_day(day)),
    )
    survey_fit = None
    is_same_round = release and config.get_round(release.day) == config.get_round(day)
    if (
        release
        and is_same_round
        and (snapshot := _load_release(static, workspace, release, decisions))
    ):
        try:
            snapshot = _add_exit_polls(snapshot, config, workspace, day, decisions)
        except (InputError, PullError) as error:
            if is_reload:
                raise
            logger.warning("The night starts without the polls of %s. %s", day, error)
        if sample := snapshot.sample:
            is_quick = workspace.read(release).record.quick
            survey_fit = fit_survey(sample, is_quick, DrawCache(workspace.cache / "draws"))
    else:
        snapshot = _load_unreleased(static, workspace, day, decisions)
    baseline = build_live_baseline(snapshot, survey_fit, snapshot.settings)
    baseline.forecast.record.polling_day = config.get_polling_day(day)
    areas = static.election.mapped_area_codes
    return replace(
        baseline, geography=store_geography(config.tables, areas, static.neighbours, workspace)
    )


def hash_baseline_inputs(config: ElectionConfig, workspace: Workspace, as_of: datetime) -> str:
    """Return a hash that changes with the poll files, and with any release, hold or withdrawal.

    It downloads the poll files, and parses nothing. The caller holds `workspace.lock_for_run()`.
    """
    day, poll_paths = _find_day(config, workspace, as_of), None
    with suppress(InputError, PullError):  # `load_live_baseline` reports the error.
        poll_paths = _download_polls(config, workspace, day).paths
    versions = [(version.key, version.state) for version in workspace.list_versions()]
    return compute_hash(repr((day, poll_paths, versions)))


def find_night_round(config: ElectionConfig, workspace: Workspace, as_of: datetime) -> int:
    """Return the number of the round that the feed counts at `as_of`.

    The first count can continue for days. It ends with the second round's polling day, or with the
    first daily release that used `tables.first_round`.
    """
    day = as_of.astimezone(config.timezone).date()
    if config.get_round(day) == 1:
        return 1
    if day >= (config.last_polling_day or day):
        return 2
    release = workspace.find_release(as_of)
    return config.get_round(release.day) if release else 1


def _find_day(config: ElectionConfig, workspace: Workspace, as_of: datetime) -> date:
    """The last day whose evidence is used. The count can continue for days after polling day."""
    polling_day = config.isolate_round(find_night_round(config, workspace, as_of)).polling_day
    return min(as_of.astimezone(config.timezone).date(), polling_day or date.max)


def _read_decisions(config: ElectionConfig, workspace: Workspace) -> ReviewDecisions:
    """Exclude held rows from every day. A daily forecast keeps its own day's, for a preview."""
    decisions = read_decisions(config, workspace)
    return replace(
        decisions,
        quarantines=[replace(each, excludes_own_day=True) for each in decisions.quarantines],
        flagged_deliveries=dict.fromkeys(decisions.flagged_deliveries, date.min),
    )


def _load_release(
    static: StaticInputs, workspace: Workspace, release: Version, decisions: ReviewDecisions
) -> InputSnapshot | None:
    """Load the evidence of `release`, or return None if it cannot be obtained.

    A version that was restored from a destination has no stored files, so those of its day are
    downloaded again. A table that the election file has gained since is ignored.
    """
    record, tables = workspace.read(release).record, static.config.tables
    config = _replace_tables(
        static.config,
        toplines=tables.toplines if "polls" in record.evidence else None,
        evidence={key: source for key, source in tables.evidence.items() if key in record.hashes},
    )
    static, downloader = replace(static, config=config), InputDownloader(config, workspace)
    try:
        files = (
            downloader.download_inputs(release.day)
            if release.origin
            else downloader.get_archived_inputs(release)
        )
        snapshot = _replay_rows(static, workspace, release, files) or load_snapshot(
            static, release.as_of, files, decisions
        )
    except (InputError, PullError, OSError) as error:
        logger.warning("The night cannot start from the forecast of %s. %s", release.day, error)
        return None
    if any(source.hashes.items() - record.hashes.items() for source in snapshot.evidence):
        logger.warning("The evidence of %s has changed since its release.", release.day)
    return snapshot


def _replay_rows(
    static: StaticInputs, workspace: Workspace, release: Version, files: InputFiles
) -> InputSnapshot | None:
    """Load exactly the rows that `release` used, or return None if some are not found.

    A restored version has no digests of interviews, and a change of parties alters those of polls.
    """
    if (rows := workspace.read_rows(release)) is None or (rows["kind"] == "dates").any():
        return None
    decisions = ReviewDecisions(replay_rows=rows, original_codes=release.original_codes)
    with suppress(InputError):
        snapshot = load_snapshot(static, release.as_of, files, decisions)
        if rows["digest"].isin(snapshot.screening.used_rows["digest"]).all():
            return snapshot
    return None


def _add_exit_polls(
    released: InputSnapshot,
    config: ElectionConfig,
    workspace: Workspace,
    day: date,
    decisions: ReviewDecisions,
) -> InputSnapshot:
    """Add to the `released` polls those that became known on `day`, and keep any survey."""
    if not config.tables.published_polls:
        return released
    config = _replace_tables(released.config, toplines=config.tables.toplines)
    static, as_of = replace(released.static, config=config, population=None), get_end_of_day(day)
    files = _download_polls(static.config, workspace, day)
    files = replace(files, evidence=released.files.evidence | files.evidence)
    try:
        rows = load_snapshot(static, as_of, files, decisions).screening.used_rows
    except NoUsablePollError:
        return released
    released_rows = released.screening.used_rows
    is_new = (rows["date"] >= pd.Timestamp(day)) & ~rows["digest"].isin(released_rows["digest"])
    if not is_new.any():
        return released
    replay_rows = pd.concat([released_rows, rows[is_new]])
    snapshot = load_snapshot(static, as_of, files, replace(decisions, replay_rows=replay_rows))
    updated = {source.table_key: source for source in snapshot.evidence}
    return replace(
        snapshot,
        static=replace(released.static, config=config),
        evidence=[updated.get(source.table_key, source) for source in released.evidence],
        hashes=released.hashes | snapshot.hashes,
    )


def _load_unreleased(
    static: StaticInputs, workspace: Workspace, day: date, decisions: ReviewDecisions
) -> InputSnapshot:
    """Load the polls that are known on `day`, or if there are none, only the previous result."""
    if static.population:
        logger.warning("The night starts without tables.respondents, as it has no released fit.")
    config, as_of = _replace_tables(static.config, respondents=None), get_end_of_day(day)
    static = replace(static, config=config, population=None)
    if config.tables.published_polls:
        files = InputDownloader(config, workspace).download_inputs(day)
        with suppress(NoUsablePollError):
            return load_snapshot(static, as_of, files, decisions)
    if any(race.main_ballot.previous_votes is None for race in static.election.modelled_races):
        raise InputError(
            f"election night has nothing to start from: there is no released forecast, no poll that "
            f"counts on {day} and no previous result. Release a forecast with `forecast run`, or "
            "give polls or tables.previous."
        )
    config = _replace_tables(config, toplines=None, polls=None, evidence={})
    static = replace(static, config=config.model_copy(update={"method": "combined"}))
    files = InputDownloader(config, workspace).download_inputs(day)
    return load_snapshot(static, as_of, files, decisions)


def _download_polls(config: ElectionConfig, workspace: Workspace, day: date) -> InputFiles:
    deadlines = config.deadlines.model_copy(update={"pull": POLL_TIMEOUT_MINUTES})
    config = _replace_tables(config, respondents=None, evidence={})
    downloader = InputDownloader(config.model_copy(update={"deadlines": deadlines}), workspace)
    return downloader.download_inputs(day)


def _replace_tables(config: ElectionConfig, **sources: object) -> ElectionConfig:
    return config.model_copy(update={"tables": config.tables.model_copy(update=sources)})
