import gc
import os
import shutil
import subprocess
from contextlib import ExitStack
from datetime import timedelta

import pytest
from filelock import FileLock

from flows.server import PrefectServer
from forecast import Project
from forecast.runtime import get_core_count
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.survey_election import LAST_DAY, write_survey_election
from forecast.scaffolding.demo.synthetic_electorate import SyntheticElectorate
from tests.support.forked_process import CLI_SCRIPT, run_forked
from tests.support.gallery import configure_election, format_system_keys
from tests.support.sandbox import ROOT, Sandbox
from tests.support.synthetic_country import SyntheticCountry

pytest_plugins = ["tests.support.servers"]


def pytest_collection_finish():
    """Exclude the imported modules from garbage collection, as the command line does."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def world():
    return SyntheticElectorate(seed=7, area_count=24)


@pytest.fixture
def country(tmp_path):
    return SyntheticCountry(tmp_path)


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory):
    """A temporary directory that all pytest-xdist workers share."""
    worker_directory = tmp_path_factory.getbasetemp()
    return worker_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else worker_directory


@pytest.fixture(scope="session")
def build_shared_directory(shared_directory):
    """Return a function that builds a named directory once for all workers."""

    def build_directory(name, write_files):
        directory, marker = shared_directory / name / "sandbox", shared_directory / f"{name}.done"
        with FileLock(shared_directory / f"{name}.lock"):
            if not marker.exists():
                shutil.rmtree(directory, ignore_errors=True)
                write_files(directory)
                marker.touch()
        return directory

    return build_directory


@pytest.fixture(scope="session")
def template_directory(world, build_shared_directory):
    """A small survey election with warm caches, for tests to copy."""

    def write_files(directory):
        write_survey_election(world, directory / "inputs", day_count=10, daily_sample_size=500)
        Sandbox(directory).project.warm_caches()

    return build_shared_directory("template", write_files)


@pytest.fixture
def sandbox(template_directory, tmp_path):
    shutil.copytree(template_directory, tmp_path / "sandbox")
    return Sandbox(tmp_path / "sandbox")


@pytest.fixture(scope="session")
def workspace_after_days(template_directory, build_shared_directory):
    """Return a function that gives the template's directory after a quick run of each of `days`."""

    def build_directory_after(*days):
        def write_files(directory):
            shutil.copytree(build_directory_after(*days[:-1]), directory)
            Sandbox(directory).project.run(days[-1], quick=True)

        return (
            build_shared_directory("-".join(map(str, ["after", *days])), write_files)
            if days
            else template_directory
        )

    return build_directory_after


@pytest.fixture
def copy_sandbox_after_days(workspace_after_days, tmp_path):
    """Return a function that copies `workspace_after_days(*days)` into a writable sandbox."""

    def copy_sandbox(*days):
        return Sandbox(shutil.copytree(workspace_after_days(*days), tmp_path / f"after-{days[-1]}"))

    return copy_sandbox


@pytest.fixture(scope="session")
def completed_project(template_directory, build_shared_directory) -> Project:
    """Two quick days and one full fit. Tests must not modify it."""

    def write_files(directory):
        project = Sandbox(shutil.copytree(template_directory, directory)).project
        quick_days = LAST_DAY - timedelta(2), LAST_DAY - timedelta(1)
        project.backfill(*quick_days, quick=True).raise_for_failures()
        project.run(LAST_DAY)

    return Sandbox(build_shared_directory("completed", write_files)).project


@pytest.fixture(scope="session")
def build_gallery_sandbox(template_directory, world, build_shared_directory):
    """Return a function that gives a read-only sandbox with one quick day of `kind` and `evidence`."""

    def build_sandbox(kind, evidence=("toplines",)):
        def write_files(directory):
            sandbox = Sandbox(shutil.copytree(template_directory, directory))
            configure_election(sandbox, world, evidence, format_system_keys(kind))
            sandbox.project.run(LAST_DAY, quick=True)

        return Sandbox(build_shared_directory("-".join([kind, *evidence]), write_files))

    return build_sandbox


@pytest.fixture(scope="session")
def federation(build_shared_directory) -> Project:
    """Two days of a multi-country election with grouped lists. Tests must not modify it."""

    def open_project(directory):
        return Project(directory / "inputs/election.toml", directory / "workspace")

    def write_files(directory):
        write_federation(directory / "inputs", seed=5)
        open_project(directory).backfill(LAST_DAY - timedelta(1), LAST_DAY).raise_for_failures()

    return open_project(build_shared_directory("federation", write_files))


@pytest.fixture(scope="session")
def prefect(tmp_path_factory):
    server = PrefectServer(home=tmp_path_factory.mktemp("prefect"))
    server.wait_until_ready()
    yield server
    server.stop()


@pytest.fixture
def run_command(prefect):
    """Run the command against a real Prefect server."""

    def run_cli(*arguments, **environment):
        return run_forked(CLI_SCRIPT, *arguments, **prefect.environment | environment)

    return run_cli


@pytest.fixture
def make_read_only():
    """Return a function that makes a directory read-only. Root ignores permissions, so it mounts."""
    with ExitStack() as cleanup:

        def protect_directory(directory):
            if os.geteuid():
                subprocess.run(["chmod", "-R", "a-w", directory], check=True)
                cleanup.callback(subprocess.run, ["chmod", "-R", "u+w", directory], check=True)
            elif subprocess.run(["mount", "--bind", "-o", "ro", directory, directory]).returncode:
                pytest.skip("root cannot mount a directory read-only here")
            else:
                cleanup.callback(subprocess.run, ["umount", "-l", directory], check=True)

        yield protect_directory


@pytest.fixture(scope="session")
def shared_data():
    """The directory of real elections. If it is absent, tests skip locally and fail in CI."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
        stop_test(f"the data of real elections is not in {directory}")
    return directory


@pytest.fixture
def set_cores(monkeypatch):
    def set_core_count(count):
        monkeypatch.setattr("joblib.cpu_count", lambda: count)
        get_core_count.cache_clear()

    yield set_core_count
    get_core_count.cache_clear()


@pytest.fixture
def copy_case(tmp_path):
    """Copy an election of tests/data/elections, or by default examples/from-polls, into a sandbox."""

    def copy_election(name=None):
        source = ROOT / (f"tests/data/elections/{name}" if name else "examples/from-polls")
        sandbox = Sandbox(tmp_path / source.name)
        shutil.copytree(source, sandbox.inputs, ignore=shutil.ignore_patterns("workspace"))
        return sandbox

    return copy_election
