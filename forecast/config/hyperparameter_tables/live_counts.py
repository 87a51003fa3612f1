"""The hyperparameters of the count on election night."""

from pydantic import PositiveFloat

from forecast.config.sources import ConfigSection


class LiveCountHyperparameters(ConfigSection):
    bias_sd: PositiveFloat
    """Of the difference between the counted and the uncounted root shares of a party on 50%."""
    turnout_sd: PositiveFloat
    """Of the log of an area's total votes, given the change in turnout in similar areas."""
    counted_sd: PositiveFloat
    """Of the log of the total that the feed's `counted` implies."""
