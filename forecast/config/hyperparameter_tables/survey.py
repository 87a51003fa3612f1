"""The hyperparameters of a survey's bias."""

from pydantic import Field, PositiveFloat

from forecast.config.sources import ConfigSection


class SurveyHyperparameters(ConfigSection, serialize_by_alias=True, validate_by_name=True):
    """The bias of a post-stratified survey."""

    scale_with_past_vote: PositiveFloat = Field(alias="with_past_vote")
    scale_without_past_vote: PositiveFloat = Field(alias="without_past_vote")
    """These two multiply the errors of the swing prior."""
    slope_sd: PositiveFloat = Field(alias="slope")
    """The additional error in the scale of differences between areas, without past vote."""
    national_bias_sd: PositiveFloat = Field(alias="lean")
    """The additional error in national shares, without past vote."""
