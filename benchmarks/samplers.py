"""Compare the fit with NumPyro and nutpie, by the time to reach a target effective sample size.

The target applies to both the bulk and the tail ESS of 99% of area shares. The peers run in
peer_sampler.py, which has its own environment.
"""

import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from benchmarks.timing import time_call
from forecast.domain import normalize_shares
from forecast.inference.diagnostics import TAIL_PROBABILITIES
from forecast.inference.regression import FIXED_SCALE, LOG_SCALE_PRIOR_MEAN, LOG_SCALE_PRIOR_SD
from forecast.inference.toolchain import ensure_compiled
from forecast.models.survey.sample import SurveySample
from forecast.models.survey.vote_model import list_vote_terms
from forecast.population.mrp.design import Design
from forecast.population.mrp.fitting import MrpFit, fit_mrp
from forecast.population.mrp.poststratification import Poststratifier
from forecast.population.mrp.variables import ModelVariables
from forecast.runtime import get_bundled_directory, group_rows

TARGET_ESS, CHAIN_COUNT = 400, 2
PEERS = ("numpyro", "nutpie")
PEER_SCRIPT = Path(__file__).with_name("peer_sampler.py")


def build_model_arrays(design: Design, variables: ModelVariables) -> dict[str, Any]:
    """Express the vote model as the arrays that `peer_sampler.build_model` reads.

    Terms on the same variables form a group, whose effects are summed by cell and then gathered
    once. For group g, `cell_indices[g]` is each respondent's cell, and `rows_g`, `columns_g` and
    `values_g` are a sparse matrix from the coefficients to the flattened (cells, outcomes) effects.
    """
    survey, priors = variables.survey, design.coefficients
    keys = {name: survey.keys[name].to_numpy() for name in survey.keys}
    groups, first_column = {}, 0
    for term in design.terms:
        cell_indices, examples = group_rows([keys[key] for key in sorted(term.keys)], len(survey))
        cell_keys = {key: keys[key][examples] for key in term.keys}
        matrix = term.build_matrix(cell_keys, len(examples), design.standing).tocoo()
        _, entries = groups.setdefault(frozenset(term.keys), (cell_indices, []))
        entries.append((matrix.row, matrix.col + first_column, matrix.data))
        first_column += len(term.active_indices)
    outcomes = np.eye(design.outcome_count)[survey.outcome]
    arrays = {
        "log_scale_prior": [LOG_SCALE_PRIOR_MEAN, LOG_SCALE_PRIOR_SD],
        "scale_count": len(priors.scale_names),
        "scale_index": priors.scale_index,
        "has_fixed_sd": priors.scale_index == FIXED_SCALE,
        "fixed_sd": priors.fixed_sd,
        "offsets": np.where(design.standing[keys["area"]], 0, -1e4).astype(np.float32),
        "weighted_outcomes": (outcomes * survey.likelihood_weights[:, None]).astype(np.float32),
        "cell_indices": [cell_indices for cell_indices, _ in groups.values()],
    }
    for group, (_, entries) in enumerate(groups.values()):
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        arrays |= {f"rows_{group}": rows, f"columns_{group}": columns, f"values_{group}": values}
    return arrays


def run_peer(peer: str, model: dict[str, Any], warmup: int | None, draws: int) -> dict[str, Any]:
    """Sample `model` in the script's environment, and return the fields of its `PeerRun`."""
    with TemporaryDirectory(prefix="forecast-benchmark-") as directory:
        model_file, output_file = Path(directory, "model.npz"), Path(directory, "output.npz")
        np.savez(model_file, **model)
        command = [sys.executable, "-m", "uv", "run", "--script", PEER_SCRIPT]
        options = [f"--chains={CHAIN_COUNT}", f"--draws={draws}"]
        if warmup:
            options.append(f"--warmup={warmup}")
        subprocess.run([*command, peer, model_file, output_file, *options], check=True)
        with np.load(output_file) as output:
            return {name: array if array.ndim else array.item() for name, array in output.items()}


