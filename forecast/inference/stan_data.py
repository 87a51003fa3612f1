"""Build the data block of stan/categorical.stan. Its indices are one-based."""

import numpy as np
from scipy import sparse

from forecast.inference.cmdstan import StanValues
from forecast.inference.newton import QUANTILE_Z_SCORE, LaplaceApproximation
from forecast.inference.regression import (
    LOG_SCALE_PRIOR_MEAN,
    LOG_SCALE_PRIOR_SD,
    Likelihood,
    Regression,
)
from forecast.inference.whitening import Whitening, build_whitening
from forecast.runtime import group_rows

MAX_SCALE_BEND = 0.8


def build_stan_data(likelihood: Likelihood, approximation: LaplaceApproximation) -> StanValues:
    """Encode the regression, and the whitening that `approximation` gives.

    The caller adds `gradient_multiplier`, which depends on the step size.
    """
    coefficients = likelihood.regression.coefficients
    return {
        "outcomes": likelihood.regression.outcome_count,
        "coefficients": coefficients.size,
        **_encode_design(likelihood),
        **_encode_cells(likelihood),
        **_encode_predictors(likelihood.regression),
        "scales": len(approximation.scales),
        "scale_of": coefficients.padded_scale_index + 1,
        "prior_sd": coefficients.compute_prior_sd(approximation.scales),
        "log_scale_prior_mean": LOG_SCALE_PRIOR_MEAN,
        "log_scale_prior_sd": LOG_SCALE_PRIOR_SD,
        "log_scale_estimate": np.log(approximation.scales),
        **_encode_scale_transforms(approximation),
        **_encode_whitening(build_whitening(coefficients, approximation)),
    }


def _encode_scale_transforms(approximation: LaplaceApproximation) -> StanValues:
    """Fit a hyperbola from a standard normal to each log scale's three quantiles.

    The bend captures skew: a weakly identified scale has a long lower tail.
    """
    low, median, high = approximation.log_scale_quantiles - np.log(approximation.scales)
    slope = (high - low) / (2 * QUANTILE_Z_SCORE)
    bend = ((high + low) / 2 - median) / (np.hypot(1, QUANTILE_Z_SCORE) - 1)
    return {
        "scale_median": median,
        "scale_slope": slope,
        "scale_bend": (bend / slope).clip(-MAX_SCALE_BEND, MAX_SCALE_BEND),
    }


def _encode_design(likelihood: Likelihood) -> StanValues:
    """Encode the stacked design tables in outcome-major order, without the area predictors."""
    regression, stacked = likelihood.regression, likelihood.stacked_design
    rows, columns = stacked.shape
    by_outcome = np.arange(rows).reshape(-1, regression.outcome_count).T.ravel()
    is_slope = np.isin(np.arange(columns), regression.predictors.slope_index)
    without_slopes = stacked[by_outcome] @ sparse.diags_array(~is_slope * 1.0)
    return {"table_rows": rows // regression.outcome_count, **_encode_csr("design", without_slopes)}


def _encode_cells(likelihood: Likelihood) -> StanValues:
    """Encode the cells in layers: the n-th cell of each covariate pattern is in layer n."""
    regression, cell_count = likelihood.regression, len(likelihood.cell_totals)
    first, second, area, stratum = (table.row_index for table in regression.tables)
    # Patterns with more cells come first, so that every layer is a prefix of the patterns.
    pattern, _ = group_rows([first, second], cell_count)
    cells_in_pattern = np.bincount(pattern)[pattern]
    pattern, cell_of_pattern = group_rows(
        [cells_in_pattern.max() - cells_in_pattern, pattern], cell_count
    )
    _, cell_of_stratum = group_rows([stratum], cell_count)
    by_pattern = np.lexsort((stratum, pattern))
    layer = np.arange(cell_count) - np.searchsorted(pattern[by_pattern], pattern[by_pattern])
    order = by_pattern[np.argsort(layer, kind="stable")]
    second_starts, sampled_areas = first.max() + 1, np.unique(regression.cell_area_index)
    return {
        "patterns": len(cell_of_pattern),
        "pattern_first": first[cell_of_pattern] + 1,
        "pattern_second": second_starts + second[cell_of_pattern] + 1,
        "areas": len(sampled_areas),
        "strata": len(cell_of_stratum),
        "stratum_area": area[cell_of_stratum] + 1,
        "standing": regression.standing[sampled_areas].T.astype(int),
        "layers": layer.max() + 1,
        "layer_size": np.bincount(layer),
        "cell_stratum": stratum[order] + 1,
        "cell_total": likelihood.cell_totals[order],
        "sufficient": likelihood.sufficient_statistics,
    }


def _encode_predictors(regression: Regression) -> StanValues:
    """Encode area predictors densely, which is faster. A zero row keeps the matrix non-empty."""
    values = np.insert(regression.predictors.values, 0, 0, axis=1).T
    slope_index = np.insert(regression.predictors.slope_index, 0, -1, axis=0).T
    return {
        "predictors": len(values),
        "predictor_values": values,
        "slope_of": slope_index.clip(0) + 1,
        "has_slope": (slope_index >= 0).astype(int),
    }


def _encode_whitening(whitening: Whitening) -> StanValues:
    return {
        **{name: value for name, value in vars(whitening).items() if not sparse.issparse(value)},
        **_encode_csr("sparse_root", whitening.sparse_root),
        **_encode_csr("passing", whitening.passing),
        "dense": len(whitening.dense_mode),
        "sparse": len(whitening.sparse_mode),
        "couplings": len(whitening.coupling_in),
        "blocks": len(whitening.block_end),
        "position": whitening.position + 1,
        "dense_scale": whitening.dense_scale + 1,
        "sparse_scale": whitening.sparse_scale + 1,
    }


def _encode_csr(name: str, matrix: sparse.csr_array) -> StanValues:
    matrix = matrix.sorted_indices()
    return {
        f"{name}_entries": matrix.nnz,
        f"{name}_values": matrix.data,
        f"{name}_columns": matrix.indices + 1,
        f"{name}_starts": matrix.indptr + 1,
    }
