"""Score simulated partial counts of real results: python -m benchmarks.simulated_nights DATA SIZES.

SIZES has the leave-one-out hyperparameters that `benchmarks.learn DATA --without SIZES` writes.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
from cyclopts import Parameter, run

from forecast.config.live_settings import LiveSettings
from forecast.domain import Ballot, ContestCall, VoteCounts, normalize_shares
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.evaluation.scoring.backtest import to_vote_array
from forecast.live_pipeline import LiveBaseline, build_live_baseline, compute_live_forecast
from forecast.models.live.count_errors import compute_group_basis
from forecast.models.static_inputs import load_static_inputs
from forecast.review.contest_calls import update_calls
from forecast.storage import Workspace

ELECTIONS = ("ca1993", "ca2011", "ca2015", "ca2021", "on2022", "gb2015", "gb2024")
BIAS_SDS = {"small": 0.03, "American": 0.13}
CHECKPOINTS = (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
"""Fractions of the night. An area starts at a uniform time, and its count takes `COUNT_DURATION`."""
COUNT_DURATION = 0.6
COUNTED_PERCENT_BINS = (0, 10, 25, 50, 75, 100)
MIN_SCORED_PERCENT = 5


def load_election(election: PastElection) -> tuple[LiveBaseline, np.ndarray]:
    """Return the baseline of an election with one ballot, and its votes (areas, candidates)."""
    config = election.load_config()
    assert config.polling_day
    with TemporaryDirectory() as path, (workspace := Workspace(path)).lock_for_run():
        static_inputs = load_static_inputs(config, workspace)
        snapshot = load_past_snapshot(static_inputs, workspace, config.polling_day - timedelta(1))
    inputs = election.build_evaluation_inputs(config.tables)
    (result,) = inputs.read_results(config, snapshot.election.areas.codes)
    votes = np.nan_to_num(to_vote_array(result, list(config.parties)))
    return build_live_baseline(snapshot, None, snapshot.settings), votes


def sample_biases(ballot: Ballot, bias_sd: float, rng: np.random.Generator) -> np.ndarray:
    """Return the log ratios (areas, candidates) of the first counted votes to the final ones.

    Their variance is in equal parts common, by group and by area. The last has Student's t tails.
    """
    factors = np.column_stack([np.ones(len(ballot)), compute_group_basis(ballot.areas)])
    shared = factors @ rng.standard_normal((factors.shape[1], len(ballot.candidates)))
    own = rng.standard_t(5, shared.shape) * np.sqrt(3 / 5)
    return bias_sd * np.sqrt(8 / 3) * (shared + own)


def simulate_counts(
    baseline: LiveBaseline, votes: np.ndarray, bias_sd: float, rng: np.random.Generator
) -> Iterator[VoteCounts]:
    """Yield the counts at `CHECKPOINTS`. No candidate's count exceeds its final `votes`."""
    biases = sample_biases(baseline.election.races[0].main_ballot, bias_sd, rng)
    start_times = rng.uniform(0, 1 - COUNT_DURATION, (len(votes), 1))
    for checkpoint in CHECKPOINTS:
        progress = ((checkpoint - start_times) / COUNT_DURATION).clip(0, 1)
        odds = progress * np.exp(biases)
        counts = VoteCounts.create_empty(baseline.election, datetime.now(UTC))
        (count,) = counts.ballots.values()
        count.votes[:] = np.round(votes * odds / (odds + 1 - progress))
        count.counted[:] = (count.votes.sum(axis=1) / votes.sum(axis=1).clip(1)).round(2)
        count.is_complete[:] = (progress[:, 0] == 1) & votes.any(axis=1)
        yield counts


def score_simulated_night(
    baseline: LiveBaseline, votes: np.ndarray, bias_sd: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the estimated shares in partly counted areas, and every projection that was made."""
    election = baseline.election
    final_shares = pd.DataFrame(
        100 * normalize_shares(votes), election.areas.codes, list(election.parties)
    )
    actual = final_shares.rename_axis(index="area", columns="party").stack().rename("actual")
    calls, projected, estimates = dict[str, ContestCall](), set(), []
    for counts in simulate_counts(baseline, votes, bias_sd, rng):
        forecast = compute_live_forecast(baseline, counts)
        calls = update_calls(forecast, calls, {}, LiveSettings())
        projected |= {
            (code, each.party) for code, each in calls.items() if each.status == "projected"
        }
        progress = forecast.tables["count_progress"].query("votes > 0 and not complete")
        shares = forecast.areas[["area", "party", "share", "low", "high"]]
        estimates.append(shares.merge(progress[["area", "counted"]]).merge(actual.reset_index()))
    return pd.concat(estimates), pd.DataFrame(sorted(projected), columns=["area", "party"])


def print_scores(estimates: pd.DataFrame, projections: pd.DataFrame) -> None:
    rows = estimates[estimates["actual"] >= MIN_SCORED_PERCENT].reset_index()
    rows["coverage"] = 100 * rows["actual"].between(rows["low"], rows["high"])
    rows["absolute error"] = (rows["share"] - rows["actual"]).abs()
    rows["counted"] = pd.cut(rows["counted"], COUNTED_PERCENT_BINS)
    for measure in ("coverage", "absolute error"):
        print(f"Mean {measure}:\n{rows.pivot_table(measure, 'bias', 'counted').round(1)}")
    print(projections.groupby("bias")["wrong"].agg(projections="size", wrong="sum"))
    print(projections[projections["wrong"]].to_string(index=False))


def main(
    data: Path,
    sizes: Path,
    /,
    *,
    elections: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = ELECTIONS,
    seed: int = 0,
) -> None:
    """Print the coverage of 95% ranges by percentage counted, and the wrong projections.

    Args:
        data: The directory with seats/.
        sizes: The directory with NAME.toml for each election.
        elections: The elections to score.
        seed: The seed of the simulated counts.
    """
    estimates, projections = [], []
    for name in elections:
        election = PastElection(name, data / "seats" / name, sizes / f"{name}.toml")
        baseline, votes = load_election(election)
        winners = pd.read_csv(election.results.with_name("winners.csv"), dtype=str)
        rng = np.random.default_rng([seed, *name.encode()])
        for label, bias_sd in BIAS_SDS.items():
            night_estimates, night_projections = score_simulated_night(
                baseline, votes, bias_sd, rng
            )
            estimates.append(night_estimates.assign(bias=label))
            actual_winners = night_projections["area"].map(winners.set_index("area")["party"])
            is_wrong = night_projections["party"] != actual_winners
            projections.append(night_projections.assign(bias=label, election=name, wrong=is_wrong))
    print_scores(pd.concat(estimates), pd.concat(projections))


if __name__ == "__main__":
    run(main)
