"""The hyperparameters of the national poll model."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from forecast.config.sources import ConfigSection


class PollHyperparameters(ConfigSection, serialize_by_alias=True, validate_by_name=True):
    """Standard deviations are of square-root shares, so 0.01 is one point at a share of 50%.

    Those that scale with the share are given for a share of 25%, among 5 effective lists.
    """

    random_walk_sd: PositiveFloat = Field(alias="step")
    """The daily innovation of opinion at typical volatility. It sets the decay of a poll's weight."""
    house_effect_sd: PositiveFloat = Field(alias="lean")
    """The error that is common to all polls by one pollster."""
    min_poll_sd: PositiveFloat = Field(alias="scatter")
    """The lower bound on a poll's independent error, however large its sample."""
    out_of_scope_sd: NonNegativeFloat = Field(alias="other_election")
    """The error that is common to all polls that ask about another election."""
    industry_bias_sd: PositiveFloat = Field(alias="bias")
    """The error that is common to all pollsters, even on the eve of the election."""
    drift_sd: NonNegativeFloat = Field(alias="drift")
    """Future change in opinion with one day left. Its variance is proportional to sqrt(days left)."""
    swing_error_scale: NonNegativeFloat = Field(alias="moved")
    """Additional error per unit of change in square-root share since the previous election."""
    share_exponent: NonNegativeFloat = Field(alias="size_power")
    """Errors against the result are proportional to this power of the share."""
    fragmentation_exponent: NonNegativeFloat
    """Industry bias and drift are proportional to this power of the effective number of lists."""
    mean_reversion_rate: NonNegativeFloat = Field(alias="pull")
    """The decay rate of the change since the previous election, per sqrt(days left)."""
    lead_shrinkage_rate: NonNegativeFloat = Field(alias="levelling")
    """The decay rate of the gap between two lists near 50%, per sqrt(days left)."""
    unpolled_sd: PositiveFloat = Field(alias="unpolled")
    """The error of a share that is predicted from the previous result alone."""
