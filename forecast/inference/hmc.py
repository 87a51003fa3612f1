"""Hamiltonian Monte Carlo (HMC) in whitened coordinates: static trajectories, and NUTS as a fallback."""

from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np

from forecast.inference.cmdstan import SamplerOptions, StanValues, configure_static_hmc, run_chains
from forecast.inference.deadline import FitDeadline
from forecast.inference.toolchain import ensure_compiled
from forecast.runtime import get_bundled_directory

PARAMETER_SIZE_KEYS = {"white_dense": "dense", "white_sparse": "sparse", "white_scale": "scales"}
"""For each Stan parameter, the key of the data block that holds its length."""
TRAJECTORY_ANGLES = (1.7, 1.9, 1.6, 2.0)
"""Phase-space rotation of a trajectory in radians, cycled over the rounds.

For a standard normal, pi / 2 gives independent draws, in the tails too; the excess compensates for
rejections. The angle varies to avoid resonance with a direction of smaller posterior variance.
"""
MIN_LEAPFROG_STEPS, MAX_LEAPFROG_STEPS = 4, 60
TARGET_REJECTION_RATE = 0.065
"""The fraction of rejected trajectories that step size adaptation aims for."""
WARMUP_ITERATIONS = 200


@dataclass(frozen=True)
class ChainDraws:
    """Consecutive draws of every chain."""

    coefficients: np.ndarray
    """Shape (chains, draws, coefficients), float32."""
    log_scales: np.ndarray
    """Shape (chains, draws, scales)."""
    acceptance_rate: float
    divergence_count: int

    @classmethod
    def from_stan_output(
        cls, values: dict[str, np.ndarray], data: StanValues, diverged: np.ndarray
    ) -> Self:
        """Convert Stan's variables. `diverged` is a mask of shape (chains, draws, 1)."""
        return cls(
            values["beta"].astype(np.float32),
            values["log_ratio"][..., :-1] + data["log_scale_estimate"],
            float(values["accept_stat__"].mean()),
            int(diverged.sum()),
        )

    def append_draws(self, later: ChainDraws) -> ChainDraws:
        """Return these draws followed by `later`, chain by chain."""
        lengths = [draws.coefficients.shape[1] for draws in (self, later)]
        return ChainDraws(
            np.hstack([self.coefficients, later.coefficients]),
            np.hstack([self.log_scales, later.log_scales]),
            float(np.average([self.acceptance_rate, later.acceptance_rate], weights=lengths)),
            self.divergence_count + later.divergence_count,
        )


class HmcChains:
    """Chains that keep their positions between rounds of sampling.

    The whitened posterior is close to a standard normal, so the initial step size comes from the
    optimal-scaling result for that distribution: it is proportional to dimension ** -0.25.
    """

    def __init__(self, data: StanValues, chain_count: int, rng: np.random.Generator) -> None:
        self._program = ensure_compiled(get_bundled_directory("stan") / "categorical.stan")
        self.data, self._rng, self._trajectory_angles = data, rng, cycle(TRAJECTORY_ANGLES)
        self.positions = [self._draw_initial_position() for _ in range(chain_count)]
        self.step_angle = 2.33 * data["coefficients"] ** -0.25
        """Rotation per leapfrog step, in radians. It is adapted, and the step count follows from it."""
        self.leapfrog_steps: int | None = None

    def sample_draws(self, warmup_count: int, draw_count: int, deadline: FitDeadline) -> ChainDraws:
        """Run one round of `draw_count` draws per chain, after `warmup_count` discarded ones."""
        trajectory_angle = next(self._trajectory_angles)
        step_count = round(trajectory_angle / self.step_angle)
        self.leapfrog_steps = int(np.clip(step_count, MIN_LEAPFROG_STEPS, MAX_LEAPFROG_STEPS))
        self.step_angle = trajectory_angle / self.leapfrog_steps
        # With this gradient multiplier and a step size of sin(step_angle), a leapfrog step rotates
        # a standard normal's phase space by exactly step_angle.
        multiplier = np.cos(self.step_angle / 2) ** -2
        sampler = configure_static_hmc(np.sin(self.step_angle), self.leapfrog_steps)
        values, _ = self.advance_chains(
            [sampler] * len(self.positions), multiplier, warmup_count, draw_count, deadline
        )
        # A transition is divergent if its energy error gives an acceptance probability of zero.
        return ChainDraws.from_stan_output(values, self.data, diverged=values["accept_stat__"] == 0)

    def adapt_step_size(self, draws: ChainDraws) -> None:
        """Rescale the step towards `TARGET_REJECTION_RATE`. A divergence at least halves it.

        The rejection rate is taken to be proportional to the square of the step size.
        """
        step_reduction = np.sqrt((1 - draws.acceptance_rate) / TARGET_REJECTION_RATE)
        self.step_angle /= np.clip(step_reduction, 2 if draws.divergence_count else 0.5, 3)

    def restart_chains(self, data: StanValues) -> None:
        """Switch to the whitening in `data`, and draw new initial positions."""
        self.data = data
        self.positions = [self._draw_initial_position() for _ in self.positions]

    def advance_chains(
        self,
        samplers: list[SamplerOptions],
        gradient_multiplier: float,
        warmup_count: int,
        draw_count: int,
        deadline: FitDeadline,
    ) -> tuple[dict[str, np.ndarray], list[StanValues]]:
        """Call `run_chains` from the current positions, and move each chain to its last draw."""
        data = self.data | {"gradient_multiplier": gradient_multiplier}
        seed = int(self._rng.integers(2**31))
        values, adaptations = run_chains(
            self._program, data, self.positions, samplers, warmup_count, draw_count, seed, deadline
        )
        self.positions = [
            {name: values[name][chain, -1] for name in PARAMETER_SIZE_KEYS if name in values}
            for chain in range(len(self.positions))
        ]
        return values, adaptations

    def _draw_initial_position(self) -> StanValues:
        """Scales start at their medians, as a chain that starts in a scale's tail may never move."""
        position = {
            name: self._rng.standard_normal(self.data[key])
            for name, key in PARAMETER_SIZE_KEYS.items()
        }
        return position | {"white_scale": np.zeros(self.data["scales"])}


class NutsSampler:
    """Continues from the coordinates and positions of `chains`. Only its first round adapts."""

    def __init__(self, chains: HmcChains, target_acceptance_rate: float) -> None:
        self._chains, self._target_acceptance_rate = chains, target_acceptance_rate
        self._adaptations: list[StanValues] = []

    def sample_draws(self, draw_count: int, deadline: FitDeadline) -> ChainDraws:
        """Run one round of `draw_count` draws per chain."""
        chains = self._chains
        if self._adaptations:
            warmup_count, samplers = 0, list(map(_resume_sampler, self._adaptations))
        else:
            adaptive = SamplerOptions(f"adapt delta={self._target_acceptance_rate} save_metric=1")
            warmup_count, samplers = WARMUP_ITERATIONS, [adaptive] * len(chains.positions)
        values, adaptations = chains.advance_chains(samplers, 1, warmup_count, draw_count, deadline)
        self._adaptations = self._adaptations or adaptations
        return ChainDraws.from_stan_output(values, chains.data, diverged=values["divergent__"])


def _resume_sampler(adaptation: StanValues) -> SamplerOptions:
    """Configure NUTS with the step size and metric from one chain's earlier adaptation."""
    return SamplerOptions(
        f"adapt engaged=0 algorithm=hmc stepsize={adaptation['stepsize']}", adaptation["inv_metric"]
    )
