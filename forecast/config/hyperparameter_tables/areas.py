"""The hyperparameters of swing and of its errors."""

from pydantic import Field, PositiveFloat

from forecast.config.sources import ConfigSection


class SwingHyperparameters(ConfigSection, serialize_by_alias=True, validate_by_name=True):
    """A party's share in an area is a power of its previous share there, times log-linear effects."""

    log_exponent: float = Field(alias="power")
    """The log of that exponent, for a party whose national share is unchanged."""
    exponent_slope: float = Field(alias="flattening")
    """The decrease in `log_exponent` per unit increase in the party's national log share."""
    pooled_log_exponent: float = Field(alias="pooled_power")
    """Added to `log_exponent` for the pooled party."""
    residual_decay: float = Field(alias="quirk")
    """The fraction that is removed of the previous log share's residual on region and predictors."""
    incumbency_effect: float = Field(alias="incumbent")
    """Added to the log share of the party that won the area."""
    tactical_squeeze: float = Field(alias="squeeze")
    """Subtracted from the log share of a party below second place, where the first two were tied."""
    new_candidate_effect: float = Field(alias="newly_standing")
    """The log ratio of a party's share where it did not stand to its mean share where it did."""


class AreaErrorHyperparameters(ConfigSection, serialize_by_alias=True, validate_by_name=True):
    """Errors of the swing prior, for a party with no national swing on 50% in areas of 50,000 voters."""

    area_sd: PositiveFloat = Field(alias="area")
    region_sd: PositiveFloat = Field(alias="region")
    predictor_sd: PositiveFloat = Field(alias="predictors")
    slope_sd: PositiveFloat = Field(alias="slope")
    """Of the slope on the party's own square-root share."""
    position_sd: PositiveFloat
    """Of the effect of being the holder, the challenger, or in a close race."""
    strength_sd: PositiveFloat
    """Of the slope on each party's previous square-root share."""
    party_size_exponent: float
    """`slope_sd` and `position_sd` are proportional to this power of the party's mean share."""
    voter_exponent: float = Field(alias="by_voters")
    """Errors are proportional to this power of the median number of voters in an area."""
    share_exponent: float = Field(alias="by_share")
    """Errors are proportional to this power of the share."""
    variance_doubling_swing: PositiveFloat = Field(alias="movement")
    """The national change in square-root share at which the error variance doubles."""
    new_candidate_scale: PositiveFloat = Field(alias="newly_standing")
    """The multiplier of `area_sd` where the party did not stand previously."""
    pooled_scale: PositiveFloat = Field(alias="pooled")
    """The multiplier of `area_sd` for the pooled party, and in areas that were won unopposed."""


class NewPartyHyperparameters(ConfigSection, serialize_by_alias=True, validate_by_name=True):
    """Errors about a uniform share, for a party that has no previous result."""

    area_sd: PositiveFloat = Field(alias="area")
    region_sd: PositiveFloat = Field(alias="region")
    predictor_sd: PositiveFloat = Field(alias="predictors")
    strength_sd: PositiveFloat
    share_exponent: float = Field(alias="by_share")
