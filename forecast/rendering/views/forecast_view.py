"""The root view model, from which every page reads one forecast."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Forecast
from forecast.rendering.disclosure_control import apply_disclosure_control
from forecast.rendering.view_models import EstimateRow, OutcomeView, PartyView, SeatRow, Standing
from forecast.rendering.views.contest_view import ContestView, build_contest_views
from forecast.rendering.views.outlook_builder import OutlookBuilder
from forecast.rendering.views.party_lookup import PartyLookup
from forecast.rendering.views.party_ranking import PartyRanking
from forecast.rendering.views.rounded_tables import RoundedTables
from forecast.rendering.views.runoff_view import RunoffView
from forecast.rendering.wording import get_wording
from forecast.rendering.wording.chamber_notes import describe_chamber
from forecast.rendering.wording.outlook import Bloc, Outlook
from forecast.summaries.simulated_outcomes import SimulatedOutcomes


class ForecastView(PartyLookup):
    """Names, colours and coalitions come from the current `config`, and all else from `forecast`.

    Its own `forecast` has disclosure control applied, so no page or download has a small group.
    """

    def __init__(self, config: ElectionConfig, forecast: Forecast) -> None:
        super().__init__(config, forecast.record)
        self.config = config
        self.forecast = apply_disclosure_control(forecast, config.site.smallest_group)
        self.tables, self.day, self.majority = self.forecast.tables, self.run.day, self.run.majority
        self.wording = get_wording(self.forecast, config.site)
        self.system, self.scale = self.wording.system, self.wording.scale
        self.has_seats = "seats" in self.wording.sections
        """For publishers' templates. The bundled ones test whether `seats` has rows."""
        self.rounded = RoundedTables(self.forecast, self.wording.thresholds)
        self.sisters = self.index_members(config.system.sisters if self.seats else {})
        """Party indices by joint name. Sisters and coalitions never pool votes in a count."""
        self.coalitions = self.index_members(config.system.coalitions if self.seats else {})
        self.simulations = SimulatedOutcomes(self.forecast, self.sisters.values())
        self.unmodelled_seats = self.simulations.unmodelled_seats

    @property
    def as_of(self) -> str:
        """The words before the forecast's day. Undated interviews may be of any age."""
        is_undated = self.run.rows.respondents and not self.run.fieldwork
        return "Forecast for" if is_undated else "Data to"

    @cached_property
    def national(self) -> list[Standing]:
        """In descending order of share."""
        previous = self.tables.previous.set_index("party")["share"]
        if self.forecast.countries and (moves := self.tables.moves) is not None:
            previous = moves[moves["area"] == ""].set_index("party")["previous"]
        rows = self.rounded.national.sort_values("share", ascending=False, kind="stable")
        return [
            Standing(
                self.parties[row.party],
                row.rounded_share,
                row.low,
                row.high,
                row.most_votes_probability,
                previous.get(row.party),
            )
            for row in rows.itertuples()
            if row.high or self.run.round_number == 1  # a second round omits the eliminated
        ]

    @cached_property
    def seats(self) -> list[SeatRow]:
        """Parties in descending order of seats, then unmodelled seats. Empty if none are shown."""
        if "seats" not in self.wording.sections:
            return []
        recounted = self.tables.previous.set_index("party")["seats"].dropna().to_dict()
        previous = self.stated_seats or recounted
        rows = [
            row
            | {
                "party": self.parties.get(code) or PartyView.from_label(code, code),
                "modelled": code in self.parties,
                "previous": previous.get(code),
            }
            for row in self.forecast.seats.to_dict("records")
            for code in [row["party"]]
        ]
        return sorted(rows, key=lambda row: (not row["modelled"], -row["seats"], -row["mean"]))

    @cached_property
    def seat_estimates(self) -> list[EstimateRow]:
        return [EstimateRow(r["party"], r["seats"], r["low"], r["high"]) for r in self.seats]

    @property
    def shares(self) -> list[EstimateRow]:
        return [standing.estimate for standing in self.national]

    @cached_property
    def contests(self) -> dict[str, ContestView]:
        return build_contest_views(self.rounded, self.parties, self.wording)

    @cached_property
    def parents(self) -> dict[str, ContestView]:
        """The contest that each area counts toward, by the code of an area that has no seat."""
        return {area: self.contests[code] for area, code in self.forecast.parent_contests.items()}

    @cached_property
    def seat_contests(self) -> dict[str, ContestView]:
        """`contests` without the areas that only count toward another."""
        return {code: each for code, each in self.contests.items() if code not in self.parents}

    def format_call(self, contest: ContestView) -> str:
        if contest.code in self.parents:
            return ""
        holder_name = self.past_name(contest.holder) if contest.holder else ""
        favourite = contest.favourite
        if not favourite.party.pooled:  # A seat is held or gained by a party.
            favourite = replace(favourite, own_name="")
        return self.scale.format_call(contest.rating, favourite, contest.holder, holder_name)

    @cached_property
    def chamber_note(self) -> str:
        """The sentences on holdovers, caucuses and the tie-break; empty if there are none."""
        return " ".join(describe_chamber(self.forecast, self.parties))

    @cached_property
    def vote_weights(self) -> pd.Series:
        """Each contest's fraction of all votes, by code. An at-large contest's votes are its areas'."""
        contests = self.tables.contests.set_index("area")
        voters = contests["voters"].astype(float).mask(contests["at_large"], 0)
        return voters / voters.sum()

    @cached_property
    def outlook_builder(self) -> OutlookBuilder:
        parties, estimates = list(self.parties.values()), self.seat_estimates or self.shares
        return OutlookBuilder(self.simulations, parties, estimates, self.sisters, self.coalitions)

    @cached_property
    def outlook(self) -> Outlook:
        return self.outlook_builder.build_outlook()

    @cached_property
    def ranking(self) -> PartyRanking:
        return PartyRanking(self.outlook_builder, self.seats, self.national)

    @property
    def leader(self) -> PartyView:
        """The largest party, under the joint name of its sisters if it has any."""
        return self.outlook.sides[0].party

    @cached_property
    def headline(self) -> str:
        return self.wording.format_headline(self.outlook)

    @cached_property
    def summary(self) -> str:
        return self.wording.format_summary(self.outlook)

    @cached_property
    def outcomes(self) -> list[OutcomeView]:
        """The mutually exclusive outcomes of the election, likeliest first."""
        return self.wording.rank_outcomes(self.outlook)

    @cached_property
    def runoff(self) -> RunoffView | None:
        return RunoffView.from_forecast(self.forecast, self.parties)

    @cached_property
    def rival_blocs(self) -> list[Bloc]:
        return self.wording.select_headline_blocs(self.outlook)

    @cached_property
    def headline_outcomes(self) -> list[OutcomeView]:
        """The mutually exclusive outcomes that the headline is about, likeliest first."""
        if not (blocs := self.rival_blocs):
            return self.outcomes
        outcomes = [*(bloc.majority_outcome for bloc in blocs), self.outlook.deadlock_outcome]
        return sorted(outcomes, key=lambda outcome: -outcome.chance)

    @cached_property
    def scenarios(self) -> list[OutcomeView]:
        """Further events of interest, which are not mutually exclusive."""
        scenarios = [bloc.majority_outcome for bloc in self.outlook.blocs]
        if "reversal" in self.wording.sections:
            label = self.wording.messages["reversal"]
            scenarios.append(OutcomeView(label, self.simulations.reversal_probability))
        return scenarios
