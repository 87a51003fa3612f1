"""The names of a backtest's rows and columns."""

FORECAST_METHOD = "forecast"

NATIONAL_SHARES, AREA_SHARES, MARGIN = "national shares", "area shares", "margin"
WINNERS, SEATS, LIST_SEATS, LIST_SHARES = "winners", "seats", "lists", "shares"
MEASURES = [NATIONAL_SHARES, AREA_SHARES, MARGIN, WINNERS, SEATS, LIST_SEATS, LIST_SHARES]
"""The measures that are comparable between elections. Each party's share by area is one too."""
TITLES = {
    **{NATIONAL_SHARES: "National shares", AREA_SHARES: "Shares by area", MARGIN: "Margin"},
    **{WINNERS: "Winners", SEATS: "Seats", LIST_SEATS: "Lists", LIST_SHARES: "Lists’ shares"},
}

SCORES = [
    *("areas", "rmse", "mae", "mean_error", "rmse_less_mean", "correlation", "slope", "coverage"),
    *("width", "interval_score", "called", "brier", "seat_error", "crps", "log_score"),
]
COLUMNS = ["method", "measure", *SCORES]
PROBABILISTIC_SCORES = ["coverage", "width", "interval_score", "brier", "log_score"]
"""The scores that are undefined for a point prediction."""

type ScoreRow = dict[str, object]
"""A row of the table of scores, by column."""


def format_matched_method(method: str) -> str:
    """Return the name of the forecast's scores on the subset that `method` covers."""
    return f"{FORECAST_METHOD}, scored like {method}"


def build_score_row(method: str, measure: str, scores: dict[str, float]) -> ScoreRow:
    """Combine a method, a measure and its scores into one row."""
    return {"method": method, "measure": measure, **scores}
