"""A forecast from respondents, which alone has a table of groups."""

import pickle
import shutil

import numpy as np

from forecast.storage.invariants import GROUP_KEYS, validate_forecast
from tests.support.sandbox import forecast_snapshot


def test_subgroups_are_consistent_without_input_files(sandbox):
    payload = pickle.dumps(sandbox.load_snapshot())
    shutil.rmtree(sandbox.inputs.parent)
    forecast = forecast_snapshot(pickle.loads(payload), quick=True)
    assert forecast.groups.eval("low <= share <= high").all()
    assert np.allclose(forecast.groups.groupby(GROUP_KEYS).share.sum(), 100)
    validate_forecast(forecast)
