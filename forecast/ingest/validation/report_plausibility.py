"""Compare a report with the expected result, after the swing and turnout that other areas show.

A surprising report is not suspect in itself, because upsets happen. It is suspect if undoing one
clerical error, such as a swap of two parties or an extra digit, makes it far more likely.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from forecast.domain import Ballot, normalize_shares

ALERT_LOG_LIKELIHOOD_RATIO, QUARANTINE_LOG_LIKELIHOOD_RATIO = 4.0, 10.0
"""How much more likely a repaired report must be, in nats, for an alert and for a quarantine."""
DEGREES_OF_FREEDOM = 5
PRIOR_AREA_COUNT = 4
"""The weight of a prior value, as a number of reported areas."""
PRIOR_SHARE_SD, UNINFORMED_SHARE_SD, MIN_SHARE_SD = 0.045, 0.25, 0.02
"""Of the square root of a share: with expected shares, without them, and at the least."""
PARTIAL_SHARE_SD = 0.12
"""The further sd of the square root of a share, when almost nothing has been counted."""
PRIOR_TURNOUT_SD, UNINFORMED_TURNOUT_SD, MIN_TURNOUT_SD = 0.25, 1.5, 0.06
"""Of the log of an area's total: with previous votes, without them, and at the least."""
PARTIAL_TURNOUT_SD = 0.4
"""`counted` may be a percentage of precincts, which is loosely related to that of votes."""
MAX_TURNOUT_Z, MAX_TOTAL_RATIO = 6, 1.75
"""A total beyond both is implausible. The ratio is set to catch a count that was added twice."""
MAX_SHORTFALL_Z = 4
"""A complete count whose total is further below the expected one needs confirmation."""
MIN_INFORMATIVE_FRACTION = 0.2
MAX_COMMON_SWING_Z = 3
MAX_SWAP_CANDIDATES = 6
SD_PER_MEDIAN_DEVIATION = 1.48


class Suspicion(NamedTuple):
    kind: str
    message: str
    log_likelihood_ratio: float = np.nan
    """In favour of the error, if `PlausibilityModel` has inferred it from the votes."""

    @property
    def is_severe(self) -> bool:
        """False if the report is to be accepted, with an alert."""
        return not self.log_likelihood_ratio < QUARANTINE_LOG_LIKELIHOOD_RATIO


