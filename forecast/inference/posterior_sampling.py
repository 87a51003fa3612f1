"""Sample a regression's posterior, and reject draws that fail the convergence checks."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal

import numpy as np

from forecast.config import SamplerSettings
from forecast.domain import FitReport
from forecast.errors import FitError
from forecast.inference.deadline import FitDeadline
from forecast.inference.diagnostics import ConvergenceDiagnostics, compute_diagnostics
from forecast.inference.hmc import ChainDraws, NutsSampler
from forecast.inference.newton import fit_laplace_approximation
from forecast.inference.pilot_runs import PilotTuner
from forecast.inference.regression import Likelihood, Regression
from forecast.runtime import record_duration, show_progress

logger = logging.getLogger(__name__)

LAPLACE_DRAW_COUNT, MIN_DRAWS_PER_ROUND = 400, 10
HMC_ATTEMPT_COUNT = 2
NUTS_TARGET_ACCEPTANCE_RATES = (0.9, 0.99, 0.999)
"""Stan's `adapt delta`. The next, with smaller steps, is tried while transitions diverge."""
MIN_RELATIVE_ESS = 0.12
"""The effective sample size per draw below which restarting is faster than continuing."""

type Poststratify = Callable[[np.ndarray], np.ndarray]
"""Maps coefficients (draws, coefficients) to votes (draws, areas, outcomes)."""


@dataclass(frozen=True)
class PosteriorDraws:
    coefficients: np.ndarray
    """Shape (draws, coefficients). Rounded to float32 before any use, so saving is lossless."""
    area_votes: np.ndarray
    """Shape (draws, areas, outcomes)."""
    report: FitReport


def approximate_posterior(
    regression: Regression,
    poststratify: Poststratify,
    rng: np.random.Generator,
    timings: dict[str, float],
    deadline: FitDeadline,
) -> PosteriorDraws:
    """Draw from the Laplace approximation with the scales fixed. Adds seconds to `timings`."""
    with record_duration("newton", timings), show_progress("Finding the mode"):
        approximation = fit_laplace_approximation(Likelihood(regression), deadline)
    if not approximation.converged:
        raise FitError("Newton's method did not converge. Run without --quick, or use fewer terms.")
    with record_duration("poststratify", timings):
        coefficients = approximation.sample_coefficients(LAPLACE_DRAW_COUNT, rng).astype(np.float32)
        votes = poststratify(coefficients)
    report = FitReport(
        method="gaussian",
        draws=len(coefficients),
        scales=_label_scales(regression, approximation.scales),
        terms=regression.terms,
        coefficients=regression.coefficients.size,
    )
    return PosteriorDraws(coefficients, votes, report)


def sample_posterior(
    regression: Regression,
    poststratify: Poststratify,
    settings: SamplerSettings,
    rng: np.random.Generator,
    timings: dict[str, float],
    deadline: FitDeadline,
) -> PosteriorDraws:
    """Sample until the convergence checks pass. Adds seconds to `timings`.

    It tries static HMC whitened at the mode, then static HMC whitened on its own draws, then NUTS.
    It raises `FitError` if all fail or `deadline` expires.
    """
    pilot = PilotTuner(regression, settings, rng, timings, deadline)
    chains, loop = pilot.chains, _ConvergenceLoop(regression, poststratify, settings, timings)
    for attempt in range(HMC_ATTEMPT_COUNT):
        result = loop.sample_until_converged(
            pilot.tune_chains(), lambda count: chains.sample_draws(0, count, deadline)
        )
        if not result.failures:
            return result.build_posterior(regression, "hmc", chains.leapfrog_steps)
        if attempt + 1 < HMC_ATTEMPT_COUNT:
            chains.adapt_step_size(result.draws)
            pilot.recenter_chains(result.draws)
    logger.info("Falling back to NUTS, which can take minutes: %s.", result.failures[0])
    for target_acceptance_rate in NUTS_TARGET_ACCEPTANCE_RATES:
        sample_more = partial(
            NutsSampler(chains, target_acceptance_rate).sample_draws, deadline=deadline
        )
        with record_duration("sample", timings):
            first = sample_more(MIN_DRAWS_PER_ROUND)
        result = loop.sample_until_converged(first, sample_more, min_relative_ess=0)
        if not result.failures:
            return result.build_posterior(regression, "nuts", None)
        if not result.diagnostics.has_diverged:
            break
    raise FitError(
        f"The fit failed its convergence checks after {result.round_count} rounds of sampling: "
        f"{'; '.join(result.failures)}. Raise sampler.draws or sampler.rounds, or use fewer terms."
    )


