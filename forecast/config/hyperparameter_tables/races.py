"""The hyperparameters of races between candidates. docs/races.md describes their role.

Margins are on the arcsine scale, on which 0.01 is one point in a close race. The *candidate scale*
is the sd of the previous margins that partisan lean and incumbency do not explain.
"""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from forecast.config.sources import ConfigSection


class RaceAverageHyperparameters(ConfigSection):
    """The quantities that are fitted in closed form."""

    candidate_scale: PositiveFloat
    """Its value for an election without a previous result."""
    unpolled_sd: NonNegativeFloat
    """The sd of the national margin about a tie, for an election without national polls."""
    minor_share: float = Field(gt=0, lt=0.5)
    """The mean fraction of a minor candidate in a race that has both sides."""
    minor_sd: NonNegativeFloat
    """The sd of that candidate's root share."""
    one_sided_minor_share: float = Field(gt=0, lt=0.5)
    """The mean total fraction of the minor candidates in a race that has only one side."""
    one_sided_minor_sd: NonNegativeFloat
    sponsor_bias: float
    """The amount by which a poll overstates the log odds of its sponsor's party."""


class RacePriorHyperparameters(ConfigSection):
    """The regression of a race's margin on its covariates, and the errors of that regression."""

    national_slope: NonNegativeFloat
    """The coefficient of the margin in national polls."""
    lean_halving_scale: PositiveFloat
    """The candidate scale at which the coefficient of partisan lean is 1/2. It is 1 at scale 0."""
    incumbency: NonNegativeFloat
    """The incumbent's advantage, in units of the candidate scale."""
    incumbent_retention: NonNegativeFloat
    """The coefficient of the previous residual in a race with an incumbent."""
    open_retention: NonNegativeFloat
    """The same coefficient in any other race."""
    area_sd: PositiveFloat
    """The idiosyncratic error at a candidate scale of 0."""
    candidate_sd: NonNegativeFloat
    """A further idiosyncratic error, in units of the candidate scale."""
    region_sd: NonNegativeFloat
    """The total error that is shared within the groups of the areas' label columns."""
    predictor_sd: NonNegativeFloat
    """The total error that is shared along the areas' numeric columns."""
    lean_slope_sd: NonNegativeFloat
    """The error in the coefficient of partisan lean."""
    candidate_slope_sd: NonNegativeFloat
    """The error in `incumbency`, and the independent error in the retention coefficients."""
