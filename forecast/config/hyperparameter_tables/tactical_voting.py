"""The hyperparameters of tactical voting between allies."""

from pydantic import Field

from forecast.config.sources import ConfigSection


class TacticalVotingHyperparameters(ConfigSection):
    transfer_rate: float = Field(ge=0, le=1)
    """The fraction of the allies' voters who vote tactically where the leading ally ties with a rival."""
