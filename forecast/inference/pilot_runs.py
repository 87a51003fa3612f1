"""Short pilot runs that tune the whitening and the step size."""

import numpy as np

from forecast.config import SamplerSettings
from forecast.inference.deadline import FitDeadline
from forecast.inference.hmc import ChainDraws, HmcChains
from forecast.inference.newton import fit_laplace_approximation, recenter_approximation
from forecast.inference.regression import Likelihood, Regression
from forecast.inference.stan_data import build_stan_data
from forecast.runtime import record_duration, show_progress

PILOT_DRAW_COUNT, MAX_PILOT_RUNS = 30, 4
MIN_USABLE_ACCEPTANCE_RATE, MIN_TUNED_ACCEPTANCE_RATE = 0.5, 0.85
"""Below the first rate, draws are too poor to recenter on. At the second, tuning may stop."""
MAX_SCALE_Z_SCORE = 3
"""The largest distance of a log scale's mean from the approximation's median, in its sd."""


class PilotTuner:
    """Fits the Laplace approximation, and creates and tunes the chains that are whitened by it."""

    def __init__(
        self,
        regression: Regression,
        settings: SamplerSettings,
        rng: np.random.Generator,
        timings: dict[str, float],
        deadline: FitDeadline,
    ) -> None:
        self._settings, self._timings, self._deadline = settings, timings, deadline
        with record_duration("newton", timings), show_progress("Finding the mode"):
            self._likelihood = Likelihood(regression)
            data = build_stan_data(
                self._likelihood, fit_laplace_approximation(self._likelihood, deadline)
            )
        self.chains = HmcChains(data, settings.chains, rng)

    def tune_chains(self) -> ChainDraws:
        """Adapt the step size, recenter at most once, and return the last pilot run's draws."""
        is_recentered = False
        for _ in range(MAX_PILOT_RUNS):
            draws = self._run_pilot()
            is_tuned = (
                draws.acceptance_rate >= MIN_TUNED_ACCEPTANCE_RATE and not draws.divergence_count
            )
            self.chains.adapt_step_size(draws)
            if is_tuned and (
                is_recentered or self._compute_max_scale_z_score(draws) < MAX_SCALE_Z_SCORE
            ):
                return draws
            if not is_recentered and draws.acceptance_rate > MIN_USABLE_ACCEPTANCE_RATE:
                self.recenter_chains(draws)
                is_recentered = True
        return self._run_pilot()

    def recenter_chains(self, draws: ChainDraws) -> None:
        """Rebuild the whitening from `draws`, and restart the chains in it."""
        with record_duration("newton", self._timings), show_progress("Recentering"):
            pooled = np.concatenate(draws.coefficients), np.concatenate(draws.log_scales)
            self.chains.restart_chains(
                build_stan_data(self._likelihood, recenter_approximation(self._likelihood, *pooled))
            )

    def _run_pilot(self) -> ChainDraws:
        with record_duration("sample", self._timings):
            return self.chains.sample_draws(
                self._settings.warmup, min(PILOT_DRAW_COUNT, self._settings.draws), self._deadline
            )

    def _compute_max_scale_z_score(self, draws: ChainDraws) -> float:
        data = self.chains.data
        center = data["log_scale_estimate"] + data["scale_median"]
        return float(
            np.abs((draws.log_scales.mean(axis=(0, 1)) - center) / data["scale_slope"]).max(
                initial=0
            )
        )
