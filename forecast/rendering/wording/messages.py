"""The nouns and messages that a wording can override. Templates read them by name.

A message may refer to a noun or to `{majority}`. An empty message omits its sentence.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Nouns:
    area: str = "constituency"
    areas: str = "constituencies"
    seats: str = "seats"
    seat: str = ""
    """The singular of `seats`. If it is set, an area's page states its number of seats."""
    party: str = "party"
    share: str = "share of the vote"
    votes: str = "votes"
    people: str = "voters"
    product: str = "Forecast"
    event: str = "vote"
    election: str = "election"
    previous: str = "the last election"
    winning: str = "winning"
    """Describes first place in one area."""
    winner: str = "the winner"
    outright: str = "{} majority"
    """The label of the outcome in which a named side wins the election."""
    nobody: str = "No majority"
    """The label of the outcome with no winner. It is empty if there is always a winner."""
    ways: str = "100 ways it could go"
    closest: str = "The closest contests"
    scenarios: str = "Also possible"
    groups: str = "Who is voting how"

    def get_seat_noun(self, count: float) -> str:
        return (self.seat or "seat") if count == 1 else self.seats


DEFAULT_MESSAGES = {
    # Every page
    "range_note": (
        "Ranges hold 95 in 100 simulations, so about one result in twenty should fall outside "
        "its range."
    ),
    "nowcast_note": "These figures show what could happen if the {election} were held now.",
    "contender": "{party}",
    "subject": "election",
    "national_ballot": "",
    "area_ballot": "",
    # Front page and embed
    "short_range_note": "Ranges hold 95 in 100 simulations.",
    "totals_title": "{seats}",
    "axis_title": "{seats}",
    "axis_suffix": "",
    "majority_note": "It takes {majority} for a majority.",
    "recount_note": "",
    "interval_subject": "the result",
    "regrouping_note": "",
    "weighting_note": "",
    "winning_line": "{majority} or more",
    "reversal": "The winner of the most {votes} is beaten",
    "outcome_chart_title": "Chance of each outcome",
    "what_if_introduction": "Set any national shares",
    "shares_download": "National shares",
    # Areas
    "we_expect": "We expect",
    "lead_basis": "",
    "won": "won",
    "leader": "favourite",
    "leader_column": "Favourite",
    "leader_in": "Favourite in",
    "area_chance_title": "Chance of {winning}",
    "holder_note": "",
    "multiple_races_note": "",
    # Groups
    "electorate": "Those we expect to vote",
    # Polls
    "polls_title": "Polls",
    "trend_target": "The forecast is for polling day.",
    "reversion_reason": (
        "Rises and falls in the polls tend to fade, so we pull each {contender} part of the "
        "way back to its previous result, and trim the largest a little."
    ),
    "shrinkage_reason": "Leads in the polls tend to fade, so we narrow them a little.",
    # Method
    "custom_introduction": "",
    "not_voting": "Will not vote",
    "party_not_standing": "Chose a party that is not standing there",
    "swing_basis": ", in the way that places have moved in past elections",
    "countries_method": "",
    "weighting_method": "",
    "ballots_method": "",
    "rules_title": "From votes to {seats}",
    "misses": "polling misses",
    "pooled_limit": "how any one of them will do",
    "undecided_limit": "we will miss it if they lean to one side",
    "question_limit": "",
    # Result
    "majority_goal": "for a majority",
    "unit_rule_note": "",
    "tie": "",
    "winner_column": "Winner",
    "winner_in": "Won",
    "result_key": "Each {area} has the colour of its winner.",
}

LEAD_MESSAGES = {
    "won": "came first",
    "leader": "leader",
    "leader_column": "Ahead",
    "leader_in": "Ahead in",
    "winner_column": "First",
    "winner_in": "First in",
    "result_key": "Each {area} has the colour of the {party} that came first.",
}
"""For areas that are rated by the lead rather than by a win probability."""

COUNTRY_MESSAGES = {
    "contender": "list",
    "regrouping_note": ", with lists in the groups that they are in today",
    "weighting_note": "Each place counts in proportion to its {seats}.",
    "multiple_races_note": (
        "Where different parts of a {area} vote on different lists, we show the {party} that "
        "leads across all of it."
    ),
    "countries_method": (
        "Each {area} is forecast from its own polls, and each list’s seats count for the "
        "{party} that it is expected to join."
    ),
    "weighting_method": " Shares across countries are weighted by seats.",
}
"""For a chamber that several countries elect separately, under any electoral system."""

HOLDOVER_MESSAGES = {
    "weighting_note": "These shares cover only the seats that are up, so they are not a national vote.",
    "regrouping_note": " for these seats",
    "what_if_introduction": "Set any shares of the vote for the seats that are up",
    "shares_download": "Overall shares",
}
"""For a chamber of which only a part is up for election, under any electoral system."""

SAMPLING_ERROR_MESSAGES = dict.fromkeys(
    ["range_note", "short_range_note"],
    "Ranges hold 95 in 100 simulations. They cover only sampling error, so real misses can be larger.",
)
"""For a method that adds no non-sampling error."""

TIE_OUTCOME = "A tie for first place"
RIVAL_MAJORITIES = "More than one coalition has a majority"
RECOUNT_NOTE = (
    "Change is from the last election’s votes, counted again for today’s parties. That can "
    "differ from the seats then won."
)
