"""The cached summary of a release, from which the archive, the feed and the history are built."""

from datetime import date
from typing import NamedTuple

from pydantic import BaseModel

from forecast.config import POOLED_COLOUR
from forecast.rendering.view_models import EstimateRow, OutcomeView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.input_changes import InputSummary


class SummaryValue(NamedTuple):
    """One estimate on one day. A probability has no `bounds`."""

    name: str
    colour: str
    value: float
    bounds: tuple[float, float] | None = None
    is_sister: bool = False


SummaryValues = dict[str, SummaryValue]
"""In rank order, by a key that is stable across days."""


class ReleaseSummary(BaseModel):
    day: date
    headline: str
    summary: str
    quick: bool
    is_nowcast: bool
    inputs: InputSummary
    seats: SummaryValues
    shares: SummaryValues
    likeliest: SummaryValue | None
    """The likeliest of the outcomes that the headline is about."""
    outcomes: SummaryValues
    majorities: SummaryValues
    """In a proportional chamber, each coalition's and each party's probability of a majority."""


def summarize_release(view: ForecastView) -> ReleaseSummary:
    """Extract what the archive, the feed and the history need from one release."""
    wording = view.wording
    return ReleaseSummary(
        day=view.day,
        headline=view.headline,
        summary=f"{view.summary} {wording.target_note}".strip(),
        quick=view.run.quick,
        is_nowcast=wording.is_nowcast,
        inputs=InputSummary.from_forecast(view.forecast),
        seats=_summarize_estimates(view.ranking.seats),
        shares=_summarize_estimates([standing.estimate for standing in view.ranking.shares]),
        likeliest=next(
            (SummaryValue(o.label, POOLED_COLOUR, o.chance) for o in view.headline_outcomes), None
        ),
        outcomes=_summarize_outcomes(wording.list_reported_outcomes(view.outlook)),
        majorities=_summarize_outcomes(wording.list_majority_outcomes(view.outlook)),
    )


def _summarize_estimates(rows: list[EstimateRow]) -> SummaryValues:
    return {
        row.party.code: SummaryValue(
            row.party.name,
            row.party.colour,
            row.central,
            (round(row.low, 2), round(row.high, 2)),
            row.party.is_sister,
        )
        for row in rows
        if row.modelled
    }


def _summarize_outcomes(outcomes: list[OutcomeView]) -> SummaryValues:
    return {
        outcome.label: SummaryValue(
            outcome.label, outcome.party.colour if outcome.party else POOLED_COLOUR, outcome.chance
        )
        for outcome in sorted(outcomes, key=lambda outcome: -outcome.chance)
    }
