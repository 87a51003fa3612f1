"""Compare post-stratification and raking with other implementations of the same computations."""

import duckdb
import numpy as np
import pandas as pd
from ipfn.ipfn import ipfn
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from benchmarks.timing import time_call
from forecast.domain import Frame
from forecast.models.survey.sample import SurveySample
from forecast.models.survey.vote_model import list_vote_terms
from forecast.population.mrp.design import Design
from forecast.population.mrp.poststratification import Poststratifier
from forecast.population.mrp.variables import ModelVariables
from forecast.population.raking import CONVERGENCE_TOLERANCE, RakingMargin, rake_frame

type Row = tuple[str, float, float]
"""A label, our seconds and the peer's seconds."""

QUERY_TEMPLATE = """
WITH odds AS (
    SELECT area, weight, {products} FROM cells JOIN profiles USING (profile) JOIN strata USING (stratum)
) SELECT area, {sums} FROM (SELECT *, weight / ({total}) AS scale FROM odds) GROUP BY area ORDER BY area
"""


def time_poststratification(sample: SurveySample, seed: int) -> list[Row]:
    """Return seconds per draw. DuckDB is given both tables of odds precomputed, and uses every core."""
    frame, survey = sample.population.electorate.voters, sample.window.survey
    design = Design(
        list_vote_terms(sample.population.config, survey, sample.ballot),
        ModelVariables(survey, frame, sample.ballot),
    )
    draws = np.random.default_rng(seed).normal(0, 0.1, (160, design.coefficients.size))
    poststratifier = Poststratifier(design, frame)
    with threadpool_limits(1):  # as in a fit
        our_seconds, votes = time_call(lambda: poststratifier.compute_area_votes(draws))

    def sum_by_cell() -> np.ndarray:
        log_odds = np.where(
            design.standing[frame.area], poststratifier.compute_cell_log_odds(draws[0]), -np.inf
        )
        return np.column_stack(
            [np.bincount(frame.area, frame.weight * p) for p in softmax(log_odds, axis=1).T]
        )

    profile_odds, stratum_odds = (odds[0] for odds in poststratifier.compute_odds(draws[:1]))
    cells = {
        "area": frame.area,
        "profile": frame.profile,
        "stratum": poststratifier.stratum_index,
        "weight": frame.weight,
    }
    tables = {
        "cells": pd.DataFrame(cells),
        "profiles": pd.DataFrame(profile_odds).add_prefix("p").reset_index(names="profile"),
        "strata": pd.DataFrame(stratum_odds).add_prefix("s").reset_index(names="stratum"),
    }
    connection, parties = duckdb.connect(), range(design.outcome_count)
    for name, table in tables.items():
        connection.from_df(table).create(name)
    query = QUERY_TEMPLATE.format(
        products=", ".join(f"p{k} * s{k} AS o{k}" for k in parties),
        total=" + ".join(f"o{k}" for k in parties),
        sums=", ".join(f"sum(o{k} * scale)" for k in parties),
    )
    rows = []
    for name, compute_votes in (
        ("cell by cell", sum_by_cell),
        ("DuckDB join", lambda: connection.sql(query).df().to_numpy()[:, 1:]),
    ):
        runs = [time_call(compute_votes) for _ in range(5)]
        np.testing.assert_allclose(runs[0][1], votes[0], rtol=1e-3)
        peer_seconds = float(np.median([seconds for seconds, _ in runs]))
        rows.append((f"post-stratify: {name}", our_seconds / len(draws), peer_seconds))
    return rows


def build_raking_problem(
    area_count: int, shape: tuple[int, ...], seed: int
) -> tuple[np.ndarray, list[np.ndarray], Frame, list[RakingMargin]]:
    """Return a seed table (areas, *shape) and its one-way targets, as arrays and as library types."""
    rng, names = np.random.default_rng(seed), list("abcdef"[: len(shape)])
    seed_table, true_table = rng.gamma(2, 50, (2, area_count, *shape))
    axes = range(1, len(shape) + 1)
    targets = [true_table.sum(axis=tuple(a for a in axes if a != axis)) for axis in axes]
    profiles = pd.DataFrame(np.ndindex(shape), columns=names).astype("category")
    area, profile = np.divmod(np.arange(seed_table.size), len(profiles))
    margins = [
        RakingMargin(
            name,
            pd.Categorical(range(area_count)),
            pd.DataFrame({name: range(level_count), "class": range(level_count)}),
            list(map(str, range(level_count))),
            target,
            False,
        )
        for name, level_count, target in zip(names, shape, targets, strict=True)
    ]
    return seed_table, targets, Frame(profiles, area, profile, seed_table.ravel()), margins


def rake_with_ipfn(seed_table: np.ndarray, targets: list[np.ndarray]) -> np.ndarray:
    """Rake each area separately, to the same tolerance as `rake_frame`."""
    axes = [[axis] for axis in range(len(targets))]
    problems = (
        ipfn(
            table.copy(),
            [target[area] for target in targets],
            axes,
            convergence_rate=CONVERGENCE_TOLERANCE,
            rate_tolerance=0,
        )
        for area, table in enumerate(seed_table)
    )
    return np.stack([problem.iteration() for problem in problems])


def time_raking(seed: int) -> list[Row]:
    seed_table, targets, frame, margins = build_raking_problem(632, (8, 2, 6, 2), seed)
    our_seconds, raked = time_call(lambda: rake_frame(frame, margins))
    peer_seconds, expected = time_call(lambda: rake_with_ipfn(seed_table, targets))
    np.testing.assert_allclose(raked.weight, expected.ravel(), rtol=1e-3)
    return [("rake: ipfn, area by area", our_seconds, peer_seconds)]
