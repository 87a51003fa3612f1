"""A snapshot contains every input, so a worker needs no file and cannot use a different one."""

import pickle
import shutil
from datetime import date

import pytest

from forecast.electoral_systems.loading import load_election_config
from forecast.pipeline import compute_forecast

DAY = date(2031, 5, 6)


@pytest.mark.parametrize("has_own_law", [True, False])
def test_worker_applies_the_law_that_was_hashed(copy_case, has_own_law):
    sandbox = copy_case("dask-law")
    snapshot = sandbox.load_snapshot(DAY)
    expected, payload = compute_forecast(snapshot, None, snapshot.settings), pickle.dumps(snapshot)
    (sandbox.inputs / "law.toml").unlink()
    if has_own_law:
        shutil.copy(sandbox.inputs / "worker-law.toml", sandbox.inputs / "law.toml")
        assert sandbox.load_snapshot(DAY).hashes != snapshot.hashes
    received = pickle.loads(payload)
    assert compute_forecast(received, None, received.settings).seats.equals(expected.seats)
    assert received.static.compute_hashes(DAY).items() <= expected.record.hashes.items()


def test_archive_renders_without_the_law_file(copy_case):
    sandbox = copy_case("dask-law")
    sandbox.project.run(DAY)
    (sandbox.inputs / "law.toml").unlink()
    shutil.rmtree(sandbox.public)
    sandbox.project.render()
    assert "Sainte-Laguë" in (sandbox.public / "method.html").read_text()


def test_ranked_election_loads_without_the_law_file(copy_case):
    sandbox = copy_case("dask-law")
    sandbox.replace_setting('law="law.toml"', 'kind = "ranked"\nlaw = "absent.toml"')
    assert load_election_config(sandbox.file).system.kind == "ranked"
