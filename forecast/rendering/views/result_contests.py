"""Contests as the map, the search and lists of contests show them once there is a result."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.result_comparison import ComparedContest
from forecast.rendering.wording.messages import LEAD_MESSAGES
from forecast.rendering.wording.rating_scales import RatingScale

NO_RESULT = PartyView.from_label("", "No result")
SOLID_RATING = 3
"""The rating that the map draws in a party's full colour."""


@dataclass(frozen=True, kw_only=True)
class ResultContestView(ContestView):
    """Its `favourite` is the actual winner, or `NO_RESULT`."""

    outcome: ComparedContest | None
    winning_verb: str

    @property
    def favourite(self) -> Standing:
        if not self.outcome:
            return Standing(NO_RESULT, 0, 0, 0, 0, None)
        share = self.outcome.winning_share or 0
        return Standing(
            self.outcome.winner, share, share, share, 1, None, own_name=self.outcome.name
        )

    @property
    def rating(self) -> int:
        return SOLID_RATING

    @property
    def is_gain(self) -> bool:
        return self.outcome is not None and super().is_gain

    @property
    def figure(self) -> str:
        if not self.outcome:
            return ""
        return self.winning_verb + (", by our estimate" if self.outcome.estimated else "")

    @property
    def verdict(self) -> str:
        return f"{self.favourite.name} {self.figure}".rstrip()


def apply_outcomes(view: ForecastView, outcomes: Mapping[str, ComparedContest]) -> ForecastView:
    """Return a copy of `view` whose contests show `outcomes`, which are by contest code."""
    messages, decided = view.wording.messages, ForecastView(view.config, view.forecast)
    decided.scale = RatingScale([], [], messages["result_key"])
    decided.contests = {
        code: ResultContestView(
            **{field.name: getattr(contest, field.name) for field in fields(ContestView)},
            outcome=outcomes.get(code),
            winning_verb=(LEAD_MESSAGES if code in view.parents else messages)["won"],
        )
        for code, contest in view.contests.items()
    }
    return decided
