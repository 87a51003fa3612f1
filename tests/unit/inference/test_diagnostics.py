import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from forecast.inference.diagnostics import compute_diagnostics, compute_mixing_statistics


@pytest.mark.parametrize("length", [40, 171, 500])
@pytest.mark.parametrize("correlation", [-0.7, -0.3, 0, 0.6, 0.98])
def test_ess_and_r_hat_match_arviz(correlation, length):
    rng = np.random.default_rng(1)
    draws = np.exp(lfilter([1], [1, -correlation], rng.normal(0, 0.3, (60, 3, length))))
    draws[:20, 0] *= 1.5
    effective, tail, r_hat = compute_mixing_statistics(draws.transpose(1, 2, 0))
    assert r_hat == pytest.approx(array_stats.rhat(draws), rel=5e-3)
    assert effective == pytest.approx(array_stats.ess(draws), rel=5e-3)
    assert tail == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rel=1e-2)


def simulate_autoregression(correlation, quantities):
    return lfilter(
        [1], [1, -correlation], np.random.default_rng(1).normal(size=(2, 500, quantities)), axis=1
    )


def test_constant_chain_fails_the_checks():
    draws, scales = simulate_autoregression(0, 300), simulate_autoregression(0, 5)
    assert not compute_diagnostics(draws, scales, 0).find_failures(400)
    assert not compute_diagnostics(draws, scales[..., :0], 0).find_failures(400)
    draws[0] = draws[0, 0]
    assert len(compute_diagnostics(draws, scales, 0).find_failures(400)) == 4


def test_antithetic_draws_fail_the_tail_check():
    diagnostics = compute_diagnostics(
        simulate_autoregression(-0.9, 300), simulate_autoregression(0, 5), 0
    )
    assert diagnostics.effective_draws_p1 > 1000
    assert "in the tails" in diagnostics.find_failures(400)[0]


def test_slowly_mixing_scale_fails_the_checks():
    failures = compute_diagnostics(
        simulate_autoregression(0, 300), simulate_autoregression(0.97, 5), 0
    ).find_failures(400)
    assert failures and all("one scale" in problem for problem in failures)
