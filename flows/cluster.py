"""Forecast days on a Dask cluster. Workers receive their inputs as arguments and need no shared disk."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from flows.tasks import PrefectExecutor
from forecast.config import ElectionConfig
from forecast.domain import METHOD_VERSION, Forecast
from forecast.errors import ForecastError, InputError
from forecast.runtime import Executor, Pool
from forecast.workflow import DayTask, forecast_day

try:
    from prefect_dask import DaskTaskRunner
except ImportError:
    raise InputError('--dask needs the extra: pip install "election-forecast[dask]".') from None


class TaskPayload:
    """Not a dataclass, because Prefect searches dataclasses and collections for futures."""

    def __init__(self, day_task: DayTask) -> None:
        self.day_task = replace(day_task, draw_cache=None)
        self.versions = _get_versions()


class DaskPool(Pool[DayTask, Forecast]):
    """Runs `forecast_day` on the workers of the scheduler at `address`."""

    def __init__(self, address: str) -> None:
        self._runner = DaskTaskRunner(address=address).__enter__()
        try:
            self._client = self._runner.client
        except OSError:
            self.close()
            raise ForecastError(f"--dask {address}: no Dask scheduler answers.") from None

    @property
    def worker_count(self) -> int:  # type: ignore[override]
        """Read each time, as workers can join and leave."""
        return sum(self._client.nthreads().values())

    def submit_item(self, item: DayTask) -> PrefectFuture[Forecast]:
        return self._runner.submit(_forecast_on_worker, {"payload": TaskPayload(item)})

    def get_result(self, future: PrefectFuture[Forecast]) -> Forecast:
        return future.result()

    def close(self) -> None:
        self._runner.__exit__(None, None, None)


class DaskExecutor(PrefectExecutor):
    """Sends every day to the cluster, and runs the other steps in this process."""

    def __init__(self, config: ElectionConfig, address: str) -> None:
        super().__init__(config)
        self._address = address

    def open_pool(
        self, function: Any, day_count: int, is_final_count: bool, holds_gil: bool
    ) -> Any:
        return DaskPool(self._address)


@task(name="forecast_day", cache_policy=NO_CACHE, persist_result=False)
def _forecast_on_worker(payload: TaskPayload) -> Forecast:
    if payload.versions != _get_versions():
        raise ForecastError("A Dask worker has another version of forecast installed.")
    return forecast_day(Executor(), payload.day_task)


def _get_versions() -> tuple[str, str]:
    return version("election-forecast"), METHOD_VERSION
