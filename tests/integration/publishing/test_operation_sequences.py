"""After any sequence of operations, the live site is complete, was released, and matches the status."""

import pytest

from tests.support.operation_sequences import run_random_operations
from tests.support.stub_deployment import StubDeployment, render_stub_site


@pytest.mark.parametrize("seed", range(1, 5))
def test_random_operations_match_the_model(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("forecast.publishing.releases.render_site", render_stub_site)
    run_random_operations(StubDeployment(tmp_path), seed, max_write_count=40)
