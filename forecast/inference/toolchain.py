"""Install CmdStan on first use, and compile each Stan program once."""

import asyncio
import logging
import os
import platform
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import cmdstanpy
from filelock import FileLock

from forecast.errors import ForecastError
from forecast.runtime import (
    compute_hash,
    console,
    get_user_cache_directory,
    show_progress,
    write_atomically,
)

logger = logging.getLogger(__name__)

CMDSTAN_VERSION = "2.39"
STANC_OPTIONS = {"O1": True}
CPP_OPTIONS = {"CXXFLAGS_OPTIM": "-DSTAN_NO_RANGE_CHECKS"}
COMPILER_ERROR_PATTERN = re.compile(r"\berror\b|not found|: no such file|\*\*\*", re.IGNORECASE)


def ensure_compiled(program: Path) -> Path:
    """Return the executable of the Stan file `program`, compiling it if it is not cached.

    The cache key covers every Stan file in its directory, the compiler options and the CmdStan
    path.
    """
    key = compute_hash(
        *sorted(program.parent.rglob("*.stan")),
        program.name,
        str(_ensure_cmdstan()),
        f"{STANC_OPTIONS}{CPP_OPTIONS}",
    )
    directory = get_user_cache_directory() / "programs" / key
    _build_once(directory, lambda: _compile_program(program, directory))
    return directory / (program.stem + cmdstanpy.utils.EXTENSION)


def _build_once(directory: Path, build: Callable[[], None]) -> None:
    """Run `build` under a lock. A complete `directory` is only read, so it may be read-only."""
    marker = directory / "ready"
    if marker.exists():
        return
    with FileLock(f"{directory}.lock"):
        if not marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            build()
            marker.touch()


def _compile_program(program: Path, directory: Path) -> None:
    logger.info("Compiling the Stan program. This happens once and takes about a minute.")
    shutil.copytree(program.parent, directory)
    try:
        with show_progress("Compiling"), cmdstanpy.disable_logging():
            cmdstanpy.compile_stan_file(
                directory / program.name,
                stanc_options=dict(STANC_OPTIONS),
                cpp_options=dict(CPP_OPTIONS),
            )
    except ValueError as error:
        log, lines = directory / "compile.log", str(error).strip().splitlines()
        write_atomically(log, str(error).encode())
        causes = [line.strip() for line in lines if COMPILER_ERROR_PATTERN.search(line)]
        raise ForecastError(
            "\n".join(
                [
                    f"The Stan program could not be compiled. The full output is in {log}.",
                    *(causes[:3] or lines[-1:]),
                ]
            )
        ) from None


def _ensure_cmdstan() -> Path:
    """Return the directory in $CMDSTAN, or else install conda-forge's CmdStan and compiler."""
    prefix = get_user_cache_directory() / f"cmdstan-{CMDSTAN_VERSION}"
    managed_path = prefix / "bin" / "cmdstan"
    if (configured_path := os.environ.get("CMDSTAN")) and Path(configured_path) != managed_path:
        if not (Path(configured_path) / "makefile").is_file():
            raise ForecastError(
                f"CMDSTAN is {configured_path!r}, which is not a CmdStan directory."
            )
        return Path(configured_path)
    _build_once(prefix, lambda: asyncio.run(_install_cmdstan(prefix)))
    if str(prefix / "bin") not in os.environ["PATH"].split(os.pathsep):
        os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    compiler = "*-clang++" if platform.system() == "Darwin" else "*-conda-*-c++"
    os.environ["CXX"] = str(min((prefix / "bin").glob(compiler)))
    os.environ["CMDSTAN"] = str(managed_path)
    return managed_path


async def _install_cmdstan(prefix: Path) -> None:
    import rattler  # slow to import, and needed once

    logger.info("Installing CmdStan %s and a compiler. This happens once.", CMDSTAN_VERSION)
    try:
        packages = await rattler.solve(
            ["conda-forge"],
            [f"cmdstan={CMDSTAN_VERSION}"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, target_prefix=prefix, show_progress=console.is_terminal)
    except Exception as error:
        raise ForecastError(
            f"CmdStan could not be installed in {prefix} ({error}). Check the network and the "
            "disk, or install CmdStan yourself and set CMDSTAN to its directory."
        ) from error
