"""Run the workflow's steps as Prefect tasks. Those that use the network have retries and timeouts."""

from collections.abc import Callable
from typing import Any

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun
from prefect.task_engine import TaskRunTimeoutError

from forecast.config import ElectionConfig
from forecast.errors import ForecastError, PublishError, PullError, TransientError
from forecast.runtime import Executor

RETRY_DELAYS_SECONDS = [1.0, 4.0]
DOWNLOAD_TIMEOUT_FACTOR = 3
"""The task's timeout as a multiple of `deadlines.pull`.

Respondents and toplines each have that deadline, whose error names the file, so both expire first.
"""


class PrefectExecutor(Executor):
    """Runs each step as a task that is named after the step's function."""

    def __init__(self, config: ElectionConfig) -> None:
        super().__init__()
        download = DOWNLOAD_TIMEOUT_FACTOR * config.deadlines.pull
        upload = config.deadlines.run
        download_message = f"The pull was stopped after {download:g} minutes. Raise deadlines.pull."
        upload_message = f"Publishing was stopped after {upload:g} minutes. Raise deadlines.run."
        self._network_steps: dict[str, tuple[float, ForecastError]] = {
            "download_inputs": (download, PullError(download_message)),
            "publish_site": (upload, PublishError(upload_message)),
        }
        """The timeout in minutes, and its error. A retry transfers only the outstanding files."""

    def execute_call[R](self, name: str, call: Callable[[], R]) -> R:
        """Prefect sees neither the arguments nor the result, so it cannot store or log them."""
        calls, results = [call], []
        options: dict[str, Any] = {"task_run_name": f"{name} {self.day}" if self.day else name}
        if name in self._network_steps:
            options |= {
                "timeout_seconds": 60 * self._network_steps[name][0],
                "retries": len(RETRY_DELAYS_SECONDS),
                "retry_delay_seconds": RETRY_DELAYS_SECONDS,
                "retry_condition_fn": _is_transient,
            }

        @task(name=name, cache_policy=NO_CACHE, persist_result=False, **options)
        def call_step() -> None:
            results.append(calls[0]())

        try:
            call_step()
        except TaskRunTimeoutError:
            raise self._network_steps[name][1] from None
        finally:
            calls.clear()  # Prefect retains the task, and therefore its closure
        return results.pop()


def _is_transient(task: Task, task_run: TaskRun, state: State) -> bool:
    return isinstance(state.data, TransientError)
