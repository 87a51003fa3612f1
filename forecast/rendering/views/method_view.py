"""What the method page says about one forecast."""

from dataclasses import asdict
from typing import Any

from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.formatting import join_names

PERSON, AREA, TIME = "About each person", "About each {area}", "Over time"
INTERACTION = "In combination"
BUILT_IN_TERMS = {
    "area": (AREA, "Whatever else sets the {area} apart"),
    "spatial": (AREA, "What its neighbours are like"),
    "own_share": (AREA, "Each {party}’s own strength there last time"),
    "incumbent": (AREA, "Who won there last time"),
    "new_candidate": (AREA, "Who is standing there for the first time"),
    "day": (TIME, "The day of the interview"),
    "trend": (TIME, "The trend from day to day"),
}
"""The heading and description of each term that is not one of the publisher's columns."""


def build_method_context(view: ForecastView) -> dict[str, Any]:
    """Build the variables of templates/method.html."""
    run, tables, parties = view.run, view.tables, list(view.parties.values())
    has_previous = not tables.previous.empty
    is_anchored = run.anchors.previous if run.anchors else not run.has_candidate_races
    uses_swing_prior = run.method == "combined" and is_anchored
    sisters = {name: [parties[i].name for i in members] for name, members in view.sisters.items()}
    pooled = next((standing.party for standing in view.national if standing.party.pooled), None)
    candidates = tables.candidates[tables.candidates["area"].isin(view.seat_contests)]
    winnable_counts = candidates.groupby("party")["can_win"].sum()
    polls = tables.polls
    return {
        "has_previous": has_previous,
        "swings": uses_swing_prior and has_previous and not view.forecast.countries,
        "allies": [
            join_names([view.parties[code].name for code in codes])
            for codes in view.config.allies
            if uses_swing_prior and set(codes) <= set(view.parties)
        ],
        "has_local_polls": polls is not None and any(polls["used"] & (polls["area"] != "")),
        "rules": list(view.wording.describe_rules(sisters)),
        "assumed": [contest for contest in view.contests.values() if not contest.modelled],
        "pooled": pooled and {"party": pooled, "contests": int(winnable_counts[pooled.code])},
        "terms": _describe_terms(view),
    }


def _describe_terms(view: ForecastView) -> dict[str, list[str]]:
    """Describe the survey model's terms, grouped by heading."""
    nouns = asdict(view.wording.nouns)
    person_variables = set() if view.tables.groups is None else set(view.tables.groups["variable"])

    def describe_variable(name: str) -> tuple[str, str]:
        if name in BUILT_IN_TERMS:
            return BUILT_IN_TERMS[name][0], BUILT_IN_TERMS[name][1].format_map(nouns)
        if name in person_variables:
            return PERSON, view.get_label(name)
        if name.startswith("previous_") and name not in view.config.site.labels:
            return AREA, "Its previous result"
        return AREA, view.get_label(name)

    by_heading: dict[str, list[str]] = {PERSON: [], AREA: [], TIME: [], INTERACTION: []}
    for fit in view.run.diagnostics.values():
        for term in (term for term in fit.terms if term != "intercept"):
            variables = dict.fromkeys(term.split(":"))
            headings, names = zip(*map(describe_variable, variables), strict=True)
            if len(names) == 1:
                by_heading[headings[0]].append(names[0])
            else:
                by_heading[INTERACTION].append(" with ".join(f"“{name}”" for name in names))
    return {
        heading.format_map(nouns): list(dict.fromkeys(descriptions))
        for heading, descriptions in by_heading.items()
        if descriptions
    }
