import os

import pytest

from forecast import ForecastError
from forecast.inference.toolchain import CMDSTAN_VERSION, ensure_compiled
from forecast.runtime import get_bundled_directory, get_user_cache_directory

PROGRAM = get_bundled_directory("stan") / "categorical.stan"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache directory with CmdStan and no compiled program."""
    ensure_compiled(PROGRAM)
    directory, name = tmp_path / "cache", f"cmdstan-{CMDSTAN_VERSION}"
    directory.mkdir()
    if not (get_user_cache_directory() / name).exists():
        pytest.skip("CMDSTAN is the user's own")
    (directory / name).symlink_to(get_user_cache_directory() / name)
    for variable in ("PATH", "CXX", "CMDSTAN"):  # restored at teardown
        monkeypatch.setenv(variable, os.environ[variable])
    monkeypatch.delenv("CMDSTAN")
    monkeypatch.setenv("FORECAST_CACHE", str(directory))
    return directory


def test_compile_error_includes_the_compiler_message(cache, monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "--no-such-flag")
    with pytest.raises(ForecastError, match=r"could not be compiled.*\n.*--no-such-flag") as raised:
        ensure_compiled(PROGRAM)
    assert len(str(raised.value)) < 1000
    assert not list(cache.glob("programs/*/ready"))


def test_read_only_cache_returns_the_cached_program(cache, make_read_only, monkeypatch):
    monkeypatch.setattr(
        "cmdstanpy.compile_stan_file", lambda file, **_: file.with_suffix("").touch()
    )
    program = ensure_compiled(PROGRAM)
    make_read_only(cache)
    assert ensure_compiled(PROGRAM) == program and program.is_relative_to(cache)