class PlausibilityModel:
    """The distribution of one ballot's reports. `fraction` is the part counted, or NaN if unknown."""

    def __init__(self, ballot: Ballot, expected_shares: np.ndarray | None) -> None:
        self._ballot = ballot
        shares = ballot.previous_votes if expected_shares is None else expected_shares
        self._prior_share_sd = UNINFORMED_SHARE_SD if shares is None else PRIOR_SHARE_SD
        self._baseline = np.sqrt(
            normalize_shares(ballot.standing * (1.0 if shares is None else shares + 1e-9))
        )
        self._has_vote_scale = ballot.previous_votes_cast is not None
        self._log_sizes = np.log(ballot.area_weights.clip(1e-9))
        self._regions = ballot.areas.region_indicators > 0
        self._votes = np.zeros(ballot.standing.shape)
        self._fractions = np.zeros(len(ballot))
        self.fit()

    def observe(self, area: int, votes: np.ndarray, fraction: float) -> None:
        """Record an area's latest report for the next `fit`, whose medians resist faulty ones."""
        self._votes[area], self._fractions[area] = votes, fraction

    def fit(self) -> None:
        """Estimate the swing, the turnout and their dispersions from the observed reports."""
        totals = self._votes.sum(axis=1)
        is_reported = is_informative(self._votes, self._fractions)
        swings = np.sqrt(self._votes / totals.clip(1)[:, None]) - self._baseline
        swings[~(self._ballot.standing & is_reported[:, None])] = np.nan
        self._swing = _shrink_median(swings, 0)
        expected = np.zeros_like(swings) + self._swing
        for is_in_region in self._regions.T[self._regions[is_reported].any(axis=0)]:
            expected[is_in_region] += _shrink_median((swings - expected)[is_in_region], 0)
        self._roots = (self._baseline + expected).clip(0) * self._ballot.standing
        self._share_sd = _estimate_sd(swings - expected, self._prior_share_sd).clip(MIN_SHARE_SD)

        is_reported &= self._fractions > 0
        log_totals = np.log(totals[is_reported] / self._fractions[is_reported])
        log_turnouts = (log_totals - self._log_sizes[is_reported])[:, None]
        if self._has_vote_scale:
            centre, prior_sd = _shrink_median(log_turnouts, 0)[0], PRIOR_TURNOUT_SD
        elif len(log_turnouts) >= PRIOR_AREA_COUNT:
            centre, prior_sd = np.median(log_turnouts), UNINFORMED_TURNOUT_SD
        else:
            centre, prior_sd = np.nan, np.nan
        self._turnout_ratio = np.exp(centre) if self._has_vote_scale else 1
        self.expected_totals = np.exp(self._log_sizes + centre)
        """Shape (areas,). NaN while nothing relates the areas' sizes to votes."""
        self._turnout_sd = max(_estimate_sd(log_turnouts - centre, prior_sd)[0], MIN_TURNOUT_SD)

    def find_common_shift(self) -> Suspicion | None:
        """Describe an extreme change in most areas, which is a landslide or a fault of the feed."""
        index = int(np.abs(self._swing).argmax())
        if abs(self._swing[index]) > MAX_COMMON_SWING_Z * self._prior_share_sd:
            direction = "above" if self._swing[index] > 0 else "below"
            code = self._ballot.candidates[index].code
            change = f"{code!r} is far {direction} its expected share"
        elif not 1 / MAX_TOTAL_RATIO < self._turnout_ratio < MAX_TOTAL_RATIO:
            change = f"the total is {self._turnout_ratio:.1f} times the previous election's"
        else:
            return None
        return Suspicion("common_shift", f"{change} in most areas. Check the feed's columns.")

    def get_expected_shares(self, area: int) -> np.ndarray:
        return self._roots[area] ** 2

    def has_low_turnout(self, area: int, total: float) -> bool:
        """Return whether `total` is implausibly low for a complete count."""
        return bool(self._compute_turnout_z(area, np.array(total), 1) < -MAX_SHORTFALL_Z)

    def compute_loss(
        self, area: int, votes: np.ndarray, fraction: float, previous: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the negative log likelihood of `votes` (..., candidates), relative to the mode.

        `previous` is the area's accepted report, whose votes are among `votes`.
        """
        totals = votes.sum(axis=-1, keepdims=True).clip(1)
        uncounted = 1 - fraction if fraction >= 0 else 1
        roots = self._roots[area]
        variances = self._share_sd**2 + (PARTIAL_SHARE_SD * uncounted) ** 2 + 1 / totals
        if previous is not None:
            weights = (previous.sum() / totals).clip(max=1)
            roots = np.sqrt(weights * previous / previous.sum() + (1 - weights) * roots**2)
            variances = (1 - weights) ** 2 * (variances + PARTIAL_SHARE_SD**2) + MIN_SHARE_SD**2
        squares = (np.sqrt(votes / totals) - roots) ** 2 / variances
        turnout_z = self._compute_turnout_z(area, totals[..., 0], fraction)
        return _compute_student_loss(squares).sum(axis=-1) + _compute_student_loss(turnout_z**2)

    def find_suspicion(
        self, area: int, votes: np.ndarray, fraction: float, previous: np.ndarray | None
    ) -> Suspicion | None:
        """Return the clerical error that best explains `votes`, or None if they are plausible."""
        loss = self.compute_loss(area, votes, fraction, previous)
        if loss < ALERT_LOG_LIKELIHOOD_RATIO:
            return None
        repairs = self._list_repairs(area, votes)
        repaired = np.array([each for each, _ in repairs])
        gains = loss - self.compute_loss(area, repaired, fraction, previous)
        turnout_z = self._compute_turnout_z(area, np.array(votes.sum()), fraction)
        if previous is None:
            # Real surges and tactical votes mimic errors that leave the leader or the total as is.
            is_swap = np.isclose(repaired.sum(axis=1), votes.sum())
            repaired_z = self._compute_turnout_z(area, repaired.sum(axis=1), fraction)
            is_corroborated = np.where(
                is_swap,
                repaired.argmax(axis=1) != votes.argmax(),
                np.abs(repaired_z) + 1 < np.abs(turnout_z),
            )
            if not fraction < 1 and turnout_z <= MAX_TURNOUT_Z:
                # No later report can confirm a final one, so an extra digit must show in its total.
                is_corroborated &= is_swap | (repaired.sum(axis=1) > votes.sum())
            gains[~is_corroborated] /= 2
        suspicion = repairs[gains.argmax()][1]._replace(log_likelihood_ratio=gains.max())
        if suspicion.is_severe:
            return suspicion
        total, expected = votes.sum(), self.expected_totals[area] * np.fmin(fraction, 1).clip(0.01)
        if (
            abs(turnout_z) > MAX_TURNOUT_Z
            and not 1 / MAX_TOTAL_RATIO < total / expected < MAX_TOTAL_RATIO
        ):
            message = f"it has {total:,.0f} votes, and about {expected:,.0f} are expected."
            return Suspicion("implausible_total", message)
        return suspicion if gains.max() > ALERT_LOG_LIKELIHOOD_RATIO else None

    def _compute_turnout_z(self, area: int, totals: np.ndarray, fraction: float) -> np.ndarray:
        """`counted` is rounded, so it stands for a range of totals. Within that the score is 0."""
        if np.isnan(expected := self.expected_totals[area]):
            return np.zeros_like(totals)
        low, high = (fraction - 0.01, fraction + 0.01) if fraction >= 0 else (0, 1)
        ratios = totals / expected
        sd = np.hypot(self._turnout_sd, PARTIAL_TURNOUT_SD * (1 - min(high, 1)))
        return np.log(ratios / np.minimum(np.maximum(ratios, low), high)) / sd

    def _list_repairs(self, area: int, votes: np.ndarray) -> list[tuple[np.ndarray, Suspicion]]:
        """Return each set of votes from which one error gives `votes`, with that error."""
        codes, repairs = self._ballot.candidate_codes, []
        for index in np.flatnonzero(votes):
            for factor, kind, fault in (
                (0.1, "extra_digit", "an extra"),
                (10, "missing_digit", "a missing"),
            ):
                repaired = votes.copy()
                repaired[index] *= factor
                message = (
                    f"{codes[index]!r} has {votes[index]:,.0f} votes, which suggests {fault} digit."
                )
                repairs.append((repaired, Suspicion(kind, message)))
        # The pooled party is left out, as a strong independent is indistinguishable from a swap.
        sizes = (votes / votes.sum() + self.get_expected_shares(area)) * self._ballot.is_named
        largest = np.argsort(-sizes)[: min(MAX_SWAP_CANDIDATES, np.count_nonzero(sizes))]
        for first, second in combinations(largest.tolist(), 2):
            repaired = votes.copy()
            repaired[[first, second]] = votes[[second, first]]
            message = (
                f"{codes[first]!r} has {votes[first]:,.0f} votes and {codes[second]!r} has "
                f"{votes[second]:,.0f}, which suggests that they are swapped."
            )
            repairs.append((repaired, Suspicion("swapped_parties", message)))
        return repairs


def is_informative(votes: np.ndarray, fractions: np.ndarray | float) -> np.ndarray:
    """Return whether enough of `votes` (..., candidates) is counted to show the swing."""
    return votes.any(axis=-1) & ~np.less(fractions, MIN_INFORMATIVE_FRACTION)


def _compute_student_loss(squared_z: np.ndarray | float) -> np.ndarray:
    return (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squared_z / DEGREES_OF_FREEDOM)


def _shrink_median(values: np.ndarray, prior: float) -> np.ndarray:
    """Return each column's median without NaNs, shrunk toward `prior` if it has few values."""
    counts = (~np.isnan(values)).sum(axis=0)
    ordered = np.sort(np.vstack([values, np.full(values.shape[1], np.inf)]), axis=0)
    middle = np.take_along_axis(ordered, np.array([(counts - 1).clip(0) // 2, counts // 2]), 0)
    medians = np.where(counts > 0, middle.mean(axis=0), 0)
    weights = (counts - 2).clip(0)  # One faulty value can move the median of fewer than three.
    return (weights * medians + PRIOR_AREA_COUNT * prior) / (weights + PRIOR_AREA_COUNT)


def _estimate_sd(residuals: np.ndarray, prior_sd: float) -> np.ndarray:
    return _shrink_median(SD_PER_MEDIAN_DEVIATION * np.abs(residuals), prior_sd)
