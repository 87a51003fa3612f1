"""The hyperparameters of single seats that are filled in two rounds."""

from pydantic import Field

from forecast.config.sources import ConfigSection


class SeatRunoffHyperparameters(ConfigSection):
    """Standard deviations are of logarithms."""

    personal_vote_exponent: float
    """A sitting member's first-round odds are divided by this power of the party's previous share."""
    minor_candidate_odds: float = Field(gt=0)
    """The median vote of each further candidate of a party, relative to its leading candidate's."""
    minor_candidate_sd: float = Field(ge=0)
    turnout: float = Field(gt=0, le=1)
    """Valid votes per elector in the first round, if the previous result does not give them."""
    turnout_shared_sd: float = Field(ge=0)
    turnout_area_sd: float = Field(ge=0)
    withdrawal_rate: float = Field(gt=0, lt=1)
    """The probability that a qualified candidate outside the first two withdraws."""
    ally_odds: float = Field(gt=0)
    """The transfers to a candidate of the same party or an ally, relative to any other's."""
    abstention_odds: float = Field(gt=0)
    """The transfers to nobody, on the same scale."""
    incumbency_effect: float
    """The gain in the logarithm of a sitting member's second-round vote."""
    national_share_exponent: float
    """The power of a party's national first-round share that multiplies its second-round vote."""
    shared_sd: float = Field(ge=0)
    """Of the error in a party's second-round vote that all seats share."""
    area_sd: float = Field(ge=0)
