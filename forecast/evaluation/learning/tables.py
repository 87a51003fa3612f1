"""Fit each table of hyperparameters in turn, and shrink it toward a prior."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Protocol

from forecast.config import Hyperparameters
from forecast.config.sources import ConfigSection
from forecast.errors import describe_error
from forecast.evaluation.learning import (
    areas,
    live_counts,
    local_polls,
    polls,
    published_estimates,
    races,
    runoffs,
    seat_runoffs,
    surveys,
    tactical_voting,
)
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.training_set import TrainingSet

PRIOR_ELECTION_COUNT = 3
"""The number of elections that have the same weight as the prior. See docs/learning.md."""


class TrainingExample(Hashable, Protocol):
    @property
    def name(self) -> str: ...

    @property
    def polling_day(self) -> date: ...


@dataclass(frozen=True)
class TableFitter:
    name: str
    """The table's field in `Hyperparameters`."""
    select_examples: Callable[[TrainingSet], Sequence[TrainingExample]]
    fit_table: Callable[..., ConfigSection]
    """Takes the examples, the tables `dependencies`, and optionally the table `initial`."""
    initial: ConfigSection
    """Where a fit starts if there is no prior. It is not fitted to any election."""
    dependencies: tuple[str, ...] = ()
    """The names of the earlier tables that the fit is conditional on."""


def _select_with_previous_result(training: TrainingSet) -> list[AreaElection]:
    return [each for each in training.areas if each.ballot.previous_votes is not None]


TABLE_FITTERS = (
    TableFitter(
        "polls",
        lambda training: training.polled,
        polls.fit_poll_hyperparameters,
        polls.INITIAL_POLLS,
    ),
    TableFitter(
        "swing",
        _select_with_previous_result,
        areas.fit_swing,
        areas.INITIAL_SWING,
    ),
    TableFitter(
        "tactical_voting",
        lambda training: list(
            filter(tactical_voting.has_allies, _select_with_previous_result(training))
        ),
        tactical_voting.fit_tactical_voting,
        tactical_voting.INITIAL_TACTICAL_VOTING,
        ("swing",),
    ),
    TableFitter(
        "change",
        _select_with_previous_result,
        areas.fit_area_errors,
        areas.INITIAL_AREA_ERRORS,
        ("swing",),
    ),
    TableFitter(
        "new_party",
        lambda training: training.areas,
        areas.fit_new_party_errors,
        areas.INITIAL_NEW_PARTY_ERRORS,
    ),
    TableFitter(
        "seat_runoffs",
        lambda training: training.seat_runoffs,
        seat_runoffs.fit_seat_runoffs,
        seat_runoffs.INITIAL_SEAT_RUNOFFS,
        ("swing",),
    ),
    TableFitter(
        "local_polls",
        lambda training: list(filter(local_polls.has_local_polls, training.areas)),
        local_polls.fit_local_poll_errors,
        local_polls.INITIAL_LOCAL_POLLS,
        ("polls",),
    ),
    TableFitter(
        "race_averages",
        lambda training: training.races,
        races.fit_race_averages,
        races.INITIAL_RACE_AVERAGES,
    ),
    TableFitter(
        "race_prior",
        lambda training: training.races,
        races.fit_race_prior,
        races.INITIAL_RACE_PRIOR,
        ("polls", "race_averages"),
    ),
    TableFitter(
        "race_polls",
        lambda training: list(filter(local_polls.has_local_polls, training.races)),
        races.fit_race_poll_errors,
        local_polls.INITIAL_LOCAL_POLLS,
        ("polls", "race_averages"),
    ),
    TableFitter(
        "published_estimates",
        lambda training: training.with_peers,
        published_estimates.fit_published_estimate_errors,
        published_estimates.INITIAL_PUBLISHED_ESTIMATES,
        published_estimates.DEPENDENCIES,
    ),
    TableFitter(
        "survey",
        lambda training: training.surveys,
        surveys.fit_survey_errors,
        surveys.INITIAL_SURVEY,
        ("swing", "change"),
    ),
    TableFitter(
        "live_counts",
        lambda training: training.nights,
        live_counts.fit_live_counts,
        live_counts.INITIAL_LIVE_COUNTS,
    ),
    TableFitter(
        "runoffs",
        lambda training: training.office_runoffs,
        runoffs.fit_runoffs,
        runoffs.INITIAL_RUNOFFS,
        ("polls",),
    ),
)


def count_elections(examples: Sequence[TrainingExample]) -> int:
    """Count polling days, as elections on one day share their errors or are the same election."""
    return len({example.polling_day for example in examples})


def compute_weight(examples: Sequence[TrainingExample]) -> float:
    """Return the weight of a fit to `examples`, from 0 to 1. The prior has the rest."""
    election_count = count_elections(examples)
    return election_count / (election_count + PRIOR_ELECTION_COUNT)


class HyperparameterLearner:
    """Fits hyperparameters to `training`, and reuses any table's fit whose inputs are unchanged.

    Each fit starts from `prior` and is shrunk toward it. With no `prior`, it starts from the
    fitter's `initial` and is not shrunk.
    """

    def __init__(self, training: TrainingSet, prior: Hyperparameters | None) -> None:
        self._prior = prior
        self.examples = {fitter.name: fitter.select_examples(training) for fitter in TABLE_FITTERS}
        self.failures: dict[str, str] = {}
        """Why a table's fit failed, by its name. That fit returned the prior."""
        self._get_fitted_table = cache(self._fit_table)

    def fit_hyperparameters(self, held_out: Collection[date] = ()) -> Hyperparameters:
        """Fit every table, without the elections whose polling day is in `held_out`."""
        tables: dict[str, ConfigSection] = {}
        for fitter in TABLE_FITTERS:
            examples = (
                each for each in self.examples[fitter.name] if each.polling_day not in held_out
            )
            dependencies = (tables[name] for name in fitter.dependencies)
            tables[fitter.name] = self._get_fitted_table(fitter, tuple(examples), *dependencies)
        return Hyperparameters.model_validate(tables)

    def _fit_table(
        self, fitter: TableFitter, examples: Sequence[TrainingExample], *dependencies: ConfigSection
    ) -> ConfigSection:
        initial = getattr(self._prior, fitter.name) if self._prior else fitter.initial
        if not examples:
            return initial
        weight = compute_weight(examples) if self._prior else 1
        try:
            fitted = fitter.fit_table(list(examples), *dependencies, initial=initial)
            return shrink_table(fitted, initial, weight)
        except Exception as error:
            if not self._prior:
                raise
            self.failures[fitter.name] = f"the fit failed. {describe_error(error)}"
            return initial


def shrink_table[Table: ConfigSection](fitted: Table, prior: Table, weight: float) -> Table:
    """Average each key with `weight` on `fitted`, and round it to three significant figures."""
    means = {name: weight * value + (1 - weight) * getattr(prior, name) for name, value in fitted}
    return prior.model_validate({name: float(f"{mean:.3g}") for name, mean in means.items()})
