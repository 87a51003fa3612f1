"""Decide whether one area's next report is accepted, accepted but flagged, or quarantined."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from forecast.domain import NO_CANDIDATE, NO_WINNER, Ballot, FeedReport
from forecast.ingest.validation.report_plausibility import (
    QUARANTINE_LOG_LIKELIHOOD_RATIO,
    PlausibilityModel,
    Suspicion,
    is_informative,
)

CONFIRMATION_COUNT = 2
CONFIRMATION_SECONDS = 3600
ROUNDING_FALL, MAX_CORRECTION_FALL = 0.002, 0.02
"""The sum of the candidates' losses, as a fraction of the area's total."""
MIN_REPAIR_GAIN = 1.0
"""How much more likely than the accepted report, in nats, a report must be to replace it at once."""
MAX_MISSING_SHARE, MAX_TRUNCATED_SHARE = 0.15, 0.01
"""The expected share of a party without a row: anywhere, and where the file may be cut off."""
MAX_COUNTED, MIN_OVERRUN_TURNOUT = 200, 0.7
"""`counted` over 100 is credible up to the first, with at least the second of the expected total."""
MIN_EXTRAPOLATED_FRACTION, MIN_IMPLIED_RATIO = 0.5, 0.9
"""A report with at least the first counted implies a final total. A complete count has at least the
second of that total."""

UNCONFIRMABLE_KINDS = frozenset({"unreadable", "before_polls_close", "future_time"})
EXPIRING_KINDS = frozenset(
    {"falling_total", "winner_changed", "missing_rows", "conflicting_rows"}
    | {"swapped_parties", "extra_digit", "missing_digit"}
)
"""The faults that a publisher would have repaired within `CONFIRMATION_SECONDS`."""


class Finding(NamedTuple):
    """A report in quarantine, or one that was accepted but flagged."""

    report: FeedReport
    suspicion: Suspicion
    confirmation_count: int = 0

    @property
    def expiry_time(self) -> float:
        """When it counts as confirmed, if the feed is still reporting and has left it unchanged."""
        is_blatant = self.suspicion.log_likelihood_ratio > 2 * QUARANTINE_LOG_LIKELIHOOD_RATIO
        can_expire = self.suspicion.kind in EXPIRING_KINDS and not is_blatant
        return self.report.time + CONFIRMATION_SECONDS if can_expire else np.inf


@dataclass
class AreaScreen:
    """The state of one area on one ballot."""

    ballot: Ballot
    index: int
    model: PlausibilityModel
    leader_must_win: bool
    accepted: FeedReport | None = None
    """The report that stands, with no NaN in `votes` and with any earlier declaration."""
    quarantined: Finding | None = None
    flagged: Finding | None = None
    """The latest report that was accepted with an anomaly."""
    outstanding_votes: float = 0
    """The votes that `accepted` appears to lack although its `counted` is 100, or else 0."""
    has_overrun: bool = False
    """Whether the count has gone beyond what the feed called 100%."""
    _has_declaration: bool = False
    """Whether the accepted report itself gave both votes and a winner."""
    _replaced_id: str = ""
    """The id of the report that `accepted` replaced, if `accepted` is flagged."""
    _implied_total: float = 0
    """The final total that the latest informative partial report implied, or else 0."""
    _waived_kinds: set[str] = field(default_factory=set)

    def preview_report(self, report: FeedReport) -> None:
        """Let an area's first substantial report inform the model before it is screened.

        A landslide then excuses itself, but a fault in every area of a running count cannot.
        """
        if not (self.accepted and is_informative(self.accepted.votes, get_fraction(self.accepted))):
            self.model.observe(self.index, np.fmax(report.votes, 0), get_fraction(report))

    def screen_report(self, report: FeedReport, suspicion: Suspicion | None) -> None:
        """Apply `report`. `suspicion` is any fault that was found without the area's history."""
        earlier, self.quarantined = self.quarantined, None
        if self.accepted and report.id == self.accepted.id:
            return
        filled = self._fill_report(report)
        suspicion = suspicion or self._find_implausibility(report, filled)
        if suspicion is None or not suspicion.is_severe:
            suspicion, doubt = self._find_contradiction(report, filled), suspicion
            if suspicion is None:
                self.accept_report(report, self._find_irregularity(report, filled) or doubt)
                return
        self.quarantined = Finding(report, suspicion)
        if earlier and earlier.report.id == report.id and earlier.suspicion.kind == suspicion.kind:
            self.quarantined = earlier._replace(
                report=report._replace(time=earlier.report.time), suspicion=suspicion
            )
        elif earlier and self._confirms(self.quarantined, earlier):
            self.quarantined = Finding(report, suspicion, earlier.confirmation_count + 1)
        if self.quarantined.confirmation_count >= CONFIRMATION_COUNT:
            self._waived_kinds |= {suspicion.kind} & {"implausible_total", "missing_rows"}
            self.release_report("Later reports confirm it.")

    def withdraw_winner(self) -> None:
        """Forget any declaration, so that the next report alone decides the winner."""
        if self.accepted:
            self.accepted = self.accepted._replace(winner=NO_WINNER)
        self._has_declaration = False

    def release_report(self, reason: str) -> None:
        """Accept the report in quarantine, and flag it."""
        assert self.quarantined
        report, suspicion, _ = self.quarantined
        self.accept_report(report, Suspicion(suspicion.kind, f"{suspicion.message} {reason}"))

    def accept_report(self, report: FeedReport, suspicion: Suspicion | None) -> None:
        previous, filled = self.accepted, self._fill_report(report)
        if report.winner == NO_WINNER and (self._is_outpolled(filled) or not filled.votes.any()):
            filled = filled._replace(winner=NO_WINNER)
        self.has_overrun |= report.counted > 100
        if previous and previous.votes.any() and not previous.counted < 100:
            self.has_overrun |= filled.votes.sum() > (1 + ROUNDING_FALL) * previous.votes.sum()
        self.accepted, self.quarantined = filled, None
        self.model.observe(self.index, filled.votes, get_fraction(filled))
        self._has_declaration = report.winner != NO_WINNER and bool((report.votes > 0).any())
        self._replaced_id = previous.id if previous and suspicion else ""
        if suspicion := self._assess_shortfall(filled, suspicion):
            self.flagged = Finding(report, suspicion)

    def confirm_completion(self) -> None:
        """Trust the accepted report's `counted`, whatever its total."""
        self.outstanding_votes = 0

    def _assess_shortfall(
        self, report: FeedReport, suspicion: Suspicion | None
    ) -> Suspicion | None:
        """Set `outstanding_votes`, and return `suspicion` extended by any premature completion."""
        total, fraction = report.votes.sum(), get_fraction(report)
        self.outstanding_votes = 0
        if not fraction >= 1:
            is_usable = fraction >= MIN_EXTRAPOLATED_FRACTION
            self._implied_total = total / fraction if is_usable else 0
            return suspicion
        if report.winner != NO_WINNER or not total:
            return suspicion
        if total < MIN_IMPLIED_RATIO * self._implied_total:
            expected, source = self._implied_total, "its earlier reports"
        elif self.model.has_low_turnout(self.index, total):
            expected, source = self.model.expected_totals[self.index], "the turnout elsewhere"
        else:
            return suspicion
        self.outstanding_votes = expected - total
        message = (
            f"column 'counted' is {report.counted:g} with {total:,.0f} votes, but about "
            f"{expected:,.0f} are expected from {source}. The area is incomplete until it has a "
            f"winner, an editor accepts it, or it is unchanged for {CONFIRMATION_SECONDS // 60} minutes."
        )
        if suspicion:
            return suspicion._replace(message=f"{suspicion.message} Also, {message}")
        return Suspicion("premature_completion", message)

    def _fill_report(self, report: FeedReport) -> FeedReport:
        """A declaration without votes keeps the count, and a count without one keeps the winner."""
        report = report._replace(votes=np.fmax(report.votes, 0))
        if self.accepted is None:
            return report
        if report.winner == NO_WINNER:
            return report._replace(winner=self.accepted.winner)
        if report.votes.any():
            return report
        return self.accepted._replace(id=report.id, time=report.time, winner=report.winner)

    def _find_implausibility(self, report: FeedReport, filled: FeedReport) -> Suspicion | None:
        if not filled.votes.any():
            return None
        previous = self.accepted.votes if self.accepted and self.accepted.votes.any() else None
        if compute_fall(previous, filled.votes) > MAX_CORRECTION_FALL:
            previous = None
        suspicion = (
            self._find_truncation(report)
            or self._find_false_overrun(filled)
            or self.model.find_suspicion(self.index, filled.votes, get_fraction(filled), previous)
        )
        return None if suspicion and suspicion.kind in self._waived_kinds else suspicion

    def _find_contradiction(self, report: FeedReport, filled: FeedReport) -> Suspicion | None:
        """Return how `report` conflicts with its own declaration, or with the accepted report."""
        codes = self.ballot.candidate_codes
        if report.winner != NO_WINNER and self._is_outpolled(filled):
            return Suspicion(
                "winner_trails",
                f"{codes[filled.winner]!r} is declared the winner of a complete count, "
                f"but {codes[filled.leader]!r} has more votes.",
            )
        if self.accepted is None or report.id == self._replaced_id:
            return None
        has_fallen = compute_fall(self.accepted.votes, filled.votes) > MAX_CORRECTION_FALL
        held_by = self.accepted.winner
        has_new_winner = held_by != NO_WINNER and (
            filled.winner != held_by or self._is_outpolled(filled)
        )
        if not (has_fallen or has_new_winner) or self._repairs_accepted(filled):
            return None
        if has_fallen:
            return Suspicion("falling_total", self._describe_fall(filled))
        return Suspicion(
            "winner_changed", f"it contradicts the declaration that {codes[held_by]!r} has won."
        )

    def _find_irregularity(self, report: FeedReport, filled: FeedReport) -> Suspicion | None:
        """Return what is irregular about a report that is not suspect."""
        if accepted := self.accepted:
            fall = compute_fall(accepted.votes, filled.votes)
            was_complete = get_fraction(accepted) == 1
            has_new_leader = was_complete and filled.leader != accepted.leader
            if fall > ROUNDING_FALL or (fall > 0 and has_new_leader):
                return Suspicion("falling_total", self._describe_fall(filled))
            if accepted.winner not in (NO_WINNER, filled.winner):
                return Suspicion("winner_changed", "it changes the declared winner.")
            if self._has_declaration and report.winner == NO_WINNER:
                return Suspicion(
                    "winner_withdrawn",
                    f"it no longer marks {self.ballot.candidates[filled.winner].code!r} as the "
                    "winner. The declaration stands unless an editor accepts this anomaly.",
                )
        if filled.problem:
            return Suspicion(filled.problem, filled.message)
        if filled.counted > 100:
            message = f"column 'counted' is {filled.counted:g}, and is read as 100."
            return Suspicion("counted_over_100", message)
        return None

    def _find_truncation(self, report: FeedReport) -> Suspicion | None:
        """A feed may omit a party without votes, so only a party that should have some counts."""
        if not (report.votes > 0).any():
            return None
        shares = self.model.get_expected_shares(self.index) * self.ballot.is_named
        missing_shares = shares * np.isnan(report.votes)
        if missing_shares.max() > (MAX_TRUNCATED_SHARE if report.is_last else MAX_MISSING_SHARE):
            code = self.ballot.candidates[missing_shares.argmax()].code
            return Suspicion("missing_rows", f"{code!r} has no votes. The file may be cut off.")
        if (index := report.unterminated) != NO_CANDIDATE and shares[index] > MAX_TRUNCATED_SHARE:
            other_votes = np.nansum(report.votes) - report.votes[index]
            if (
                report.votes[index] * np.sqrt(10) * (1 - shares[index])
                < other_votes * shares[index]
            ):
                return Suspicion(
                    "missing_digit",
                    f"the file ends without a line break after {report.votes[index]:,.0f} votes "
                    f"for {self.ballot.candidates[index].code!r}, and may be cut off.",
                )
        return None

    def _find_false_overrun(self, report: FeedReport) -> Suspicion | None:
        total, expected = report.votes.sum(), self.model.expected_totals[self.index]
        if report.counted > (100 if total < MIN_OVERRUN_TURNOUT * expected else MAX_COUNTED):
            message = f"column 'counted' is {report.counted:g}, with {total:,.0f} votes."
            return Suspicion("counted_over_100", message)
        return None

    def _is_outpolled(self, report: FeedReport) -> bool:
        """Return whether the declared winner has lost a complete count in which the leader wins."""
        return (
            self.leader_must_win
            and report.winner != NO_WINNER
            and report.leader not in (NO_CANDIDATE, report.winner)
            and not report.counted < 100
            and not report.votes.sum()
            < MIN_OVERRUN_TURNOUT * self.model.expected_totals[self.index]
            and (self.ballot.is_named[report.winner] or report.votes.argmax() != report.winner)
        )

    def _repairs_accepted(self, report: FeedReport) -> bool:
        """Return whether `report` is plainly more likely than the accepted one, and as complete."""
        assert self.accepted
        old_loss, new_loss = (
            self.model.compute_loss(self.index, each.votes, get_fraction(each))
            for each in (self.accepted, report)
        )
        is_as_complete = report.votes.any() and not report.counted < min(self.accepted.counted, 100)
        return bool(is_as_complete and old_loss - new_loss > MIN_REPAIR_GAIN)

    def _describe_fall(self, report: FeedReport) -> str:
        assert self.accepted
        index = (self.accepted.votes - report.votes).argmax()
        return (
            f"the votes for {self.ballot.candidates[index].code!r} fell from "
            f"{self.accepted.votes[index]:,.0f} to {report.votes[index]:,.0f}."
        )

    @staticmethod
    def _confirms(later: Finding, earlier: Finding) -> bool:
        """Return whether the count has continued from the figures of `earlier`.

        Two candidates must gain, because a truncated number also rises as its file is written.
        """
        votes, later_votes = (np.fmax(each.report.votes, 0) for each in (earlier, later))
        return (
            UNCONFIRMABLE_KINDS.isdisjoint([earlier.suspicion.kind, later.suspicion.kind])
            and int(np.sum(later_votes > earlier.report.votes)) >= 2
            and compute_fall(votes, later_votes) <= ROUNDING_FALL
        )


def get_fraction(report: FeedReport) -> float:
    """Return the part counted, from 0 to 1, or NaN if the feed does not give it."""
    return min(report.counted / 100, 1.0)


def compute_fall(previous: np.ndarray | None, votes: np.ndarray) -> float:
    """Return the sum of the candidates' losses, as a fraction of the `previous` total."""
    if previous is None:
        return 0
    return np.maximum(previous - votes, 0).sum() / max(previous.sum(), 1)
