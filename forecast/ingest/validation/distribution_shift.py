"""Compare each delivery's composition, and its predictors of the vote, with the other deliveries'.

A real swing moves a party's share everywhere and preserves its correlations. Swapped labels or
columns do not. A difference is reported only if it is both large and statistically significant.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

MAX_SAMPLE_SIZE = 20_000
MAX_TOTAL_VARIATION = 0.2
"""The fraction of a delivery that would have to change level to match the other deliveries."""
SIGNIFICANCE_LEVEL, MIN_Z_SCORE = 1e-7, 5
MIN_CORRELATION_RATIO = 1 / 3
MIN_PARTY_VOTERS = 20
PRIOR_COUNT = 20
"""Shrinks the mean of each level toward the overall mean."""


@dataclass(frozen=True)
class DeliverySample:
    """One row of integer codes for each person. A negative code is a missing answer."""

    people: pd.DataFrame
    variables: list[str]

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, variables: list[str], regions: np.ndarray) -> Self:
        region = np.concatenate([regions, [-1]])[rows["area"]]
        people = rows[["area", *variables, "vote"]].assign(**{"area's region": region})
        return cls(people.iloc[_sample_systematically(rows["count"].to_numpy())], variables)

    @classmethod
    def from_samples(cls, samples: list[Self]) -> Self:
        people = pd.concat([sample.people for sample in samples])
        return cls(people.iloc[_sample_systematically(np.ones(len(people)))], samples[0].variables)

    def compute_shifts(self, reference: Self) -> dict[str, float]:
        """Return each column's total variation distance, or 0 if it is not significant."""
        names = ["vote", *self.variables, "area's region"]
        return {name: _compute_shift(self.people[name], reference.people[name]) for name in names}

    def find_differences(self, reference: Self) -> Iterator[str]:
        for name, shift in self.compute_shifts(reference).items():
            if shift > MAX_TOTAL_VARIATION:
                yield f"differs from the rest of the window by {100 * shift:.0f} points in {name!r}"
        voters, others = (each.people[each.people["vote"] >= 0] for each in (self, reference))
        has_voters = min(len(voters), len(others)) > 1
        for columns, noun in ((self.variables, "kinds of people"), (["area"], "places")):
            if columns and has_voters and _lacks_correlation(voters, others, columns):
                yield (
                    f"finds a party's voters among other {noun} than the rest of the window does "
                    "(are labels or columns mixed up?)"
                )


def find_shifted_samples(
    samples: Mapping[str, DeliverySample], accepted_keys: Collection[str]
) -> dict[str, str]:
    """Describe each sample that differs from the others.

    `samples` are oldest first, and in a tie the oldest is the reference. A sample passes if it
    resembles those of `accepted_keys`, as an editor has confirmed that such a change is real.
    """
    samples = {key: sample for key, sample in samples.items() if len(sample.people)}

    def pool_others(key: str, keys: Iterable[str]) -> DeliverySample | None:
        others = [samples[other] for other in keys if other != key]
        return DeliverySample.from_samples(others) if others else None

    def find_difference(key: str, keys: Iterable[str]) -> str | None:
        reference = pool_others(key, keys)
        return next(samples[key].find_differences(reference), None) if reference else None

    def compute_distance(key: str) -> float:
        reference = pool_others(key, samples)
        return round(max(samples[key].compute_shifts(reference).values()), 6) if reference else 0

    outliers = [key for key in samples if find_difference(key, samples)]
    if not outliers:
        return {}
    # A faulty delivery makes valid ones look like outliers too, so they are compared without it.
    inliers = [key for key in samples if key not in outliers] or [
        min(samples, key=compute_distance)
    ]
    accepted = [key for key in samples if key in accepted_keys]
    return {
        key: difference
        for key in outliers
        if (not accepted or find_difference(key, accepted))
        and (difference := find_difference(key, inliers))
    }


def _sample_systematically(counts: np.ndarray) -> np.ndarray:
    """Return the row index of at most MAX_SAMPLE_SIZE people, given the people in each row."""
    cumulative = counts.cumsum()
    size = int(min(cumulative[-1], MAX_SAMPLE_SIZE))
    positions = np.linspace(0, cumulative[-1], size, endpoint=False)
    return np.searchsorted(cumulative, positions, side="right")


def _compute_shift(values: pd.Series, reference: pd.Series) -> float:
    codes, levels = pd.factorize(np.concatenate([values.to_numpy(), reference.to_numpy()]))
    parts = np.split(codes, [len(values)])
    observed = np.column_stack([np.bincount(part, minlength=len(levels)) for part in parts])
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    chi_square = ((observed - expected) ** 2 / expected).sum()
    if len(observed) < 2 or chdtrc(len(observed) - 1, chi_square) > SIGNIFICANCE_LEVEL:
        return 0.0
    return float(np.abs(np.diff(observed / observed.sum(axis=0))).sum() / 2)


def _lacks_correlation(sample: pd.DataFrame, reference: pd.DataFrame, columns: list[str]) -> bool:
    """Whether a predictor of some party's vote, fitted to `reference`, fails in `sample`."""
    one_hot = np.eye(max(sample["vote"].max(), reference["vote"].max()) + 1)
    votes, reference_votes = one_hot[sample["vote"]], one_hot[reference["vote"]]
    residuals = reference_votes - reference_votes.mean(axis=0)
    scores, reference_scores = np.zeros(votes.shape), np.zeros(reference_votes.shape)
    for column in columns:
        levels, reference_levels = sample[column].to_numpy() + 1, reference[column].to_numpy() + 1
        level_count = max(levels.max(), reference_levels.max()) + 1
        sizes = np.bincount(reference_levels, minlength=level_count)[:, None] + PRIOR_COUNT
        sums = np.column_stack([np.bincount(reference_levels, r, level_count) for r in residuals.T])
        scores += (sums / sizes)[levels]
        # Leave-one-out, so that the reference's own correlation is out of sample too.
        reference_scores += (sums[reference_levels] - residuals) / sizes[reference_levels]
    actual = _compute_correlations(scores, votes)
    expected = _compute_correlations(reference_scores, reference_votes)
    z_scores = (expected - actual) / np.sqrt(1 / len(sample) + 1 / len(reference))
    is_weak = (actual < MIN_CORRELATION_RATIO * expected) & (z_scores > MIN_Z_SCORE)
    voter_counts = min(len(sample), len(reference)) * reference_votes.mean(axis=0)
    return bool((is_weak & (voter_counts >= MIN_PARTY_VOTERS)).any())


def _compute_correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Pearson correlation of each pair of columns, or 0 if either is constant."""
    covariance = (first * second).mean(axis=0) - first.mean(axis=0) * second.mean(axis=0)
    return covariance / np.maximum(first.std(axis=0) * second.std(axis=0), 1e-9)
