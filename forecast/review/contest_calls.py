"""Decide which contests are declared or projected on election night. It does no I/O."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

import pandas as pd

from forecast.config.live_settings import LiveSettings
from forecast.domain import CallDecision, ContestCall, Election, Forecast, VoteCounts
from forecast.electoral_systems import SYSTEMS

MIN_COUNTED_PERCENT = 10
"""Of a contest's expected votes. With fewer, a projection would rest on the prior alone."""


def update_calls(
    forecast: Forecast,
    previous_calls: Mapping[str, ContestCall],
    editor_decisions: Mapping[str, CallDecision],
    settings: LiveSettings,
) -> dict[str, ContestCall]:
    """Return the call of each contest that is not open, by its code.

    A declaration takes precedence over an editor's decision, and that over the model. A declaration
    has the time of its contest's report, and a call that is unchanged keeps its time.
    """
    declared = find_declared_winners(forecast)
    projected = _find_projected_winners(forecast, previous_calls, settings)
    report_times = forecast.tables["count_progress"].set_index("area")["time"].dropna().to_dict()
    calls = {}
    for code in list_callable_contests(forecast):
        previous = previous_calls.get(code)
        if code in declared:
            time = report_times.get(code, forecast.as_of)
            calls[code] = _renew_call(previous, "declared", declared[code], time)
        elif decision := editor_decisions.get(code):
            if decision.party:
                calls[code] = ContestCall(
                    status="projected", party=decision.party, time=decision.time, by_editor=True
                )
        elif code in projected:
            calls[code] = _renew_call(previous, "projected", projected[code], forecast.as_of)
    return calls


def list_callable_contests(forecast: Forecast) -> list[str]:
    """Return the code of each contest, except for areas that only count toward a joint contest."""
    contests = forecast.tables.contests
    return contests["area"][~contests["area"].isin(forecast.parent_contests)].tolist()


def find_declared_winners(forecast: Forecast) -> dict[str, str | None]:
    """Map each declared contest to its winner, or to None if it is complete and has no single one."""
    progress = forecast.tables["count_progress"]
    if apportions_seats(forecast):
        return dict.fromkeys(progress["area"][progress["complete"]].tolist())
    declared = progress[progress["winner"].fillna("") != ""]
    return dict(zip(declared["area"].tolist(), declared["winner"].tolist(), strict=True))


def is_count_complete(forecast: Forecast, counts: VoteCounts, election: Election) -> bool:
    """Whether every modelled area is fully counted, or declarations have filled every seat.

    A seat that awaits a run-off or transfers under its own rule keeps the count open.
    """
    contests = forecast.tables.contests
    with_seats = set(contests["area"][contests["modelled"] & (contests["seats"] > 0)].tolist())
    has_only_contest_seats = SYSTEMS[forecast.record.kind].has_unit_rule and bool(with_seats)
    is_declared = has_only_contest_seats and with_seats <= find_declared_winners(forecast).keys()
    needs_majority = with_seats & set(contests["area"][forecast.decisive_shares > 0])
    if not needs_majority <= find_declared_winners(forecast).keys():
        return False
    return is_declared or all(
        counts.ballots[race.id, ballot_id].is_complete.all()
        for race in election.races
        if race.is_modelled
        for ballot_id in race.ballots
    )


def apportions_seats(forecast: Forecast) -> bool:
    """Whether each contest divides its seats among parties, so that it has no single winner."""
    return "mean_seats" in forecast.areas


def _find_projected_winners(
    forecast: Forecast, previous_calls: Mapping[str, ContestCall], settings: LiveSettings
) -> dict[str, str]:
    """An existing projection needs only the lower probability, so that it does not oscillate.

    A contest that the pooled party leads is not projected. Its votes may be those of one
    independent, whom the model cannot elect.
    """
    if apportions_seats(forecast):
        return {}
    counted, areas = forecast.tables["counted_votes"], forecast.areas
    leaders = (
        counted[counted["votes"] > 0].sort_values("votes").drop_duplicates("area", keep="last")
    )
    pooled = [code for code, party in forecast.record.parties.items() if party.pooled]
    reporting = set(leaders["area"][~leaders["party"].isin(pooled)].tolist())
    progress = forecast.tables["count_progress"]
    projectable = set(progress["area"][progress["counted"] >= MIN_COUNTED_PERCENT].tolist())
    minimum = min(settings.withdrawal_probability, settings.projection_probability)
    rows: pd.DataFrame = areas[areas["win_probability"] >= minimum]
    existing = {
        (code, call.party)
        for code, call in previous_calls.items()
        if call.status == "projected" and not call.by_editor
    }
    return {
        code: party
        for code, party, probability in rows[["area", "party", "win_probability"]].to_numpy()
        if code in reporting
        and (
            (code, party) in existing
            or (code in projectable and probability >= settings.projection_probability)
        )
    }


def _renew_call(
    previous: ContestCall | None,
    status: Literal["projected", "declared"],
    party: str | None,
    time: datetime,
) -> ContestCall:
    if previous and (previous.status, previous.party, previous.by_editor) == (status, party, False):
        return previous
    return ContestCall(status=status, party=party, time=time)
