"""Run a compiled Stan program's samplers, one process per chain.

CmdStanPy is not used for this, as it does not expose static HMC and its timeout is per chain.
"""

import json
import re
import signal
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import numpy as np
import pyarrow as pa
from cmdstanpy.utils import stancsv
from pydantic_core import to_json

from forecast.errors import FitError
from forecast.inference.deadline import FitDeadline
from forecast.runtime import annotate_write_errors, get_core_count, scratch_directory, show_progress

PROGRESS_INTERVAL = 5
"""Iterations between Stan's progress lines. An orphaned chain exits when it cannot write one."""
POLL_INTERVAL_SECONDS = 0.1
PROBE_BYTES = 2**16

type StanValues = dict[str, Any]
"""Numbers and arrays by name. The Stan program declares their types, and checks them."""


@dataclass(frozen=True)
class SamplerOptions:
    """The sampling algorithm of one chain."""

    arguments: str
    """CmdStan's arguments under `sample`. With `inverse_metric`, they must end under `hmc`."""
    inverse_metric: list[float] | None = None


def configure_static_hmc(step_size: float, leapfrog_steps: int) -> SamplerOptions:
    """Return the options for HMC with a unit metric and a fixed trajectory length."""
    integration_time = (leapfrog_steps + 0.5) * step_size  # Stan rounds the step count down
    return SamplerOptions(
        f"adapt engaged=0 algorithm=hmc metric=unit_e stepsize={step_size} "
        f"engine=static int_time={integration_time}"
    )


def run_chains(
    program: Path,
    data: StanValues,
    initial_positions: Sequence[StanValues],
    samplers: Sequence[SamplerOptions],
    warmup_count: int,
    draw_count: int,
    seed: int,
    deadline: FitDeadline,
) -> tuple[dict[str, np.ndarray], list[StanValues]]:
    """Run one chain per initial position and sampler.

    Returns the variables, each of shape (chains, draws, values), and the adaptation of each chain
    whose sampler has `save_metric=1`. Every process is killed on the first failure, on
    cancellation, and when `deadline` expires.
    """
    cancellation, processes = Event(), list[Popen[str]]()

    def run_chain(index: int) -> dict[str, np.ndarray]:
        start = f"start-{index}.json"  # Stan parses a leading digit as an initial radius
        write_values(Path(directory, start), initial_positions[index])
        arguments = (
            f"id={index + 1} random seed={seed} data file=data.json init={start} "
            f"output file={index}.csv sig_figs=6 refresh={PROGRESS_INTERVAL} "
            f"sample num_warmup={warmup_count} num_samples={draw_count} {samplers[index].arguments}"
        )
        if inverse_metric := samplers[index].inverse_metric:
            write_values(Path(directory, f"metric-{index}.json"), {"inv_metric": inverse_metric})
            arguments += f" metric_file=metric-{index}.json"
        last_lines: deque[str] = deque(maxlen=5)
        with Popen(
            [str(program), *arguments.split()], cwd=directory, stdout=PIPE, stderr=STDOUT, text=True
        ) as process:
            processes.append(process)
            if cancellation.is_set():
                process.kill()
            for line in process.stdout or ():
                last_lines.append(line)
                advance(PROGRESS_INTERVAL * line.startswith("Iteration"))
        if status := process.returncode:
            cause = signal.strsignal(-status) if status < 0 else "".join(last_lines)
            raise FitError(f"Stan stopped with status {status} in {directory}. {cause}")
        return _read_output(Path(directory, f"{index}.csv"))

    with (
        TemporaryDirectory(prefix="forecast-stan-", dir=scratch_directory.get()) as directory,
        show_progress("Sampling", len(initial_positions) * (warmup_count + draw_count)) as advance,
        ThreadPoolExecutor(get_core_count()) as pool,
    ):
        write_values(Path(directory, "data.json"), data)
        try:
            chains = _wait_for_results(
                [pool.submit(run_chain, index) for index in range(len(initial_positions))], deadline
            )
        except FitError:
            _probe_directory(Path(directory))
            raise
        finally:
            cancellation.set()
            for process in processes:
                process.kill()
        metric_files = (
            Path(directory, f"{index}_metric.json") for index in range(len(initial_positions))
        )
        adaptations = [json.loads(file.read_bytes()) for file in metric_files if file.exists()]
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}, adaptations


def write_values(file: Path, values: StanValues) -> None:
    """Write Stan's JSON input. CmdStanPy's writer is many times slower, and would delay each round."""
    content = to_json({name: _convert_to_list(np.asarray(value)) for name, value in values.items()})
    with annotate_write_errors(file):
        file.write_bytes(content)


def _convert_to_list(array: np.ndarray) -> Any:
    """Write a float32 as its shortest decimal, which has half the digits of its exact value."""
    if array.dtype == np.float32:
        decimals = pa.array(array.ravel()).cast(pa.string())
        array = decimals.cast(pa.float64()).to_numpy().reshape(array.shape)
    return array.tolist()


def _wait_for_results[T](futures: list[Future[T]], deadline: FitDeadline) -> list[T]:
    """Poll `deadline`, so that neither it nor an interruption depends on Stan printing a line."""
    pending = set(futures)
    while pending:
        deadline.raise_if_expired()
        done, pending = wait(pending, POLL_INTERVAL_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()
    return [future.result() for future in futures]


def _read_output(file: Path) -> dict[str, np.ndarray]:
    """Return one chain's variables, each of shape (draws, values), from columns such as `beta.1`."""
    if file.exists():
        comments, header, rows = stancsv.parse_comments_header_and_draws(file)
        if header and any(b"(Total)" in comment for comment in comments):
            table = stancsv.csv_bytes_list_to_numpy(rows)
            names = np.array([re.split(r"[.\[]", column)[0] for column in header.split(",")])
            return {name: table[..., names == name] for name in dict.fromkeys(names.tolist())}
    raise FitError(f"{file}: Stan's output is truncated. The disk may be full.")


def _probe_directory(directory: Path) -> None:
    """Raise the OSError of a write there, if any. Stan does not report the errno of its own."""
    with annotate_write_errors(directory):
        (directory / "probe").write_bytes(bytes(PROBE_BYTES))
