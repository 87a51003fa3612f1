import logging
import os

import pytest

from forecast import ForecastError
from forecast.runtime import map_in_processes
from forecast.runtime.processes import MIN_PROCESS_POOL_ITEMS


@pytest.mark.parametrize(
    ("core_count", "item_count"), [(1, MIN_PROCESS_POOL_ITEMS), (2, MIN_PROCESS_POOL_ITEMS - 1)]
)
def test_few_items_or_one_core_use_this_process(set_cores, core_count, item_count):
    set_cores(core_count)
    assert set(map_in_processes(lambda _: os.getpid(), range(item_count))) == {os.getpid()}


def test_results_and_log_records_arrive_in_order_from_workers(set_cores, caplog):
    def log_number(number):
        logging.getLogger("forecast.worker").info("%s", number)
        return number, os.getpid()

    set_cores(2)
    caplog.set_level(logging.INFO, "forecast")
    numbers, pids = zip(*map_in_processes(log_number, range(30)), strict=True)
    assert numbers == tuple(range(30)) and os.getpid() not in pids
    assert caplog.messages == list(map(str, numbers))


def test_worker_crash_is_reported(set_cores):
    set_cores(2)
    with pytest.raises(ForecastError, match="ended abruptly"):
        list(map_in_processes(os._exit, [1] * MIN_PROCESS_POOL_ITEMS))
