"""The hyperparameters of polls of regions and single areas."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from forecast.config.sources import ConfigSection


class LocalPollHyperparameters(ConfigSection, serialize_by_alias=True, validate_by_name=True):
    """The measurement model of polls of a region or an area."""

    attenuation: PositiveFloat = Field(alias="gap_seen")
    """The slope of an area's polled deviation from the national share on its true deviation."""
    poll_sd: NonNegativeFloat = Field(alias="poll")
    """One poll's error in addition to sampling error."""
    house_effect_sd: NonNegativeFloat = Field(alias="firm")
    area_bias_sd: NonNegativeFloat = Field(alias="place")
    """The error that is common to all polls of one area."""
    shared_bias_sd: NonNegativeFloat = Field(alias="shared")
    """The error in level that is common to all local polls."""
    slope_sd: NonNegativeFloat = Field(alias="slope")
    """The error in `attenuation` that is common to all local polls."""
    predictor_sd: NonNegativeFloat = Field(alias="predictors")
    """The error along area predictors that is common to all local polls."""
    drift_sd: NonNegativeFloat = Field(alias="drift")
    """The change in an area's deviation from the national share over 100 days."""
    voter_exponent: float
    """`poll_sd`, `house_effect_sd`, `area_bias_sd` and `drift_sd` are proportional to this power of
    the number of voters in the polled areas, in millions.
    """
