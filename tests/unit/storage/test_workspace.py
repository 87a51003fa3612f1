import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from forecast.errors import InputError
from forecast.runtime import scratch_directory
from forecast.storage import Workspace
from tests.support.stub_deployment import DAYS, StubDeployment


def test_scratch_directory_is_local_to_each_thread(tmp_path):
    workspace, other_lock = (
        Workspace(tmp_path / "first"),
        Workspace(tmp_path / "other").lock_for_run(),
    )
    with ThreadPoolExecutor(1) as pool, workspace.lock_for_run():
        pool.submit(other_lock.__enter__).result()
        shutil.rmtree(tmp_path / "other/scratch")
        assert scratch_directory.get() == workspace.scratch and workspace.scratch.is_dir()
        pool.submit(other_lock.__exit__, None, None, None).result()


def test_newer_format_is_refused(tmp_path):
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="has format 99"):
        Workspace(tmp_path)


def test_get_release_never_returns_another_day(tmp_path):
    deployment = StubDeployment(tmp_path)
    first, third = deployment.save_day(DAYS[0]), deployment.save_day(DAYS[2])
    assert deployment.workspace.get_release(DAYS[0]) == first
    assert deployment.workspace.get_release() == third
    with pytest.raises(InputError, match=f"no forecast is released for {DAYS[1]}"):
        deployment.workspace.get_release(DAYS[1])
