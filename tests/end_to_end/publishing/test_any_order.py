"""The real site stays complete, released and correctly reported after any sequence of operations."""

from tests.support.operation_sequences import run_random_operations
from tests.support.stub_deployment import RenderedDeployment


def test_random_operations_keep_the_rendered_site_complete(tmp_path):
    run_random_operations(RenderedDeployment(tmp_path), seed=0, max_write_count=256)
