from functools import partial
from io import BytesIO

import numpy as np
import pytest

from forecast import FitError
from forecast.models.survey.vote_model import fit_vote_model
from tests.support.survey_model import load_sample


def separate_regions(sandbox):
    sandbox.replace_setting("[model]", '[model]\nseparate = "region"')
    sandbox.append_settings("[window]\nminimum = 10")


def shorten_rounds(sandbox):
    """Each chain's first round ends in a batch of one draw."""
    sandbox.append_settings("[sampler]\ndraws = 49")


def bind_vote_model(sandbox):
    sample = load_sample(sandbox)
    population = sample.population
    inputs = population.config, sample.window.survey, population.electorate.voters, sample.ballot
    return partial(fit_vote_model, *inputs, population.neighbours)


@pytest.mark.parametrize(("quick", "prepare"), [(False, shorten_rounds), (True, separate_regions)])
def test_saved_draws_reproduce_the_votes_without_a_fit(sandbox, monkeypatch, quick, prepare):
    prepare(sandbox)
    fit = partial(
        bind_vote_model(sandbox), terms=["age", "past_vote", "day", "spatial", "area", "area:sex"]
    )
    fitted = fit(quick)
    monkeypatch.setattr("forecast.inference.posterior_sampling.fit_laplace_approximation", None)
    monkeypatch.setattr("forecast.inference.posterior_sampling.PilotTuner", None)
    restored = fit(saved_draws=fitted.serialize_draws())
    assert np.array_equal(restored.area_votes, fitted.area_votes)
    assert np.array_equal(
        list(restored.compute_profile_votes(50)), list(fitted.compute_profile_votes(50))
    )
    assert (restored.reports, restored.quick) == (fitted.reports, quick)
    assert restored.serialize_draws() == fitted.serialize_draws()
    _, *draws = np.load(BytesIO(fitted.serialize_draws()), allow_pickle=False).values()
    assert [array.dtype for array in draws] == [np.float32] * len(fitted.reports)


def test_corrupt_or_mismatched_saved_draws_are_rejected(sandbox):
    fit = bind_vote_model(sandbox)
    saved = fit(quick=True).serialize_draws()
    for corrupt in (b"", b"not draws", saved[:-100], saved[:5000] + bytes(9) + saved[5009:]):
        with pytest.raises(FitError, match="corrupt"):
            fit(saved_draws=corrupt)
    with pytest.raises(FitError, match="different terms"):
        fit(terms=["age"], saved_draws=saved)
    separate_regions(sandbox)
    with pytest.raises(FitError, match=r"model\.separate"):
        bind_vote_model(sandbox)(saved_draws=saved)


def test_uses_variable_covers_main_effects_and_interactions(sandbox):
    fitted = bind_vote_model(sandbox)(quick=True, terms=["age", "sex:past_vote"])
    assert fitted.uses_variable("age") and fitted.uses_variable("past_vote")
    assert not fitted.uses_variable("education")
