"""Who reaches the run-off for one office, and each likely pair."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from forecast.domain import Forecast
from forecast.rendering.view_models import OutcomeView, PartyView

MIN_LISTED_PROBABILITY = 0.005
MAX_LISTED_PAIRS = 6


@dataclass(frozen=True)
class PairView:
    """`share`, its bounds and `win_probability` are those of `leader`, if this pair meets."""

    leader: PartyView
    rival: PartyView
    probability: float
    share: float
    low: float
    high: float
    win_probability: float
    poll_count: int


@dataclass(frozen=True)
class RunoffView:
    finalists: list[OutcomeView]
    """Each candidate's probability of being in the run-off, in descending order."""
    pairs: list[PairView]
    outright_probability: float

    @classmethod
    def from_forecast(cls, forecast: Forecast, parties: Mapping[str, PartyView]) -> Self | None:
        """Return None unless a national run-off is possible, and its first round is being forecast."""
        runoffs, national = forecast.tables.runoffs, forecast.national
        if runoffs is None or runoffs.empty or forecast.record.round_number == 2:
            return None
        probabilities = national.set_index("party")["runoff_probability"]
        finalists = [
            OutcomeView(parties[str(code)].name, probability, parties[str(code)])
            for code, probability in probabilities.sort_values(ascending=False).items()
            if probability >= MIN_LISTED_PROBABILITY
        ]
        likely = runoffs[runoffs["probability"] >= MIN_LISTED_PROBABILITY].head(MAX_LISTED_PAIRS)
        pairs = [
            PairView(parties[leader], parties[rival], *figures)
            for leader, rival, *figures in likely.itertuples(index=False)
        ]
        outright = national["outright_probability"].sum()
        return (
            cls(finalists, pairs, outright * (outright >= MIN_LISTED_PROBABILITY))
            if pairs
            else None
        )
