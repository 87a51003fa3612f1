"""Fit the shipped hyperparameters: python -m benchmarks.learn DATA [--without DIRECTORY].

It overwrites the package's hyperparameters.toml, with no shrinkage. With --without, it also writes
the leave-one-out hyperparameters of each election that has results by area to DIRECTORY/NAME.toml.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import override

import pandas as pd
from cyclopts import run
from threadpoolctl import threadpool_limits

from forecast.config import ElectionConfig, read_toml
from forecast.config.hyperparameters import DEFAULT_HYPERPARAMETERS_FILE
from forecast.domain import normalize_shares
from forecast.electoral_systems.loading import load_election_config
from forecast.evaluation.backtests.past_election import PastElection, find_elections
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.directory import name_held_out_files, write_held_out_files
from forecast.evaluation.learning.hyperparameter_file import write_hyperparameters
from forecast.evaluation.learning.surveys import SurveyEstimate
from forecast.evaluation.learning.tables import HyperparameterLearner
from forecast.evaluation.learning.training_set import TrainingSet, load_training_set

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"
ALLIES_FILE = Path(__file__).with_name("allies.toml")
SURVEY_EXAMPLES = {"us2016": "us2016", "us2016-anes": "us2016", "es2016": "es2016"}
"""The examples that have real respondents, and the subdirectory of DATA that each one reads."""
RACE_DIRECTORIES = ("senate", "house")
MRP_FORECASTER = "yougov"
"""The peer whose published estimates count as surveys with past vote."""
MIN_PUBLISHED_PERCENT = 0.25
"""Replaces a published share that was rounded to 0."""


@dataclass(frozen=True)
class AlliedElection(PastElection):
    """An election with the `allies` that `ALLIES_FILE` gives for its name."""

    @override
    def load_config(self) -> ElectionConfig:
        allies = read_toml(ALLIES_FILE).get(self.name, [])
        return super().load_config().model_copy(update={"allies": allies})


@dataclass(frozen=True)
class ExampleElection(PastElection):
    """The example `name`, with its tables and its result in `directory`."""

    @override
    def load_config(self) -> ElectionConfig:
        return load_election_config(
            EXAMPLES_DIRECTORY / self.name / "election.toml", self.directory
        )


def find_race_elections(data: Path, scratch: Path) -> list[PastElection]:
    """List the elections in `RACE_DIRECTORIES`, each named with its directory as a prefix."""
    return [
        replace(election, name=f"{name}-{election.name}")
        for name in RACE_DIRECTORIES
        for election in find_elections(data / name, scratch)
    ]


def load_shipped_training_set(data: Path, scratch: Path) -> TrainingSet:
    """Take national polls from `data`/polls, areas from `data`/seats, and surveys from examples.

    Partial counts come from those elections in `data`/night that have their own result, and
    races between candidates from `RACE_DIRECTORIES`.
    """
    polls = load_training_set(find_elections(data / "polls", scratch), scratch)
    elections = find_elections(data / "seats", scratch)
    seats = load_training_set([AlliedElection(e.name, e.directory) for e in elections], scratch)
    examples = load_training_set(
        [ExampleElection(name, data / directory) for name, directory in SURVEY_EXAMPLES.items()],
        scratch,
    )
    with_results = [e for e in find_elections(data / "night", scratch) if e.results.is_file()]
    nights = load_training_set(with_results, scratch)
    races = load_training_set(find_race_elections(data, scratch), scratch)
    presidents = load_training_set(find_elections(data / "runoff" / "president", scratch), scratch)
    assemblies = load_training_set(find_elections(data / "runoff" / "assembly", scratch), scratch)
    published = [estimate for each in seats.areas for estimate in read_mrp_estimates(each)]
    return replace(
        seats,
        polled=polls.polled,
        surveys=examples.surveys + published,
        seat_runoffs=assemblies.seat_runoffs,
        nights=nights.nights,
        office_runoffs=presidents.office_runoffs,
        races=races.races,
        polling_days=seats.polling_days
        | examples.polling_days
        | nights.polling_days
        | races.polling_days,
        skipped=polls.skipped
        + seats.skipped
        + examples.skipped
        + nights.skipped
        + races.skipped
        + presidents.skipped
        + assemblies.skipped,
    )


def read_mrp_estimates(election: AreaElection) -> list[SurveyEstimate]:
    """Read the estimates of `MRP_FORECASTER`. Their sampling error is unknown, so it counts as bias."""
    ballot, estimates = election.ballot, []
    for source in election.peers:
        rows = pd.read_csv(source.path)
        if len(published := rows[rows["forecaster"] == MRP_FORECASTER]):
            table = published.pivot(index="area", columns="party", values="share")
            table = table.reindex(index=ballot.areas.codes, columns=ballot.candidate_codes)
            percentages = table.fillna(0).to_numpy().clip(MIN_PUBLISHED_PERCENT)
            votes = normalize_shares(percentages * ballot.standing) * ballot.area_weights[:, None]
            estimates.append(
                SurveyEstimate.from_votes(election, True, votes[None], ballot.areas.predictors)
            )
    return estimates


def main(data: Path, without: Path | None = None) -> None:
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        training = load_shipped_training_set(data, Path(scratch))
        for name, part, reason in training.skipped:
            print(f"Skipped {name}, {part}: {reason}")
        learner = HyperparameterLearner(training, prior=None)
        write_hyperparameters(learner.fit_hyperparameters(), DEFAULT_HYPERPARAMETERS_FILE)
        if without:
            files = name_held_out_files(training.polling_days, without)
            write_held_out_files(training, learner, files)


if __name__ == "__main__":
    run(main)
