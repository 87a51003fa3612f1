import time

import psutil
import pytest

from forecast import FitError
from forecast.models.survey.fit import fit_survey
from tests.support.survey_model import load_sample


def test_deadline_kills_an_unresponsive_stan_process(sandbox, tmp_path, monkeypatch):
    silent = tmp_path / "silent"
    silent.write_text(f"#!/bin/sh\necho $$ >> {tmp_path / 'pids'}\nexec sleep 30\n")
    silent.chmod(0o700)
    monkeypatch.setattr("forecast.inference.hmc.ensure_compiled", lambda _: silent)
    sandbox.append_settings("[sampler]\nchains = 8\n[deadlines]\nfit = 0.04")
    start = time.monotonic()
    with pytest.raises(FitError, match=r"deadlines\.fit"):
        fit_survey(load_sample(sandbox))
    assert time.monotonic() - start < 20
    assert not any(psutil.pid_exists(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_deadline_stops_newtons_method(sandbox):
    sandbox.append_settings("[deadlines]\nfit = 1e-9")
    sample = load_sample(sandbox)
    with pytest.raises(FitError, match=r"deadlines\.fit"):
        fit_survey(sample, quick=True)


def test_deadline_stops_the_turnout_fit(sandbox):
    sandbox.append_settings("[turnout]\nrepeat_rate = 0.8\n[deadlines]\nfit = 1e-9")
    with pytest.raises(FitError, match=r"deadlines\.fit"):
        sandbox.load_snapshot()
