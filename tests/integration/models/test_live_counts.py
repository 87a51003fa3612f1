"""The model of election night with two ballots, and the fit of its hyperparameters."""

import numpy as np
import pandas as pd
import pytest

from forecast.domain import normalize_shares
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.learning.live_counts import INITIAL_LIVE_COUNTS, fit_live_counts
from forecast.evaluation.learning.training_set import load_training_set
from forecast.models.live import apply_counts
from forecast.models.simulation import simulate_votes
from tests.support.live_counts import build_baseline, build_counts
from tests.support.random_elections import generate_election
from tests.support.synthetic_counts import perturb_shares


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return build_baseline(generate_election("mixed", 1), tmp_path_factory.mktemp("mixed"))


@pytest.mark.parametrize("counted_index", [0, 1], ids=["main", "follower"])
def test_count_of_one_ballot_moves_the_other(baseline, counted_index):
    keys = list(baseline.expected_shares)
    shares = baseline.expected_shares[keys[counted_index]]
    party = shares.sum(axis=0).argmax()
    swing = 0.05 * (np.arange(shares.shape[1]) == party)
    final = perturb_shares(shares, swing * (shares > 0))
    counts = build_counts(baseline, dict.fromkeys(keys, 40_000 * final))
    uncounted = counts.ballots[keys[1 - counted_index]]
    uncounted.votes[:], uncounted.counted[:], uncounted.is_complete[:] = 0, 0, False

    posteriors = apply_counts(baseline.posteriors, counts, baseline.settings)
    race_id, ballot_id = keys[1 - counted_index]
    batch = next(simulate_votes(posteriors, 2_000, 5, np.random.default_rng(0)))
    simulated = normalize_shares(batch[race_id][ballot_id]).mean(axis=0)
    expected = posteriors[race_id].ballots[ballot_id].distribution.means
    assert simulated == pytest.approx(expected, abs=0.006)
    change = (expected - baseline.expected_shares[race_id, ballot_id])[:, party].mean()
    assert change == pytest.approx((final - shares)[:, party].mean(), rel=0.4)


def test_fit_recovers_the_errors_of_a_past_night(tmp_path):
    bias_sd, turnout_sd, counted_sd, area_count = 0.05, 0.2, 0.03, 150
    rng, codes = np.random.default_rng(1), [f"A{index}" for index in range(area_count)]
    shares = normalize_shares(rng.uniform(1, 2, (area_count, 2)))
    totals = 1e6 * np.exp(turnout_sd * rng.standard_t(5, area_count) * np.sqrt(3 / 5))

    def tabulate_votes(votes, **columns):
        table = pd.DataFrame(votes.round(), columns=["yes", "no"]).assign(area=codes, **columns)
        return table.melt(["area", *columns], var_name="party", value_name="votes")

    reports = []
    for hour, fraction in enumerate([0.25, 0.55, 0.75]):
        errors = rng.standard_t(5, (area_count, 1)) * np.sqrt(3 / 5) * [1, -1] / np.sqrt(2)
        partial = perturb_shares(shares, bias_sd * (1 - fraction) * errors)
        counted = 100 * fraction * rng.lognormal(0, counted_sd, area_count)
        votes = fraction * totals[:, None] * partial
        reports.append(tabulate_votes(votes, counted=counted, time=f"2031-05-09T0{hour}:00Z"))
    (tmp_path / "truth").mkdir()
    for name, table in {
        "areas": pd.DataFrame({"area": codes}),
        "previous": tabulate_votes(1e6 * shares),
        "feed": pd.concat(reports),
        "truth/results": tabulate_votes(totals[:, None] * shares),
    }.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "election.toml").write_text(
        'name = "Past"\npolling_day = 2031-05-08\nparties = ["yes", "no"]\n'
        'system.kind = "referendum"\n'
        'tables = {areas = "areas.csv", previous = "previous.csv", live_results = "feed.csv"}\n'
    )
    training = load_training_set([PastElection("past", tmp_path)], tmp_path)
    assert training.skipped == []
    fitted = fit_live_counts(training.nights, INITIAL_LIVE_COUNTS)
    expected = {"bias_sd": bias_sd, "turnout_sd": turnout_sd, "counted_sd": counted_sd}
    assert dict(fitted) == pytest.approx(expected, rel=0.2)
