"""The sentences that say how a chamber's totals are made up, under any electoral system."""

from collections.abc import Iterator, Mapping

from forecast.domain import Forecast, compute_majority
from forecast.rendering.view_models import PartyView
from forecast.rendering.wording.formatting import join_names


def describe_chamber(forecast: Forecast, parties: Mapping[str, PartyView]) -> Iterator[str]:
    """Describe the holdovers, caucuses and tie-break, where there are any."""
    record, holdovers = forecast.record, forecast.holdovers.sort_values(ascending=False)
    if holdovers.any():
        counts = [
            f"{parties[code].name} {seats}" for code, seats in dict(holdovers).items() if seats
        ]
        yield f"The totals include the seats that are not up for election: {join_names(counts)}."
    if holdovers.any() or "caucus" in forecast.tables.candidates:
        yield "An independent who sits with a party counts toward that party’s seats."
    if record.tie_break and (record.majority_varies or record.chamber % 2 == 0):
        yield (
            f"The tie-break goes to {parties[record.tie_break].name}, for whom "
            f"{compute_majority(record.chamber, True)} seats are enough."
        )