def compare_samplers(
    sample: SurveySample, peers: Sequence[str], warmup: int | None, draws: int
) -> pd.DataFrame:
    """Return one row for our fit and one for each of `peers`.

    Our time runs from the survey to a fit that has passed its convergence checks. A peer's time
    covers only its sampler, with the sampling phase scaled to reach `TARGET_ESS`.
    """
    config, survey, ballot = sample.population.config, sample.window.survey, sample.ballot
    variables = ModelVariables(survey, sample.population.electorate.voters, ballot)
    terms, standing = list_vote_terms(config, survey, ballot), ballot.standing
    overrides = {"chains": CHAIN_COUNT, "effective_draws": TARGET_ESS}
    settings = config.sampler.model_copy(update=overrides)
    ensure_compiled(get_bundled_directory("stan") / "categorical.stan")
    design, seeds = Design(terms, variables), count(1)
    model = build_model_arrays(design, variables)

    def time_our_fits() -> list[tuple[float, MrpFit]]:
        fit = partial(fit_mrp, terms, variables, settings)
        return [time_call(partial(fit, next(seeds))) for _ in range(2)]

    def to_share_chains(votes: np.ndarray) -> np.ndarray:
        """Map (draws, areas, parties) to (chains, draws per chain, standing candidates)."""
        return normalize_shares(votes)[:, standing].reshape(CHAIN_COUNT, -1, standing.sum())

    # Our fits run before, between and after the peers', because a shared machine's speed drifts.
    fits, runs = time_our_fits(), {}
    for name in peers:
        run = runs[name] = run_peer(name, model, warmup, draws)
        print(
            f"{name}: {run['warmup_seconds']:.0f} s to warm up, "
            f"{run['sampling_seconds']:.0f} s to sample"
        )
        fits += time_our_fits()
    print("Our seconds, by seed:", *(f"{seconds:.1f}" for seconds, _ in fits))
    our_seconds = float(np.median([seconds for seconds, _ in fits]))
    _, median_fit = sorted(fits, key=lambda each: each[0])[len(fits) // 2]
    our_shares = to_share_chains(median_fit.area_votes)
    steps = median_fit.report.steps
    rows = {"ours": {"seconds": our_seconds, "steps": steps, **_compute_ess(our_shares)}}
    poststratifier = Poststratifier(design, variables.frame)
    for name, run in runs.items():
        shares = to_share_chains(poststratifier.compute_area_votes(run["coefficients"]))
        ess = _compute_ess(shares)
        scale = TARGET_ESS / min(ess["bulk ESS"], ess["tail ESS"])
        seconds = run["warmup_seconds"] + scale * run["sampling_seconds"]
        rows[name] = {
            "seconds": seconds,
            "steps": run["steps_per_draw"],
            **ess,
            "warm-up seconds": run["warmup_seconds"],
            "sampling seconds": run["sampling_seconds"],
            "divergences": run["divergence_count"],
            "ratio to our seconds": seconds / our_seconds,
            **_compare_posteriors(our_shares, shares),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _compute_ess(shares: np.ndarray) -> dict[str, float]:
    """Return the first percentile over shares of ArviZ's effective sample sizes."""
    by_share = shares.transpose(2, 0, 1)
    tail = array_stats.ess(by_share, method="tail", prob=TAIL_PROBABILITIES)
    return {
        "draws": shares.shape[0] * shares.shape[1],
        "bulk ESS": np.percentile(array_stats.ess(by_share), 1),
        "tail ESS": np.percentile(tail, 1),
    }


def _compare_posteriors(ours: np.ndarray, peer: np.ndarray) -> dict[str, float]:
    """Compare the means and 95% intervals of two arrays with shape (chains, draws, shares)."""
    our_bounds, peer_bounds = (np.quantile(x, [0.025, 0.975], axis=(0, 1)) for x in (ours, peer))
    mean_differences = ours.mean(axis=(0, 1)) - peer.mean(axis=(0, 1))
    return {
        "difference in means, points": 100 * np.abs(mean_differences).mean(),
        "difference in 95% bounds, points": 100 * np.abs(our_bounds - peer_bounds).mean(),
        "our 95% width / peer's": np.median(np.ptp(our_bounds, 0) / np.ptp(peer_bounds, 0)),
    }
