# /// script
# requires-python = "==3.14.*"  # nutpie has no wheel for 3.15
# dependencies = ["jax>=0.12", "numpy>=2.6", "numpyro>=0.22", "nutpie>=0.16.11"]
# ///
"""Fit the vote model with NumPyro or nutpie, in an environment of its own.

    uv run --script benchmarks/peer_sampler.py PEER MODEL.npz OUTPUT.npz

`benchmarks.samplers` writes MODEL.npz, and reads the fields of `PeerRun` from OUTPUT.npz. This
script runs on another version of Python than the project, so it must not import from it.
"""

import argparse
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import nutpie
from jax.flatten_util import ravel_pytree
from numpyro.distributions import LogNormal, Normal
from numpyro.infer import MCMC, NUTS, init_to_median
from numpyro.infer.util import initialize_model
from nutpie.compiled_pyfunc import from_pyfunc

type Model = Callable[[], None]


@dataclass(frozen=True)
class PeerRun:
    coefficients: np.ndarray
    """Shape (draws of all chains, coefficients), one chain after another."""
    warmup_seconds: float
    sampling_seconds: float
    steps_per_draw: float
    divergence_count: int


def build_model(arrays: Mapping[str, np.ndarray]) -> Model:
    """Build the non-centred multinomial logit. `samplers.build_model_arrays` defines `arrays`."""
    prior = LogNormal(*arrays["log_scale_prior"]).expand([int(arrays["scale_count"])])
    outcome_count = arrays["weighted_outcomes"].shape[1]

    def model() -> None:
        scales = numpyro.sample("scales", prior)
        standardized = numpyro.sample("standardized", Normal().expand([len(arrays["fixed_sd"])]))
        sd = jnp.where(arrays["has_fixed_sd"], arrays["fixed_sd"], scales[arrays["scale_index"]])
        coefficients = numpyro.deterministic("coefficients", standardized * sd)
        log_odds = arrays["offsets"]
        for group, cell_indices in enumerate(arrays["cell_indices"]):
            rows, columns, values = (
                arrays[f"{name}_{group}"] for name in ("rows", "columns", "values")
            )
            effects = jnp.zeros((cell_indices.max() + 1) * outcome_count)
            effects = effects.at[rows].add(values * coefficients[columns])
            log_odds = log_odds + effects.reshape(-1, outcome_count)[cell_indices]
        numpyro.factor("votes", (arrays["weighted_outcomes"] * jax.nn.log_softmax(log_odds)).sum())

    return model


def sample_with_numpyro(model: Model, chains: int, warmup: int | None, draws: int) -> PeerRun:
    """Run NUTS with a diagonal mass matrix. `warmup` defaults to 150 iterations."""
    kernel, fields = NUTS(model, init_strategy=init_to_median), ("num_steps", "diverging")
    sampler = MCMC(
        kernel, num_warmup=warmup or 150, num_samples=draws, num_chains=chains, progress_bar=False
    )
    start = time.perf_counter()
    sampler.warmup(jax.random.key(0), extra_fields=fields)
    jax.block_until_ready(sampler.post_warmup_state)
    warmup_end = time.perf_counter()
    sampler.run(sampler.post_warmup_state.rng_key, extra_fields=fields)
    coefficients = np.asarray(sampler.get_samples()["coefficients"], float)
    end = time.perf_counter()
    steps, diverging = (sampler.get_extra_fields()[name] for name in fields)
    return PeerRun(
        coefficients,
        warmup_end - start,
        end - warmup_end,
        float(steps.mean()),
        int(diverging.sum()),
    )


def sample_with_nutpie(model: Model, chains: int, warmup: int | None, draws: int) -> PeerRun:
    """Run NUTS with a low-rank mass matrix, on the log density that JAX compiles from `model`.

    `warmup` defaults to 400 iterations. nutpie does not time its warm-up separately, so the total
    time is divided in proportion to the number of leapfrog steps.
    """
    info = initialize_model(jax.random.key(0), model, init_strategy=init_to_median)
    initial_point, unflatten = ravel_pytree(info.param_info.z)
    log_density = jax.jit(jax.value_and_grad(lambda x: -info.potential_fn(unflatten(x))))
    compute_coefficients = jax.jit(lambda x: info.postprocess_fn(unflatten(x))["coefficients"])
    coefficient_count = len(compute_coefficients(initial_point))

    def evaluate_log_density(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = log_density(x)
        return float(value), np.asarray(gradient, float)

    compiled_model = from_pyfunc(
        len(initial_point),
        lambda: evaluate_log_density,
        lambda *_: lambda x: {"coefficients": np.asarray(compute_coefficients(x), float)},
        [np.dtype(float)],
        [(coefficient_count,)],
        ["coefficients"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(initial_point, 0.1),
    )
    options = {"tune": warmup or 400, "draws": draws, "chains": chains, "seed": 0}
    start = time.perf_counter()
    trace = nutpie.sample(compiled_model, adaptation="low_rank", progress_bar=False, **options)
    seconds = time.perf_counter() - start
    warmup_steps, sampling_steps = (
        float(group["n_steps"].sum()) for group in (trace.warmup_sample_stats, trace.sample_stats)
    )
    seconds_per_step = seconds / (warmup_steps + sampling_steps)
    return PeerRun(
        trace.posterior["coefficients"].to_numpy().reshape(-1, coefficient_count),
        warmup_steps * seconds_per_step,
        sampling_steps * seconds_per_step,
        sampling_steps / (chains * draws),
        int(trace.sample_stats["diverging"].sum()),
    )


SAMPLERS = {"numpyro": sample_with_numpyro, "nutpie": sample_with_nutpie}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=SAMPLERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--chains", type=int, default=2)
    parser.add_argument("--warmup", type=int)
    parser.add_argument("--draws", type=int, default=400)
    arguments = parser.parse_args()
    numpyro.set_host_device_count(arguments.chains)  # must precede JAX's first computation
    model = build_model(dict(np.load(arguments.model)))
    run = SAMPLERS[arguments.peer](model, arguments.chains, arguments.warmup, arguments.draws)
    np.savez(arguments.output, **vars(run))


if __name__ == "__main__":
    main()
