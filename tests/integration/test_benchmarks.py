"""The benchmarks do not run in CI, so these tests detect when a change to the library breaks them."""

import importlib
import pkgutil

import pytest

import benchmarks
from forecast.config import load_hyperparameters
from forecast.config.hyperparameters import DEFAULT_HYPERPARAMETERS_FILE
from forecast.evaluation.learning.hyperparameter_file import write_hyperparameters

MODULES = [module.name for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
PEER_PACKAGES = {"arviz_stats", "ipfn", "jax", "numpyro", "nutpie", "psutil", "votelib"}


@pytest.mark.parametrize("name", MODULES)
def test_benchmark_module_imports(name):
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in PEER_PACKAGES:
            raise
        pytest.skip(f"{error.name} is not installed")


def test_written_hyperparameters_match_the_default_file(tmp_path):
    path = tmp_path / "hyperparameters.toml"
    write_hyperparameters(load_hyperparameters(), path)
    assert path.read_text() == DEFAULT_HYPERPARAMETERS_FILE.read_text()