@dataclass(frozen=True)
class _SamplingResult:
    """One sampler's draws and diagnostics after its last round."""

    draws: ChainDraws
    votes: np.ndarray
    """Shape (chains, draws, areas, outcomes)."""
    round_count: int
    diagnostics: ConvergenceDiagnostics
    failures: list[str]

    def build_posterior(
        self, regression: Regression, method: Literal["hmc", "nuts"], leapfrog_steps: int | None
    ) -> PosteriorDraws:
        report = FitReport(
            method=method,
            rounds=self.round_count,
            steps=leapfrog_steps,
            **asdict(self.diagnostics),
            scales=_label_scales(regression, np.exp(self.draws.log_scales).mean(axis=(0, 1))),
            terms=regression.terms,
            coefficients=regression.coefficients.size,
        )
        return PosteriorDraws(
            np.concatenate(self.draws.coefficients), np.concatenate(self.votes), report
        )


@dataclass(frozen=True)
class _ConvergenceLoop:
    regression: Regression
    poststratify: Poststratify
    settings: SamplerSettings
    timings: dict[str, float]

    def sample_until_converged(
        self,
        draws: ChainDraws,
        sample_more: Callable[[int], ChainDraws],
        min_relative_ess: float = MIN_RELATIVE_ESS,
    ) -> _SamplingResult:
        """Extend `draws` with `sample_more(draw_count)` for up to `settings.rounds` rounds.

        It stops early if transitions diverge, or if the effective sample size per draw is under
        `min_relative_ess`.
        """
        settings, votes = self.settings, self._poststratify_draws(draws)
        draw_count = max(MIN_DRAWS_PER_ROUND, settings.draws - votes.shape[1])
        for round_count in range(1, settings.rounds + 1):
            with record_duration("sample", self.timings):
                new_draws = sample_more(draw_count)
            draws = draws.append_draws(new_draws)
            votes = np.hstack([votes, self._poststratify_draws(new_draws)])
            with record_duration("diagnose", self.timings):
                shares = _compute_contested_shares(votes, self.regression.standing)
                diagnostics = compute_diagnostics(shares, draws.log_scales, draws.divergence_count)
            failures = diagnostics.find_failures(settings.effective_draws)
            if (
                not failures
                or diagnostics.has_diverged
                or diagnostics.min_effective_sample_size < min_relative_ess * diagnostics.draws
            ):
                break
            draw_count = _plan_draw_count(diagnostics, settings, round_count)
        return _SamplingResult(draws, votes, round_count, diagnostics, failures)

    def _poststratify_draws(self, draws: ChainDraws) -> np.ndarray:
        with record_duration("poststratify", self.timings):
            return np.stack([self.poststratify(chain) for chain in draws.coefficients])


def _compute_contested_shares(votes: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Return the shares that are not fixed at 0 or 1, flattened over areas and outcomes."""
    contested = standing & (standing.sum(axis=1, keepdims=True) > 1)
    area, _ = np.nonzero(contested)
    return votes[..., contested] / votes.sum(axis=-1)[..., area]


def _plan_draw_count(
    diagnostics: ConvergenceDiagnostics, settings: SamplerSettings, round_count: int
) -> int:
    """Return the next round's draws per chain: the projected shortfall, with a growing minimum."""
    shortfall = 1.06 * settings.effective_draws / max(1, diagnostics.min_effective_sample_size) - 1
    min_growth = min(1, 0.08 * 2 ** (round_count - 1))
    current_count = diagnostics.draws // settings.chains
    return max(MIN_DRAWS_PER_ROUND, int(current_count * np.clip(shortfall, min_growth, 2)))


def _label_scales(regression: Regression, scales: np.ndarray) -> dict[str, float]:
    return dict(zip(regression.coefficients.scale_names, scales.round(4).tolist(), strict=True))
