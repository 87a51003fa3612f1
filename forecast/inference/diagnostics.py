"""Convergence diagnostics: effective sample size (ESS), R-hat and divergences."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import ndtri

from forecast.runtime import map_in_threads

R_HAT_P99_TOLERANCE, R_HAT_MAX_TOLERANCE = 8, 20
"""R-hat may reach 1 + tolerance / target ESS. At an ESS of 400, the limits are 1.02 and 1.05."""
MIN_ESS_FOR_R_HAT = 100
SCALE_ESS_FRACTION = 1 / 8
"""The ESS required of scales, relative to shares. No interval of a scale is published."""
MAX_DIVERGENCE_RATE = 1 / 400
TAIL_PROBABILITIES = (0.05, 0.95)
BATCH_SIZE = 128


@dataclass(frozen=True)
class ConvergenceDiagnostics:
    """Diagnostics of the area shares and scales, under the field names of `FitReport`.

    There are thousands of shares, so the checks use percentiles (`p1`, `p99`) across them.
    `effective_draws` is the bulk ESS, and `tail_draws` the tail ESS.
    """

    draws: int
    divergences: int
    effective_draws_min: float
    effective_draws_p1: float
    effective_draws_median: float
    tail_draws_p1: float
    r_hat_p99: float
    r_hat_max: float
    scale_draws_min: float | None
    """The smallest bulk or tail ESS of any scale. None if the model has no scales."""
    scale_r_hat_max: float | None

    @property
    def has_diverged(self) -> bool:
        return self.divergences > MAX_DIVERGENCE_RATE * self.draws

    @property
    def min_effective_sample_size(self) -> float:
        """The largest target ESS that these draws meet."""
        scales = (
            np.inf if self.scale_draws_min is None else self.scale_draws_min / SCALE_ESS_FRACTION
        )
        return float(np.nan_to_num(np.min([self.effective_draws_p1, self.tail_draws_p1, scales])))

    def find_failures(self, target_ess: int) -> list[str]:
        """Describe each check that fails at `target_ess`. A NaN fails every check."""
        p99_limit, max_limit = 1 + np.divide(
            [R_HAT_P99_TOLERANCE, R_HAT_MAX_TOLERANCE], max(target_ess, MIN_ESS_FOR_R_HAT)
        )
        counts = {
            "in the bulk for 1% of area shares": (self.effective_draws_p1, target_ess),
            "in the tails for 1% of area shares": (self.tail_draws_p1, target_ess),
            "for one scale": (self.scale_draws_min, SCALE_ESS_FRACTION * target_ess),
        }
        r_hats = {
            "1% of area shares": (self.r_hat_p99, p99_limit),
            "one area share": (self.r_hat_max, max_limit),
            "one scale": (self.scale_r_hat_max, max_limit),
        }
        failures = [f"{self.divergences} of {self.draws} transitions diverged"] * self.has_diverged
        failures += [
            f"the effective sample size {where} is {count:.0f}, below {minimum:.0f}"
            for where, (count, minimum) in counts.items()
            if count is not None and not count >= minimum
        ]
        return failures + [
            f"R-hat reaches {r_hat:.3f} for {subject}, above {maximum:.3f}"
            for subject, (r_hat, maximum) in r_hats.items()
            if r_hat is not None and not r_hat <= maximum
        ]


def compute_diagnostics(
    shares: np.ndarray, log_scales: np.ndarray, divergence_count: int
) -> ConvergenceDiagnostics:
    """Summarise `shares` and `log_scales`, both of shape (chains, draws, quantities)."""
    batches = (
        shares[..., start : start + BATCH_SIZE] for start in range(0, shares.shape[-1], BATCH_SIZE)
    )
    bulk, tail, r_hat = np.hstack(list(map_in_threads(compute_mixing_statistics, batches)))
    scales = compute_mixing_statistics(log_scales) if log_scales.size else None
    minimum, first_percentile, median = np.percentile(bulk, [0, 1, 50]).round(1).tolist()
    return ConvergenceDiagnostics(
        draws=shares.shape[0] * shares.shape[1],
        divergences=divergence_count,
        effective_draws_min=minimum,
        effective_draws_p1=first_percentile,
        effective_draws_median=median,
        tail_draws_p1=round(float(np.percentile(tail, 1)), 1),
        r_hat_p99=round(float(np.percentile(r_hat, 99)), 4),
        r_hat_max=round(float(r_hat.max()), 4),
        scale_draws_min=round(float(np.min(scales[:2])), 1) if scales else None,
        scale_r_hat_max=round(float(scales[2].max()), 4) if scales else None,
    )


def compute_mixing_statistics(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute bulk ESS, tail ESS and rank-normalised split R-hat (Vehtari et al., 2021).

    `draws` has shape (chains, draws, quantities), and each result (quantities,). ArviZ gives the
    same values one quantity at a time, which takes as long as the fit.
    """
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    split = np.ascontiguousarray(halves.transpose(2, 0, 1))
    ordered = np.sort(np.ascontiguousarray(draws.reshape(-1, len(split)).T))
    low, median, high = np.quantile(
        ordered, [TAIL_PROBABILITIES[0], 0.5, TAIL_PROBABILITIES[1]], axis=1
    )[..., None, None]
    bulk, folded = _compute_normal_scores(split), _compute_normal_scores(np.abs(split - median))
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant chain gives NaN
        tails = [_compute_ess((split <= end).astype(np.float32)) for end in (low, high)]
        return (
            _compute_ess(bulk),
            np.minimum(*tails),
            np.maximum(_compute_r_hat(bulk), _compute_r_hat(folded)),
        )


def _compute_normal_scores(split: np.ndarray) -> np.ndarray:
    """Rank-normalise split chains of shape (quantities, chains, draws)."""
    order = split.reshape(len(split), -1).argsort(axis=1)
    scores, count = np.empty(order.shape, np.float32), order.shape[1]
    quantiles = ndtri((np.arange(count) + 5 / 8) / (count + 1 / 4))
    np.put_along_axis(scores, order, quantiles, axis=1)
    return scores.reshape(split.shape)


def _compute_variances(split: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the within-chain variance and the overall variance estimate of each quantity."""
    within = split.var(axis=2, ddof=1).mean(axis=1)
    between = split.mean(axis=2).var(axis=1, ddof=1)
    return within, within * (1 - 1 / split.shape[2]) + between


def _compute_r_hat(split: np.ndarray) -> np.ndarray:
    within, overall = _compute_variances(split)
    return np.sqrt(overall / within)


def _compute_ess(split: np.ndarray) -> np.ndarray:
    """Estimate the ESS with Geyer's initial monotone sequence of paired autocorrelations."""
    _, chain_count, length = split.shape
    centered = split - split.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(centered, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = fft.irfft(power, padded)[:, : (length - 1) // 2 * 2] / length
    within, overall = _compute_variances(split)
    correlation = 1 - (within[:, None] - covariance) / overall[:, None]
    correlation[:, 0] = 1
    even, odd = correlation[:, ::2], correlation[:, 1::2]
    pairs = np.minimum.accumulate(even + odd, axis=1).clip(0)
    pairs[:, -1] = 0
    next_even = even[np.arange(len(even)), np.count_nonzero(pairs, axis=1)]
    autocorrelation_time = 2 * pairs.sum(axis=1) - 1 + next_even.clip(0)
    return (
        chain_count * length / np.maximum(autocorrelation_time, 1 / np.log10(chain_count * length))
    )
