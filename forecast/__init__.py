"""Daily election forecasts. docs/python.md describes this interface."""

import sys

from forecast.errors import FitError, ForecastError, InputError, PublishError, PullError

# These load the numerical libraries, so they are imported on first use.
lazy from forecast.electoral_systems.official_count import allocate
lazy from forecast.evaluation.backtests.directory import backtest_folder
lazy from forecast.evaluation.backtests.night_directory import backtest_nights
lazy from forecast.evaluation.learning.directory import learn_hyperparameters
lazy from forecast.project import Project
lazy from forecast.scaffolding.init.election_file import init

if sys.platform == "win32":
    raise ImportError(
        "forecast does not run on Windows, as it needs POSIX processes and signals. "
        "Install it in the Windows Subsystem for Linux (WSL), or in a Linux container."
    )

__all__ = [
    "FitError",
    "ForecastError",
    "InputError",
    "Project",
    "PublishError",
    "PullError",
    "allocate",
    "backtest_folder",
    "backtest_nights",
    "init",
    "learn_hyperparameters",
]
