"""The description of each downloadable file and of its columns.

A name in braces is a field of `wording.messages.Nouns`.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class FileDescription:
    description: str
    columns: dict[str, str] = field(default_factory=dict)
    """The columns that extend or override COMMON_COLUMNS."""
    default_meaning: str = ""
    """The description of any other column."""


DATE_COLUMN, WORKBOOK = "forecast_date", "forecast.xlsx"
CODE_PLACEHOLDER = "CODE"
"""The placeholder for a party code in the name of a per-party column."""

COMMON_COLUMNS = {
    "party": "The code of the {party}.",
    "party_name": "The name of the {party}.",
    "area": "The code of the {area}.",
    "area_name": "The name of the {area}.",
    "country": "The code of the country. Blank if the election is in one country.",
    "country_name": "The name of that country.",
    "list": "The {party} or list, as the publisher’s tables call it.",
    "list_name": "Its name.",
    "share": "The central estimate of the {share}, in per cent.",
    "low": "The bottom of the share’s 95% range.",
    "high": "The top of the share’s 95% range.",
    "poll": "The poll’s number, which joins polls.csv to poll_shares.csv on this day alone.",
    "pollster": "The polling firm.",
    "end": "The last day of the poll’s interviews.",
    "file": "The set of polls that it belongs to, where there are several.",
    "ballot": "Where voters have two ballots, the one that was asked about.",
    "target": "The day that the figures are for: polling_day, or today if they describe the present.",
    DATE_COLUMN: "The day of this forecast, as year-month-day.",
}
_SEATS = {
    "mean": "The average number of {seats} over all simulations.",
    "low": "The bottom of the 95% range of {seats}.",
    "high": "The top of the 95% range of {seats}.",
}
_POLLED = {
    "area": "The place that the poll covers. Blank for a national poll.",
    "area_name": "The name of that place.",
}

FILES = {
    WORKBOOK: FileDescription("A workbook of the main tables, with every column explained"),
    "national.csv": FileDescription(
        "Shares over all places that vote, with 95% ranges",
        {
            "most_votes_probability": "The chance of having the largest share, from 0 to 1. "
            "Each {party} counts separately, even where pages rank sisters as one.",
            "runoff_probability": "The chance of being in the run-off, from 0 to 1.",
            "win_probability": "The chance of winning the election, in either round, from 0 to 1.",
            "outright_probability": "The chance of winning in the first round, from 0 to 1.",
        },
    ),
    "runoffs.csv": FileDescription(
        "Each possible run-off, with its chance and its result",
        {
            "candidate_a": "The code of the finalist with the larger expected share.",
            "candidate_b": "The code of the other finalist.",
            "probability": "The chance that these two meet in the run-off, from 0 to 1.",
            "share": "The expected share of candidate_a if they meet, in per cent.",
            "win_probability": "The chance that candidate_a wins if they meet, from 0 to 1.",
            "polls": "The number of head-to-head polls of this pair that were used.",
        },
    ),
    "seats.csv": FileDescription(
        "The {seats}, with 95% ranges and the chance of a majority",
        _SEATS
        | {
            "party": "The code of the {party}, or the name of {seats} that are not modelled.",
            "seats": "The central figure: the middle simulation’s, adjusted so that all add up.",
            "majority_probability": "The chance of a majority of the {seats} alone, from 0 to 1.",
            "holdovers": "The seats that are not up for election. The other figures include them.",
            "threshold_probability": "The chance of qualifying for the seats that are shared out, "
            "by any route that the law allows, from 0 to 1.",
            "overhang_probability": "The chance of winning more seats locally than its share of "
            "the vote would give it, from 0 to 1.",
            "mean_local": "The average number of seats won locally, before any are added.",
            "bonus_probability": "The chance of receiving the bonus, from 0 to 1.",
            "mean_bonus": "The average number of bonus seats, which are part of its total.",
        },
    ),
    "areas.csv": FileDescription(
        "Shares and chances of {winning} in every {area}",
        {
            "share": f"{COMMON_COLUMNS['share']} Where voters have two ballots, it is that for candidates.",
            "win_probability": "The chance of {winning} there, from 0 to 1.",
            "mean_seats": "The average number of seats won there over all simulations.",
            "outright_probability": "The chance of winning in the first round, from 0 to 1.",
            "qualification_probability": "The chance of qualifying for the second round, from 0 to 1.",
            "runoff_probability": "The chance of standing in the second round, from 0 to 1.",
            "first_round_share": "The real first-round share of the party’s strongest candidate, in per cent.",
            "final_two_probability": "The chance of reaching the last count, from 0 to 1.",
            "final_share": "The average share at the last count when it gets there, in per cent.",
        },
    ),
    "area_seats.csv": FileDescription(
        "The {seats} taken in every {area}, with 95% ranges",
        _SEATS
        | {
            "seat_probability": "The chance of taking at least one seat there, from 0 to 1. "
            "A winner who is not seated takes none."
        },
    ),
    "regions.csv": FileDescription("Shares by region", {"region": "The name of the region."}),
    "groups.csv": FileDescription(
        "Shares by group, with the number of respondents behind each. Small groups are left out",
        {
            "variable": "What people are grouped by, such as age.",
            "level": "Which of those groups this is.",
            "variable_2": "A second thing that they are grouped by. Blank if there is only one.",
            "level_2": "Which of the second kind of group this is.",
            "respondents": "How many people in the group were interviewed.",
            "voters": "The estimated number of {people} in the group.",
            "description": "The group, in words.",
        },
    ),
    "lists.csv": FileDescription(
        "Shares and seats of every list",
        _SEATS
        | {
            "share": "The central estimate of its {share} where it is polled, in per cent.",
            "seats": "The central figure for its seats. These add up to those in seats.csv.",
            "share_low": COMMON_COLUMNS["low"],
            "share_high": COMMON_COLUMNS["high"],
            "previous_share": "Its share last time, in per cent. Blank if it is new.",
            "group": "The code of the {party} that its seats count for. A bar (|) divides several.",
            "group_name": "The name of each of those.",
            "poll_file": "The set of polls that covers it, where there are several.",
        },
    ),
    "moves.csv": FileDescription(
        "What moved each share from the last result to the estimate",
        {
            "area": "The code of the {area}. Blank for the whole election.",
            "previous": "The share last time, in per cent, or 0 with no result to start from.",
            "swing": "The points added or taken away by the national change since then. Where the "
            "survey gives that change, these are the points by which national polls then moved it.",
            "survey": "The points added or taken away by the survey.",
            "local_polls": "The points then added or taken away by polls of particular places.",
            "published_estimates": "The points then added or taken away by other forecasters’ "
            "published estimates. run.json names each forecaster, with its date.",
            "analyst": "The points then added or taken away by our own judgement.",
            "share": "The estimate, in per cent: the sum of the other figures in the row. Where voters "
            "have two ballots, it is that for candidates in each {area}, and for lists in the whole election.",
            "candidacy": "The points added or taken away by parties newly standing or standing down.",
            "mean_reversion": "The points added or taken away by our allowance for moves and unusual "
            "results fading, and for a holder’s advantage.",
            "tactical_voting": "The points added or taken away by our allowance for tactical voting.",
            "partisan_lean": "The points added or taken away by starting from how the {area} usually "
            "votes, with today’s candidates.",
            "incumbency": "The points added or taken away by our allowance for a sitting member, and "
            "for an unusual result last time.",
        },
        default_meaning="The points added or taken away by the evidence that the column is named after.",
    ),
    "polls.csv": FileDescription(
        "Every recent poll, and why it was used or not",
        _POLLED
        | {
            "start": "The first day of the poll’s interviews.",
            "sample_size": "How many people it asked. If it did not say, the firm’s smallest "
            "known sample, or else blank.",
            "scope": "The election that it asked about, if that was recorded.",
            "used": "Whether it counts towards these figures.",
            "reason": "Why it was used or left out.",
        },
    ),
    "poll_shares.csv": FileDescription(
        "The figures of each of those polls",
        _POLLED
        | {
            "share": "The figure as it was published, in per cent. Blank for a party whose figure was "
            "published jointly with its sisters’, which has its own row.",
            "valid_share": "The figure as the trend reads it, without the undecided, in per cent. "
            "Blank if the national trend does not use it.",
        },
    ),
    "poll_trend.csv": FileDescription(
        "The trend through the polls, day by day",
        {
            "day": "The day that the trend is read at.",
            "share": "Where the polls put it on that day, in per cent. This is not the forecast.",
            "low": "The bottom of the trend’s 95% range, which leaves out what all firms get wrong.",
            "high": "The top of that range.",
        },
    ),
    "leans.csv": FileDescription(
        "How each firm’s polls differ from the others’",
        {"lean": "The points by which the firm tends to put it above the trend, or below it."},
    ),
    "forecast.json": FileDescription("The main tables as JSON"),
    "simulations.csv.gz": FileDescription(
        "The national result of every simulation",
        {
            f"share_{CODE_PLACEHOLDER}": "The {share} of the {party} with that code, in per cent.",
            f"seats_{CODE_PLACEHOLDER}": "The {seats} of the {party} with that code.",
        },
    ),
    "area-simulations.parquet": FileDescription(
        "A thousand simulations of every {area}",
        {
            "simulation": "Its number, from 1, which is its row in simulations.csv.gz.",
            f"share_{CODE_PLACEHOLDER}": "The share there of the {party} with that code, in per cent.",
        },
    ),
    "run.json": FileDescription("How this forecast was made: inputs, checks and timings"),
}

RESULT_FILE = FileDescription(
    "The result, overall and in each {area}",
    {
        "area": "The code of the {area}. Blank for the overall result.",
        "area_name": COMMON_COLUMNS["area_name"],
        "ballot": "The ballot that the votes and shares are of, where voters have more than one.",
        "party": COMMON_COLUMNS["party"],
        "party_name": COMMON_COLUMNS["party_name"],
        "list": "The list, if the row is about one list and not a whole {party}.",
        "votes": "The number of {votes}. Blank if we do not have it.",
        "share": "The {share}, in per cent. Blank if we do not have it.",
        "seats": "The {seats} won overall, by that list, or in that {area} if it shares out several. "
        "Blank if we do not have them.",
        "winner": "Whether it is {winner} in that {area}.",
        "winner_estimated": "Whether the winner there is estimated, as none was declared and "
        "the votes that we have do not settle it.",
        "counted": "How much of the expected vote there has been counted, in per cent. Where any "
        "is under 100, the overall shares include an estimate of the rest.",
        "source": "Where the result comes from: results for the publisher’s table of results, "
        "count for the count on election night, or rehearsal for a test that is not a real result.",
        "forecast_share": "The share that was expected, in per cent.",
        "forecast_low": "The bottom of that share’s 95% range.",
        "forecast_high": "The top of that range.",
        "forecast_win_probability": "The chance that it had of {winning} there, from 0 to 1.",
        "forecast_seats": "The {seats} that were expected.",
        "forecast_basis": "What the expected figures are: published for our last forecast, "
        "unpublished for the estimate that election night started from, or previous if that "
        "estimate rested on {previous} alone.",
        DATE_COLUMN: "The day of the expected figures, as year-month-day.",
    },
)
"""It is not in `FILES`, as it belongs to no dated version."""
