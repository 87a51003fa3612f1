"""The hyperparameters of a run-off. Each is the sd of a margin, for each eliminated vote."""

from pydantic import Field

from forecast.config.sources import ConfigSection


class RunoffHyperparameters(ConfigSection):
    polled_transfer_sd: float = Field(ge=0, le=1)
    """The error of head-to-head polls, in addition to that of any poll."""
    unpolled_transfer_sd: float = Field(ge=0, le=1)
    """The further error if no pair is polled."""
