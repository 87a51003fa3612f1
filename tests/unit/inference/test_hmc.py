import time
from pathlib import Path
from threading import Event, Timer

import numpy as np
import psutil
import pytest

from forecast import FitError
from forecast.inference.deadline import FitDeadline
from forecast.inference.hmc import ChainDraws, HmcChains, NutsSampler
from forecast.runtime import cancellation_event

STAN_DIMENSIONS = {"dense": 2, "sparse": 1, "scales": 1, "coefficients": 3}


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setattr("forecast.inference.hmc.ensure_compiled", lambda _: tmp_path / "program")
    return tmp_path / "program"


@pytest.mark.parametrize(
    ("acceptance", "divergences", "steps"),
    [(0.935, 0, 10), (0.74, 0, 20), (0.01, 0, 30), (1, 0, 5), (0.99, 1, 20)],
)
def test_step_size_adapts_to_the_rejection_rate(program, acceptance, divergences, steps):
    chains = HmcChains(STAN_DIMENSIONS, 2, np.random.default_rng(0))
    chains.step_angle = 1 / 10
    chains.adapt_step_size(ChainDraws(np.zeros(0), np.zeros(0), acceptance, divergences))
    assert chains.step_angle == pytest.approx(1 / steps)


@pytest.mark.parametrize(
    ("timeout_seconds", "interrupt_seconds", "message"),
    [(0.5, 60, r"deadlines\.fit"), (60, 0.5, "interrupted")],
)
def test_nuts_kills_every_chain_on_timeout_or_cancellation(
    program, tmp_path, set_cores, timeout_seconds, interrupt_seconds, message
):
    """Each chain is shorter than the timeout, but together they are far longer."""
    set_cores(1)
    pid_file, interruption = tmp_path / "pids", Event()
    output = "printf 'lp__\\n1\\n# (Total)\\n' > $((${1#id=} - 1)).csv"
    program.write_text(f"#!/bin/sh\necho $$ >> {pid_file}\n{output}\nexec sleep 0.3\n")
    program.chmod(0o700)
    chains, timer = (
        HmcChains(STAN_DIMENSIONS, 40, np.random.default_rng(0)),
        Timer(interrupt_seconds, interruption.set),
    )
    start = time.monotonic()
    timer.start()
    with cancellation_event.set(interruption), pytest.raises(FitError, match=message):
        NutsSampler(chains, 0.9).sample_draws(10, FitDeadline(timeout_seconds / 60))
    timer.cancel()
    assert time.monotonic() - start < 40 * 0.3 / 2
    assert not any(psutil.pid_exists(int(pid)) for pid in pid_file.read_text().split())


def test_killed_chain_error_names_the_signal(program):
    program.write_text("#!/bin/sh\nulimit -c 0\nulimit -f 0\necho 1 > 0.csv\n")
    program.chmod(0o700)
    with pytest.raises(FitError, match=r"forecast-stan-\w+\. File ?size limit exceeded"):
        HmcChains(STAN_DIMENSIONS, 1, np.random.default_rng(0)).sample_draws(0, 2, FitDeadline(1))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_error_names_the_directory_and_cause(program):
    program.write_text("#!/bin/sh\nln -s /dev/full probe\nexit 1\n")
    program.chmod(0o700)
    with pytest.raises(OSError, match=r"No space left on device: '.*forecast-stan-"):
        HmcChains(STAN_DIMENSIONS, 1, np.random.default_rng(0)).sample_draws(0, 2, FitDeadline(1))


def test_truncated_output_is_rejected(program):
    program.write_text("#!/bin/sh\nprintf '# model\\nlp__,beta.1\\n1,2\\n3' > 0.csv\n")
    program.chmod(0o700)
    with pytest.raises(FitError, match=r"forecast-stan-\w+/0\.csv: .*truncated"):
        HmcChains(STAN_DIMENSIONS, 1, np.random.default_rng(0)).sample_draws(0, 2, FitDeadline(1))
