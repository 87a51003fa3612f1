import numpy as np
import pytest
from pydantic import BaseModel, NonNegativeFloat, PositiveFloat

from forecast.domain import ShareDistribution
from forecast.evaluation.learning.likelihood import (
    apply_offsets,
    compute_deviance,
    fit_error_table,
    fit_table,
)


class Scales(BaseModel):
    area_sd: PositiveFloat
    factor_sd: NonNegativeFloat
    share_exponent: float
    unused: float = -0.3


TRUE_SCALES = Scales(area_sd=0.03, factor_sd=0.02, share_exponent=0.3)
INITIAL_SCALES = Scales(area_sd=0.1, factor_sd=0.005, share_exponent=0)


def simulate_model(area_count, party_count):
    """Return a function that builds a factor model, and a result drawn under `TRUE_SCALES`."""
    rng = np.random.default_rng(0)
    shares = rng.uniform(0.1, 0.6, (area_count, party_count))
    covariates = rng.normal(size=(party_count, area_count, 5))

    def build_distribution(scales):
        sd = scales.area_sd * (2 * shares) ** scales.share_exponent
        return ShareDistribution(shares, sd, scales.factor_sd * covariates)

    truth, unit = build_distribution(TRUE_SCALES), np.sqrt(3 / 5)
    factors = truth.factor_loadings @ rng.standard_t(5, (party_count, 5, 1))
    errors = unit * (factors[..., 0].T + truth.idiosyncratic_sd * rng.standard_t(5, shares.shape))
    return build_distribution, (np.sqrt(shares) + np.sqrt(1 - shares) * errors) ** 2


def test_fit_recovers_the_scales_of_simulated_errors():
    fitted = fit_error_table([simulate_model(200, 40)], INITIAL_SCALES)
    assert fitted.area_sd == pytest.approx(TRUE_SCALES.area_sd, rel=0.05)
    assert fitted.factor_sd == pytest.approx(TRUE_SCALES.factor_sd, rel=0.2)
    assert fitted.share_exponent == pytest.approx(TRUE_SCALES.share_exponent, abs=0.06)
    assert fitted.unused == INITIAL_SCALES.unused


def test_newton_fit_agrees_with_numerical_minimisation():
    build_distribution, actual = simulate_model(60, 8)
    expected = fit_table(
        lambda scales: compute_deviance(build_distribution(scales), actual), INITIAL_SCALES
    )
    fitted = fit_error_table([(build_distribution, actual)], INITIAL_SCALES)
    assert dict(fitted) == pytest.approx(dict(expected), rel=0.05)


def test_fit_without_scored_areas_keeps_the_initial_values():
    unopposed = ShareDistribution.from_point_mass(np.eye(2))
    assert fit_error_table([(lambda _: unopposed, np.eye(2))], INITIAL_SCALES) == INITIAL_SCALES


def test_offsets_are_on_the_log_scale_for_fields_that_cannot_be_negative():
    values = dict(apply_offsets(TRUE_SCALES, np.full(4, -np.log(2))))
    assert list(values.values()) == pytest.approx([0.015, 0.01, -0.393, -0.993], abs=1e-3)
