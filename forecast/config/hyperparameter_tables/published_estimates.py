"""The hyperparameters of other forecasters' published estimates."""

from pydantic import PositiveFloat

from forecast.config.sources import ConfigSection


class PublishedEstimateHyperparameters(ConfigSection):
    """The model and every forecaster have one error in common, and each has its own besides.

    The two ratios are of variances, to that of the model's own error.
    """

    shared_variance_ratio: PositiveFloat
    """For the error that the model and all forecasters have in common."""
    forecaster_variance_ratio: PositiveFloat
    """For one forecaster's own error, on the eve of the vote."""
    level_sd: PositiveFloat
    """Of the difference between a forecaster's national square-root share and the model's."""
