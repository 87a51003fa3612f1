"""Who is likely to reach, or has reached, the second round of each seat."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields

from forecast.domain import Forecast
from forecast.domain.first_round import Status
from forecast.rendering.view_models import PartyView

MIN_LISTED_PROBABILITY = 0.005


@dataclass(frozen=True)
class RunoffRow:
    party: PartyView
    candidate: str
    outright_probability: float
    qualification_probability: float
    runoff_probability: float
    first_round_share: float
    """The real percentage of the party's leading candidate; zero until the first round."""

    @property
    def status(self) -> Status:
        """Valid after the first round, when each probability is 0 or 1."""
        if self.outright_probability:
            return Status.ELECTED
        if self.runoff_probability:
            return Status.QUALIFIED
        return Status.WITHDREW if self.qualification_probability else Status.ELIMINATED


def build_runoff_rows(
    forecast: Forecast, parties: Mapping[str, PartyView]
) -> dict[str, list[RunoffRow]]:
    """By contest code, strongest first. It is empty unless seats are filled in two rounds."""
    by_contest: dict[str, list[RunoffRow]] = defaultdict(list)
    if "qualification_probability" not in forecast.areas:
        return by_contest
    rows = forecast.areas.merge(forecast.tables.candidates, on=["area", "party"])
    rows = rows.assign(
        first_round_share=rows.get("first_round_share", 0.0),
        survival=rows["outright_probability"] + rows["runoff_probability"],
    ).query("first_round_share > 0 or survival >= @MIN_LISTED_PROBABILITY")
    rows = rows.sort_values(["first_round_share", "survival"], ascending=False)
    for area, code, *values in rows[
        ["area", *(each.name for each in fields(RunoffRow))]
    ].to_numpy():
        by_contest[area].append(RunoffRow(parties[code], *values))
    return by_contest
