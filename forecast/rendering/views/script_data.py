"""The data from which the what-if page and the coalition builder recount simulations."""

import base64
from typing import Any

import numpy as np

from forecast.rendering.views.forecast_view import ForecastView

MAX_VALUES, MIN_SIMULATIONS, MAX_SIMULATIONS = 1_200_000, 100, 1_000
"""The simulations that are sent hold at most MAX_VALUES shares, within the other two bounds."""
MAX_COALITION_SIMULATIONS, FIRST_CODE_POINT = 100_000, ord("#")
SLIDER_MARGIN = 20
"""The points by which a slider extends beyond a party's estimate and previous share."""
MAX_LOCAL_SHARE = 0.95
"""No slider gives a party a larger fraction of the votes in the areas where it stands."""


def build_sliders(view: ForecastView) -> list[dict[str, Any]]:
    """List each party's national standing with the `least` and `most` of its slider, in percent."""
    limits = 100 * MAX_LOCAL_SHARE * view.vote_weights.to_numpy() @ _find_standing_parties(view)
    sliders = []
    for standing in view.ranking.shares:
        if standing.party.members or not limits[standing.party.number]:
            continue
        low, high = sorted([standing.share, standing.previous or standing.share])
        maximum = min(np.ceil(high + SLIDER_MARGIN), limits[standing.party.number])
        minimum = max(0, int(low - SLIDER_MARGIN))
        sliders.append(
            {"standing": standing, "least": minimum, "most": max(maximum, standing.share)}
        )
    return sliders


def build_recount_data(view: ForecastView) -> dict[str, Any]:
    """Build the argument of `whatIf` in site/what-if.js.

    `roots` has one byte for each simulation and standing party: 255 times the square root of its
    share as a fraction.
    """
    is_standing = _find_standing_parties(view)
    count = int(np.clip(MAX_VALUES // is_standing.sum(), MIN_SIMULATIONS, MAX_SIMULATIONS))
    roots = np.sqrt(view.forecast.get_area_simulations()[:count, is_standing] / 100)
    seats = {row.party.code: [row.low, row.central, row.high] for row in view.seat_estimates}
    shares = {standing.party.code: standing.share for standing in view.national}
    holdovers = view.forecast.holdovers
    return {
        "parties": [
            {key: getattr(party, key) for key in ("code", "name", "colour", "letter")}
            | {
                "ink": party.ink,
                "seats": seats.get(code),
                "printedShare": shares.get(code, 0),
                "holdovers": int(holdovers[code]),
            }
            for code, party in view.parties.items()
        ],
        "majority": view.majority if seats else None,
        "chamberSize": view.run.chamber,
        "tieBreak": view.simulations.tie_break_index,
        "evenSplit": view.outlook.even_split if view.system.reports_even_split else None,
        "byChance": view.scale.toss_up_rating is not None,
        "bounds": view.scale.bounds,
        "sides": [
            {"members": s.members, "chance": s.wins, "seats": [s.low, s.central, s.high]}
            for s in view.outlook.sides
        ],
        "blocs": [bloc.members for bloc in view.outlook.blocs],
        "scenarios": [scenario.chance for scenario in view.scenarios],
        "contests": [
            {
                "name": contest.name,
                "address": contest.address,
                "seats": contest.seats,
                "weight": round(weight, 9),
                "favourite": contest.favourite.party.number,
                "parties": [s.party.number for s in standings],
                "shares": [round(s.unrounded_share, 5) for s in standings],
                "printedShares": [s.share for s in standings],
                "chances": [s.chance for s in standings],
                "eligible": [int(s.can_win) for s in standings],
                "caucuses": [int(caucuses[s.party.number]) for s in standings],
            }
            for contest, weight, caucuses in zip(
                view.contests.values(),
                view.vote_weights.to_numpy(),
                view.forecast.caucus_indices,
                strict=True,
            )
            for standings in [sorted(contest.standings, key=lambda s: s.party.number)]
        ],
        "roots": base64.b64encode((255 * roots).round().astype(np.uint8).tobytes()).decode(),
    }


def build_coalition_data(view: ForecastView) -> dict[str, Any]:
    """Encode the simulated seats for site/coalitions.js.

    `columns` has a string for each party and a last one for the majority threshold. A character's
    code point plus its column's offset is a number of seats. `published` has the values that
    other pages show, so that the script reproduces them exactly.
    """
    simulations, outlook = view.simulations, view.outlook
    seats = np.column_stack([simulations.party_totals, simulations.majorities])[
        :MAX_COALITION_SIMULATIONS
    ]
    offsets = seats.min(axis=0) - FIRST_CODE_POINT
    sisters = [
        view.outlook_builder.build_bloc("", [index])
        for members in view.sisters.values()
        for index in members
    ]
    return {
        "offsets": offsets.tolist(),
        "tieBreak": simulations.tie_break_index,
        "unmodelledSeats": simulations.unmodelled_seats,
        "columns": ["".join(map(chr, column)) for column in (seats - offsets).T],
        "published": [
            {
                "members": sorted(bloc.members),
                "seats": [bloc.low, bloc.central, bloc.high],
                "chance": bloc.majority,
            }
            for bloc in outlook.blocs + outlook.sides + sisters
        ],
    }


def _find_standing_parties(view: ForecastView) -> np.ndarray:
    """Shape (contests, parties): whether the party has a positive share in the contest."""
    shares = view.forecast.areas.pivot(index="area", columns="party", values="share")
    return shares.reindex(index=list(view.contests), columns=list(view.parties)).to_numpy() > 0
