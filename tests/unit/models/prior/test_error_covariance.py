import numpy as np
import pandas as pd

from forecast.config import ErrorSettings, load_hyperparameters
from forecast.domain import Areas, Ballot, build_plain_candidates
from forecast.models.prior.error_covariance import AreaErrorScales


def compute_scales(voter_count):
    areas, votes_cast = Areas(pd.DataFrame(index=range(100))), np.full(100, voter_count)
    ballot = Ballot.create(areas, build_plain_candidates("ab"), previous_votes_cast=votes_cast)
    return AreaErrorScales.from_hyperparameters(ballot, load_hyperparameters().change)


def test_area_error_shrinks_with_area_size_unless_overridden():
    assert compute_scales(2_500_000).area_sd < 0.7 * compute_scales(50_000).area_sd
    assert compute_scales(2_500_000).apply_overrides(ErrorSettings(area=3)).area_sd == 0.03
