"""How the result's pages refer to the figures that the result is compared with."""

from dataclasses import dataclass, replace
from typing import Literal

type ComparisonBasis = Literal["published", "unpublished", "previous"]
"""A released forecast, or election night's baseline: with polls or a survey, or with neither."""


@dataclass(frozen=True)
class ResultTerms:
    subject: str
    column: str
    kicker: str
    wrong_calls_title: str
    note: str = ""


_UNPUBLISHED = ResultTerms(
    "Our starting estimate",
    "Starting estimate",
    "The result",
    "Where the starting estimate was wrong",
    "This page compares the result with the estimate that we started from on election night, "
    "before any votes were counted. It was not published in advance as a forecast.",
)
RESULT_TERMS: dict[ComparisonBasis, ResultTerms] = {
    "published": ResultTerms(
        "Our last forecast", "Forecast", "How the forecast did", "Wrong calls"
    ),
    "unpublished": _UNPUBLISHED,
    "previous": replace(
        _UNPUBLISHED,
        note="This page compares the result with the estimate that we started from on election "
        "night. That was only the previous result, with room for change. It used no polls, and "
        "was not published as a forecast.",
    ),
}
