"""The national charts and tables of the front page and of a day's page."""

from collections import defaultdict
from typing import Any

import numpy as np

from forecast.rendering.charts.dot_charts import build_dot_plot, build_hemicycle
from forecast.rendering.rounding import round_to_percent, round_to_total
from forecast.rendering.view_models import OutcomeView, PartyView, SeatRow
from forecast.rendering.views.attribution_view import AttributionView
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.outlook_builder import compute_seat_interval
from forecast.rendering.views.party_ranking import exclude_sisters
from forecast.rendering.wording.proportional import find_rule_description

MAX_CLOSEST_CONTESTS, MAX_TIPPING_POINTS = 8, 3


def build_overview_context(view: ForecastView) -> dict[str, Any]:
    """Build the variables of templates/overview.html. A section that does not apply is empty."""
    wording, simulations = view.wording, view.simulations
    sides = wording.order_seat_rows(
        [
            {"party": row.party, "seats": row.central, "modelled": row.modelled}
            for row in exclude_sisters(view.ranking.seats)
            if row.central
        ]
    )
    rows = [
        row
        for side in sides
        for row in view.seats
        if row["seats"] and row["party"] in (side["party"], *side["party"].members)
    ]
    totals = simulations.totals if view.seats else view.tables.simulated_shares.to_numpy()
    return {
        "facing": sides,
        "hemicycle": "hemicycle" in wording.sections
        and build_hemicycle(_split_holdovers(rows), view.majority),
        "hundred": view.outcomes
        and build_dot_plot(
            totals[:, view.leader.number], simulations.winners, view.outcomes, wording.winning_line
        ),
        "chamber": summarize_chamber(view),
        "why": AttributionView(view).build_national_table(),
    }


def build_battleground(view: ForecastView) -> dict[str, Any]:
    """List the contests that decide the election. A list that does not apply is empty."""
    contests = (contest for contest in view.seat_contests.values() if contest.modelled)
    sections = view.wording.sections
    closest = sorted(contests, key=lambda c: view.scale.measure_safety(c.favourite, c.lead))
    return {
        "closest": closest[:MAX_CLOSEST_CONTESTS],
        "favoured": _count_favourite_seats(view) if "favourite_seats" in sections else [],
        "tipping_points": _find_tipping_points(view) if "tipping_points" in sections else [],
    }


def summarize_chamber(view: ForecastView) -> dict[str, Any]:
    """Describe the thresholds, bonus, tiers and size of a chamber that lists fill.

    Parties are ranked where their threshold, bonus or overhang is in doubt.
    If no threshold is in doubt, `any_seat` has the probabilities of winning a seat instead.
    """
    if "chamber" not in view.wording.sections:
        return defaultdict(tuple)
    rows, seats = [row for row in view.seats if row["modelled"]], view.simulations.party_totals

    def rank_parties(probabilities: list[float], max_percent: int = 99) -> list[OutcomeView]:
        outcomes = [
            OutcomeView(row["party"].name, probability, row["party"])
            for row, probability in zip(rows, probabilities, strict=True)
            if 1 <= round_to_percent(probability) <= max_percent
        ]
        return sorted(outcomes, key=lambda outcome: -outcome.chance)

    threshold = rank_parties([row.get("threshold_probability", 0) for row in rows])
    any_seat = rank_parties([np.mean(seats[:, row["party"].number] > 0) for row in rows])
    low, high = compute_seat_interval(seats.sum(axis=1) + view.unmodelled_seats)
    rule = find_rule_description(view.wording)
    return {
        "threshold_rules": list(rule.describe_thresholds()) if rule else [],
        "bonus_rules": list(rule.describe_bonus()) if rule else [],
        "bonus": rank_parties([row.get("bonus_probability", 0) for row in rows], 100),
        "tiers": _split_seats_by_tier(view, rows) if rule and rule.rule.has_two_tiers else [],
        "upper_tier_noun": rule.added_noun if rule else "",
        "threshold": threshold,
        "any_seat": [] if threshold else any_seat,
        "overhang": rank_parties([row.get("overhang_probability", 0) for row in rows], 100),
        "sizes": (low, high) if low < high else None,
    }


def _split_seats_by_tier(view: ForecastView, rows: list[SeatRow]) -> list[dict[str, Any]]:
    """Each party's mean `local` and `upper` seats and `unseated` winners, to one decimal."""
    unseated: dict[str, float] = defaultdict(float)
    for contest in view.contests.values():
        for standing in contest.standings if contest.seated_fractions else ():
            fraction = contest.seated_fractions.get(standing.party.code, 1)
            unseated[standing.party.code] += standing.unrounded_chance * (1 - fraction)
    tiers = []
    for row in (row for row in rows if "mean_local" in row):
        party, elected = row["party"], row["mean"] - row.get("holdovers", 0)
        local, upper = round_to_total([row["mean_local"], max(elected - row["mean_local"], 0)], 1)
        means = {"local": local, "upper": upper, "unseated": round(unseated[party.code], 1)}
        if any(means.values()):
            tiers.append({"party": party, **means})
    return tiers


def _split_holdovers(rows: list[SeatRow]) -> list[SeatRow]:
    """Give each party's holdovers a row, drawn like unmodelled seats, on the side of the nearer end."""
    parts = []
    for index, row in enumerate(rows):
        party, holdovers = row["party"], row.get("holdovers", 0)
        fixed = PartyView.from_label(party.code, party.name, party.colour)
        pair = [{"party": fixed, "seats": holdovers}, row | {"seats": row["seats"] - holdovers}]
        parts += pair if 2 * index < len(rows) else pair[::-1]
    return [part for part in parts if part["seats"]]


def _count_favourite_seats(view: ForecastView) -> list[dict[str, Any]]:
    """Count the seats in which each of the two largest sides is the favourite, and its holdovers.

    Empty if the counts equal the parties' central estimates.
    """
    favourites = np.array([contest.favourite.party.number for contest in view.contests.values()])
    seats = view.forecast.count_contest_seats(favourites) + view.forecast.holdovers.to_numpy()
    largest = [
        {"party": side.party, "seats": sum(seats[i] for i in side.members), "central": side.central}
        for side in view.outlook.sides[:2]
    ]
    return largest if any(row["seats"] != row["central"] for row in largest) else []


def _find_tipping_points(view: ForecastView) -> list[tuple[ContestView, float]]:
    """List the contests that are likeliest to complete the leader's majority."""
    contests = list(view.contests.values())
    chances = view.simulations.compute_tipping_probabilities(view.outlook.sides[0].members)
    likeliest = np.argsort(-chances, kind="stable")[:MAX_TIPPING_POINTS]
    return [(contests[index], chances[index]) for index in likeliest if chances[index]]
