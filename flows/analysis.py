"""The analyst's commands, which publish nothing."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import forecast
from flows.options import DEFAULT_PATHS, DayOption, PathOptions
from forecast.errors import InputError


def backtest(
    election: Path,
    /,
    *,
    results: Path | None = None,
    winners: Path | None = None,
    day: DayOption = None,
    peers: tuple[Path, ...] = (),
    two_party: tuple[str, ...] = (),
    groups: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    days: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = (),
    sizes: Path | None = None,
    quick: bool = False,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Score forecasts against results, beside baselines, published methods and other forecasters.

    If tables.live_results is set, its night is scored over time. For a daily forecast instead, give
    --date, or for a directory --days.

    Args:
        election: The election file, or a directory of elections with their results.
        results: The result, with the columns area, party and votes. By default, tables.results.
        winners: Who won each area, with the columns area and party. By default, the most votes.
        day: The day to score. By default the latest; it is fitted if it is not in the archive.
        peers: A file of other forecasts. May be repeated. By default, tables.peers.
        two_party: A peer whose margins are of the two-party vote. May be repeated.
        groups: The parties or groups whose seats are scored. By default, all.
        days: For a directory, how many days before each vote to forecast. By default 1, 30 and 100.
        sizes: For a directory, a directory with NAME.toml, the hyperparameters, for each election.
        quick: If a fit is needed, use the Gaussian approximation.
    """
    from flows.printing import print_backtest
    from forecast.evaluation.reports.night_report import describe_night_backtest

    if election.is_dir():
        file_options = {
            "results": results,
            "winners": winners,
            "date": day,
            "peers": peers,
            "two-party": two_party,
            "groups": groups,
            "data": paths.data,
        }
        _reject_options(file_options, "is for one election file, not a directory of elections")
        _backtest_directory(election, days, sizes, quick, paths.workspace)
    else:
        project = paths.open_project(election)
        _reject_options(
            {"days": days, "sizes": sizes}, "is for a directory of elections, not one file"
        )
        if project.config.tables.live_results and not (day or peers or two_party or groups):
            print(describe_night_backtest(project.backtest_night(results, winners=winners)))
        else:
            print_backtest(
                project.backtest(
                    results,
                    day,
                    peers=peers,
                    two_party=two_party,
                    groups=groups,
                    winners=winners,
                    quick=quick,
                )
            )
    print(paths.workspace / "backtest" / "index.html")


def learn(
    directories: list[Path],
    /,
    *,
    output: Path = Path("sizes.toml"),
    leave_one_out: Path | None = None,
    force: bool = False,
    workspace: Path = DEFAULT_PATHS.workspace,
) -> None:
    """Fit the hyperparameters to your own past elections, shrunk toward the shipped ones.

    Args:
        directories: One or more directories of elections with their results, as for a backtest.
        output: The file to write, for the election file's key sizes.
        leave_one_out: A directory in which to write NAME.toml, fitted without each election, for
            backtest --sizes.
        force: Replace files that exist.
        workspace: The directory for temporary files.
    """
    summary = forecast.learn_hyperparameters(
        directories, output, leave_one_out=leave_one_out, force=force, workspace=workspace
    )
    print(summary.describe())
    print(f"\nWrote {output}. To use it, give its path as sizes at the top of the election file.")
    if leave_one_out:
        print(f"Wrote the leave-one-out files to {leave_one_out}, for forecast backtest --sizes.")


def compare(
    election: Path,
    /,
    *,
    results: Path | None = None,
    day: DayOption = None,
    sizes: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = (),
    repeats: int = 5,
    quick: bool = False,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Compare nine modelling strategies, against a result or a held-out part of the survey.

    Args:
        election: The election file.
        results: The result. Without it, the score is against held-out respondents.
        day: The last day of data. By default, the latest available.
        sizes: Subsample sizes. By default all respondents, or half of them with no result.
        repeats: Subsamples of each size.
        quick: Use the Gaussian approximation.
    """
    from flows.printing import print_comparison

    project = paths.open_project(election)
    print_comparison(project.compare(results, day, sizes=sizes, repeats=repeats, quick=quick))
    print(project.workspace.directory / "compare" / "index.html")


def allocate(
    votes: Path,
    /,
    *,
    law: str,
    areas: Path | None = None,
    transfers: Path | None = None,
    totals: bool = False,
    seed: int = 1,
) -> None:
    """Print a table of votes back with the seats that they win.

    Args:
        votes: A table with the columns party and votes, and perhaps country, area and ballot.
        law: A shipped law, such as ep2024, spain or germany, or a TOML file of your own.
        areas: A table with the columns area, seats and region.
        transfers: A table of flows between parties, for ranked ballots.
        totals: Print only each party's seats.
        seed: The seed for breaking ties.
    """
    from forecast.rendering.downloads.safe_csv import render_safe_csv

    allocation = forecast.allocate(
        votes, law, abs(seed), areas=areas, transfers=transfers, totals=totals
    )
    sys.stdout.buffer.write(render_safe_csv(allocation))


def _backtest_directory(
    directory: Path, days: tuple[int, ...], sizes: Path | None, quick: bool, workspace: Path
) -> None:
    from flows.printing import print_backtests
    from forecast.evaluation.backtests.directory import DEFAULT_HORIZON_DAYS, backtest_folder
    from forecast.evaluation.backtests.night_directory import backtest_nights, holds_nights
    from forecast.evaluation.reports.night_report import describe_night_backtest

    if sizes and not sizes.is_dir():
        raise InputError(f"--sizes: {sizes} is not a directory.")
    find_hyperparameters = (lambda name: sizes / f"{name}.toml") if sizes else None
    if not days and holds_nights(directory):
        result = backtest_nights(directory, sizes=find_hyperparameters, workspace=workspace)
        print(describe_night_backtest(result))
        return
    print_backtests(
        backtest_folder(
            directory,
            days or DEFAULT_HORIZON_DAYS,
            sizes=find_hyperparameters,
            workspace=workspace,
            quick=quick,
        )
    )


def _reject_options(options: Mapping[str, object], reason: str) -> None:
    if names := [name for name, value in options.items() if value]:
        raise InputError(f"--{names[0]} {reason}.")
