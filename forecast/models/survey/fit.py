"""The `fit_survey` step of a forecast."""

from forecast.domain import METHOD_VERSION
from forecast.models.survey.sample import SurveySample
from forecast.models.survey.vote_model import SurveyFit, fit_vote_model
from forecast.runtime import compute_hash, release_memory
from forecast.storage import DrawCache


def fit_survey(
    sample: SurveySample, quick: bool = False, draw_cache: DrawCache | None = None
) -> SurveyFit:
    """Fit the vote model to one day's respondents, and post-stratify it to the expected voters.

    `quick` uses the Laplace approximation in place of Stan. Draws in `draw_cache` are reused if
    they come from the same inputs, and new draws are written to it.
    """
    population, key = sample.population, _compute_cache_key(sample, quick)
    saved_draws = draw_cache.read_draws(sample.day, key) if draw_cache else None
    release_memory()
    survey_fit = fit_vote_model(
        population.config,
        sample.window.survey,
        population.electorate.voters,
        sample.ballot,
        population.neighbours,
        quick,
        saved_draws=saved_draws,
    )
    if draw_cache and not saved_draws:
        draw_cache.write_draws(sample.day, key, survey_fit.serialize_draws())
    release_memory()
    return survey_fit


def _compute_cache_key(sample: SurveySample, quick: bool) -> str:
    """Hash everything that the draws of `fit_survey` depend on."""
    return compute_hash(
        sample.window.fingerprint,
        sample.ballot.fingerprint,
        *sample.population.hashes.values(),
        sample.population.config.fit_settings,
        METHOD_VERSION,
        str(quick),
    )
