"""Shrinkage, leave-one-out selection and failed fits, with a stub in place of a table's fit."""

from dataclasses import dataclass, replace
from datetime import date
from statistics import fmean

import numpy as np
import pytest

from forecast.config import load_hyperparameters
from forecast.evaluation.learning import tables
from forecast.evaluation.learning.tables import HyperparameterLearner
from forecast.evaluation.learning.training_set import TrainingSet

SHIPPED = load_hyperparameters()
PRIOR = SHIPPED.model_copy(update={"survey": SHIPPED.survey.model_copy(update={"slope_sd": 1.0})})
FIRST_DAY, SECOND_DAY = date(2030, 1, 1), date(2034, 1, 1)


@dataclass(frozen=True)
class Example:
    name: str
    polling_day: date
    slope_sd: float


def fit_mean_slope(examples, *dependencies, initial):
    return initial.model_copy(update={"slope_sd": fmean(each.slope_sd for each in examples)})


@pytest.fixture
def build_learner(monkeypatch):
    """The survey table's fit is the examples' mean, and its prior counts as three elections."""

    def build_stub_learner(examples, prior=PRIOR, fit_table=fit_mean_slope):
        fitters = [replace(each, fit_table=fit_table) for each in tables.TABLE_FITTERS]
        monkeypatch.setattr(tables, "PRIOR_ELECTION_COUNT", 3)
        monkeypatch.setattr(tables, "TABLE_FITTERS", fitters)
        return HyperparameterLearner(TrainingSet(surveys=examples), prior)

    return build_stub_learner


def test_no_data_gives_the_shipped_values():
    assert HyperparameterLearner(TrainingSet(), SHIPPED).fit_hyperparameters() == SHIPPED


@pytest.mark.parametrize(
    ("polling_days", "expected"),
    [([FIRST_DAY], 2.25), ([FIRST_DAY] * 50, 2.25), ([FIRST_DAY, SECOND_DAY], 3.0)],
)
def test_weight_depends_on_the_number_of_polling_days(build_learner, polling_days, expected):
    examples = [Example(str(index), day, 6.0) for index, day in enumerate(polling_days)]
    learned = build_learner(examples).fit_hyperparameters()
    survey = PRIOR.survey.model_copy(update={"slope_sd": expected})
    assert learned == PRIOR.model_copy(update={"survey": survey})


def test_held_out_day_removes_every_election_on_it(build_learner):
    examples = [
        Example("a", FIRST_DAY, 90),
        Example("b", FIRST_DAY, 90),
        Example("c", SECOND_DAY, 5),
    ]
    learner = build_learner(examples)
    assert learner.fit_hyperparameters({FIRST_DAY}).survey.slope_sd == 2
    assert learner.fit_hyperparameters({FIRST_DAY, SECOND_DAY}) == PRIOR


def test_fit_without_a_prior_is_not_shrunk(build_learner):
    learner = build_learner([Example("a", FIRST_DAY, 6.0)], prior=None)
    assert learner.fit_hyperparameters().survey.slope_sd == 6


def raise_singular_matrix(*arguments, initial):
    raise np.linalg.LinAlgError


def return_nan(*arguments, initial):
    return initial.model_copy(update={"slope_sd": np.nan})


@pytest.mark.parametrize("fit_table", [raise_singular_matrix, return_nan])
def test_failed_fit_keeps_the_prior_and_is_reported(build_learner, fit_table):
    examples = [Example("a", FIRST_DAY, 6.0)]
    learner = build_learner(examples, fit_table=fit_table)
    assert learner.fit_hyperparameters() == PRIOR
    assert list(learner.failures) == ["survey"]
    with pytest.raises(ValueError):
        build_learner(examples, None, fit_table).fit_hyperparameters()
