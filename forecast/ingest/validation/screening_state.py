"""The state of a whole election after a sequence of log entries has been screened."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from forecast.config import BallotId, ElectionConfig
from forecast.domain import (
    NO_WINNER,
    BallotCount,
    Election,
    FeedAnomaly,
    FeedReport,
    Race,
    VoteCounts,
    VoteSimulations,
)
from forecast.ingest.readers.live_feed import ID_LENGTH, describe_feed
from forecast.ingest.validation.area_screening import (
    CONFIRMATION_SECONDS,
    UNCONFIRMABLE_KINDS,
    AreaScreen,
    Finding,
)
from forecast.ingest.validation.count_completion import Completion, assess_completion
from forecast.ingest.validation.polls_close import PollsClose
from forecast.ingest.validation.report_log import REMOVED
from forecast.ingest.validation.report_plausibility import PlausibilityModel, Suspicion
from forecast.runtime import compute_hash

REFIT_GROWTH = 1.05
"""The models are refitted whenever the number of screened reports has grown by this factor."""
BULK_KINDS = frozenset(
    [(kind, "quarantined") for kind in ("before_polls_close", "future_time")]
    + [(kind, "flagged") for kind in ("test_figures_reset", "counted_over_100", "duplicate_rows")]
)
"""Kinds that usually affect many areas at once. Only the first few areas are listed."""
MAX_ANOMALIES_PER_KIND = 5

type ExpectedShares = Mapping[tuple[str, BallotId], np.ndarray]
type Action = Literal["quarantined", "flagged"]


class ScreeningState:
    def __init__(
        self,
        config: ElectionConfig,
        election: Election,
        expected_shares: ExpectedShares,
        polls_close: datetime | None,
        decisions: dict[str, bool],
    ) -> None:
        self.decisions, self._election, self._origin = decisions, election, describe_feed(config)
        self._polls_close = PollsClose(config, polls_close)
        self._screens_by_ballot: dict[tuple[str, BallotId], list[AreaScreen]] = {}
        self._screens: dict[tuple, AreaScreen] = {}
        for race in election.races:
            leader_must_win = _find_plurality_areas(race, election)
            for id, ballot in race.ballots.items():
                model = PlausibilityModel(ballot, expected_shares.get((race.id, id)))
                screens = [
                    AreaScreen(ballot, i, model, leader_must_win[i]) for i in range(len(ballot))
                ]
                self._screens_by_ballot[race.id, id] = screens
                keys = ((race.id, id.value, code) for code in ballot.areas.codes)
                self._screens.update(zip(keys, screens, strict=True))
        self._pending: dict[tuple, AreaScreen] = {}
        """The areas whose quarantined report may be released by time or by a refitted model."""
        self._removals: dict[tuple, FeedReport] = {}
        self._file_problems: dict[str, FeedReport] = {}
        self._joint_winners: dict[str, FeedReport] = {}
        self._joint_findings: dict[str, Finding] = {}
        self._report_count = self._fitted_count = 0
        self._start_time = 0.0

    def apply_batch(self, reports: Sequence[FeedReport]) -> None:
        """Screen log entries that have the same time and come from the same download."""
        checked = [
            (report, self._find_file_suspicion(report))
            for report in reports
            if self._fits_ballot(report)
        ]
        for report, suspicion in checked:
            if (screen := self._screens.get(report.key)) and not suspicion and len(report.votes):
                screen.preview_report(report)
                self._report_count += 1
                self._start_time = self._start_time or report.time
        is_refitted = self._report_count > REFIT_GROWTH * self._fitted_count
        if is_refitted:
            self._fitted_count = self._report_count
            for screens in self._screens_by_ballot.values():
                screens[0].model.fit()
        for report, suspicion in checked:
            if not report.area:
                self._apply_file_problem(report)
            elif report.key in self._screens:
                self._apply_report(report, suspicion)
            elif not report.race:
                self._apply_joint_declaration(report, suspicion)
        if any(report.area and not report.problem for report in reports):
            self._review_pending(reports[0].time, is_refitted)

    def summarize(self, as_of: datetime) -> tuple[VoteCounts, list[FeedAnomaly]]:
        completions = {
            key: assess_completion(screens, as_of.timestamp())
            for key, screens in self._screens_by_ballot.items()
        }
        ballots = {key: each.ballot_count for key, each in completions.items()}
        outpolled = dict(self._find_outpolled_joint_winners(ballots))
        winners = {
            code: report.winner
            for code, report in self._joint_winners.items()
            if code not in outpolled
        }
        counts = VoteCounts(as_of, ballots, winners)
        anomalies = [
            *self._list_area_anomalies((outpolled | self._joint_findings).values()),
            *self._list_feed_anomalies(list(completions.values())),
        ]
        shown = [each for each in anomalies if self.decisions.get(each.id) is not False]
        return counts, sorted(shown, key=lambda anomaly: anomaly.time)

    def get_accepted_ids(self) -> dict[str, list[str]]:
        reports = [
            *(each.accepted for each in self._screens.values()),
            *self._joint_winners.values(),
        ]
        ids = defaultdict(list)
        for report in filter(None, reports):
            ids[report.area].append(report.id)
        return dict(ids)

    def _fits_ballot(self, report: FeedReport) -> bool:
        """False for an entry that was logged before the election file's parties changed."""
        screen = self._screens.get(report.key)
        return screen is None or len(report.votes) in (0, len(screen.ballot.candidates))

    def _find_file_suspicion(self, report: FeedReport) -> Suspicion | None:
        """Return the fault that `report` has regardless of other reports."""
        if report.problem in UNCONFIRMABLE_KINDS:
            return Suspicion(report.problem, report.message)
        has_figures = report.winner != NO_WINNER or (report.votes > 0).any()
        if has_figures and (suspicion := self._polls_close.find_suspicion(report)):
            return suspicion
        if report.problem not in ("", "duplicate_rows"):
            return Suspicion(report.problem, report.message)
        return None

    def _apply_file_problem(self, report: FeedReport) -> None:
        self._file_problems[report.id] = report
        if report.problem == REMOVED:
            del self._file_problems[report.id]

    def _apply_report(self, report: FeedReport, suspicion: Suspicion | None) -> None:
        screen, decision = self._screens[report.key], self.decisions.get(report.id)
        accepted = screen.accepted
        self._removals.pop(report.key, None)
        if report.problem == REMOVED:
            self._removals[report.key], screen.quarantined = report, None
        elif accepted and report.time < accepted.time:
            return
        elif decision is False:
            screen.quarantined = None
        elif accepted and self._is_reset(report, accepted):
            message = "its figures were reset to zero, so they are taken to have been a test."
            screen.accept_report(report, Suspicion("test_figures_reset", message))
            screen.has_overrun = False
        else:
            if decision and report.problem != "unreadable":
                screen.withdraw_winner()
            screen.screen_report(report, suspicion)
            if screen.quarantined and decision and report.problem != "unreadable":
                screen.release_report("An editor accepted it.")
            if decision and not screen.quarantined:
                screen.confirm_completion()
        if screen.quarantined and (suspicion is None or screen.quarantined.expiry_time < np.inf):
            self._pending[report.key] = screen
        else:
            self._pending.pop(report.key, None)

    def _is_reset(self, report: FeedReport, accepted: FeedReport) -> bool:
        return (
            not (report.votes > 0).any()
            and report.winner == NO_WINNER
            and not report.problem
            and bool(accepted.votes.any())
            and self._polls_close.may_precede_close(report)
        )

    def _apply_joint_declaration(self, report: FeedReport, suspicion: Suspicion | None) -> None:
        decision, declared = self.decisions.get(report.id), self._joint_winners.get(report.area)
        self._joint_findings.pop(report.area, None)
        if report.problem == REMOVED or decision is False:
            return
        if declared and declared.winner != report.winner and not suspicion:
            party = self._election.parties[declared.winner]
            message = f"it contradicts the declaration that {party!r} has won."
            suspicion = Suspicion("winner_changed", message)
        if suspicion and (not decision or report.problem == "unreadable"):
            self._joint_findings[report.area] = Finding(report, suspicion)
        else:
            self._joint_winners[report.area] = report

    def _find_outpolled_joint_winners(
        self, ballots: dict[tuple[str, BallotId], BallotCount]
    ) -> Iterator[tuple[str, Finding]]:
        """Yield each joint contest whose complete count contradicts its declaration."""
        election, race = self._election, self._election.races[0]
        key = race.id, race.local_ballot.id
        if not election.contests:
            return
        codes = election.contests.table.index[len(election.areas) :]
        for code, indices in zip(codes, election.contests.at_large_areas, strict=True):
            report = self._joint_winners.get(code)
            if (
                report
                and not self.decisions.get(report.id)
                and ballots[key].is_complete[indices].all()
                and all(self._screens_by_ballot[key][index].leader_must_win for index in indices)
            ):
                votes = ballots[key].votes[indices].sum(axis=0)
                if votes[report.winner] < votes[race.local_ballot.is_named].max():
                    party = election.parties[report.winner]
                    message = f"{party!r} is declared the winner of a complete count, but trails."
                    yield code, Finding(report, Suspicion("winner_trails", message))

    def _review_pending(self, time: float, is_refitted: bool) -> None:
        for key, screen in list(self._pending.items()):
            assert screen.quarantined
            report = screen.quarantined.report
            if time >= screen.quarantined.expiry_time:
                screen.release_report(
                    f"The feed has kept it for {CONFIRMATION_SECONDS // 60} minutes."
                )
            elif is_refitted and report.time < time:
                screen.screen_report(report, self._find_file_suspicion(report))
            if screen.quarantined is None:
                del self._pending[key]

    def _list_area_anomalies(self, joint_findings: Iterable[Finding]) -> Iterator[FeedAnomaly]:
        """Yield the first anomalies of each kind, and one that counts the rest."""
        by_kind: dict[tuple[str, Action], list[Finding]] = defaultdict(list)
        for screen in self._screens.values():
            if screen.quarantined:
                by_kind[screen.quarantined.suspicion.kind, "quarantined"].append(screen.quarantined)
            if screen.flagged:
                by_kind[screen.flagged.suspicion.kind, "flagged"].append(screen.flagged)
        for finding in joint_findings:
            by_kind[finding.suspicion.kind, "quarantined"].append(finding)
        for (kind, action), findings in by_kind.items():
            findings.sort(key=lambda finding: finding.report.time)
            is_bulk = (kind, action) in BULK_KINDS
            for report, suspicion, _ in findings[: MAX_ANOMALIES_PER_KIND if is_bulk else None]:
                ballot = f", {report.ballot} ballot" if len(self._election.ballots) > 1 else ""
                message = f"{self._origin}, area {report.area!r}{ballot}: {suspicion.message}"
                yield _build_anomaly(report.id, report.time, report.area, kind, action, message)
            if is_bulk and (others := findings[MAX_ANOMALIES_PER_KIND:]):
                message = f"{len(others):,} more areas have the anomaly {kind}."
                yield self._build_feed_anomaly(others[0].report.time, kind, action, message)

    def _list_feed_anomalies(self, completions: list[Completion]) -> Iterator[FeedAnomaly]:
        for each in self._file_problems.values():
            yield _build_anomaly(
                each.id, each.time, None, each.problem, "quarantined", each.message
            )
        removals = [
            removal
            for key, removal in self._removals.items()
            if (report := self._screens[key].accepted) and report.votes.any()
        ]
        if removals:
            message = (
                f"{len(removals):,} areas, such as {removals[0].area!r}, have left the feed, which "
                "may be cut off. Their last reports stand."
            )
            yield self._build_feed_anomaly(
                removals[0].time, "missing_areas", "quarantined", message
            )
        for screens in self._screens_by_ballot.values():
            if shift := screens[0].model.find_common_shift():
                yield self._build_standing_anomaly(shift.kind, shift.message)
                break
        if any(each.has_estimated_totals or each.estimated_count for each in completions):
            message = (
                "column 'counted' is absent or only an estimate, so an area is complete only when "
                f"its winner is declared or it is unchanged for {CONFIRMATION_SECONDS // 60} minutes."
            )
            yield self._build_standing_anomaly("counted_estimated", message)

    def _build_standing_anomaly(self, kind: str, message: str) -> FeedAnomaly:
        """A property of the whole feed, which dates from its first report."""
        return self._build_feed_anomaly(self._start_time, kind, "flagged", message)

    def _build_feed_anomaly(
        self, time: float, kind: str, action: Action, message: str
    ) -> FeedAnomaly:
        id = compute_hash(kind, action, str(time))[:ID_LENGTH]
        return _build_anomaly(id, time, None, kind, action, f"{self._origin}: {message}")


def _build_anomaly(
    id: str, time: float, area: str | None, kind: str, action: Action, message: str
) -> FeedAnomaly:
    moment = datetime.fromtimestamp(time, UTC)
    return FeedAnomaly(id=id, time=moment, area=area, kind=kind, action=action, message=message)


def _find_plurality_areas(race: Race, election: Election) -> np.ndarray:
    """By area of `race`: True where the leader of a complete count must be the winner."""
    contests = election.contests
    if contests and contests.needs_majority is not None:
        return ~contests.needs_majority[race.area_indices]
    return np.full(len(race.areas), not _has_transfers(race, election))


def _has_transfers(race: Race, election: Election) -> bool:
    """Ask the system whether it transfers votes, so that the leader on first preferences can lose."""
    if race.system is None:
        return False
    if race.system.list_layout:
        return race.system.list_layout.uses_flows
    votes = {id: each.standing[None].astype(np.float32) for id, each in election.ballots.items()}
    allocation = race.system.allocate_seats(VoteSimulations(votes), np.random.default_rng(0))
    return allocation.final_votes is not None or bool(allocation.contest_means)
