"""Convert the complete count of election night to the actual result."""

from collections import defaultdict

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import ActualResult, AreaResult, Forecast, ListResult, LiveUpdate
from forecast.rendering.views.area_seats import compute_seated_fractions
from forecast.rendering.wording import get_wording


def convert_count_to_result(
    config: ElectionConfig, update: LiveUpdate, certified: ActualResult | None = None
) -> ActualResult:
    """Return the result that `update` has counted. The areas of a partial `certified` replace its own.

    A contest that is not modelled and never reported has no result, but its seats are included.
    """
    forecast = update.forecast
    system, contests = get_wording(forecast, config.site).system, forecast.tables.contests
    areas = _build_area_results(update, decisive_share=0 if system.most_votes_win else 50)
    areas |= certified.areas if certified else {}
    seats = {}
    if forecast.tables.seats is not None and system.has_unit_rule:
        winners = _find_likeliest_winners(forecast) | {c: area.winner for c, area in areas.items()}
        indices = pd.Index(forecast.parties).get_indexer(contests["area"].map(winners))
        seats = (forecast.holdovers + forecast.count_contest_seats(indices)).to_dict()
    elif forecast.tables.seats is not None:
        seats = (
            forecast.seats.set_index("party")["seats"]
            .reindex(forecast.parties, fill_value=0)
            .to_dict()
        )
    shares = forecast.national.set_index("party")["share"].to_dict()
    return ActualResult(
        areas=areas,
        lists=_build_list_results(forecast),
        shares={} if forecast.countries else shares,
        votes={} if system.has_two_ballots else _sum_votes(areas, contests),
        seats=seats,
        seats_by_law=not system.has_unit_rule,
        assumed=[code for code in contests["area"][~contests["modelled"]] if code not in areas],
    )


def _build_area_results(update: LiveUpdate, decisive_share: float) -> dict[str, AreaResult]:
    """A winner is an estimate unless it is declared, or leads a complete count with more than
    `decisive_share` percent.
    """
    tables, likeliest = update.forecast.tables, _find_likeliest_winners(update.forecast)
    declared = {
        code: call.party for code, call in update.calls.items() if call.status == "declared"
    }
    counted = tables["counted_votes"].merge(tables.candidates[["area", "party", "can_win"]])
    rows_by_area = defaultdict(list)
    for row in counted[counted["votes"] > 0].itertuples():
        rows_by_area[row.area].append(row)
    results, seats = {}, _read_apportioned_seats(update.forecast)
    seated_fractions = compute_seated_fractions(update.forecast) if update.is_complete else {}
    progress = tables["count_progress"][["area", "complete", "counted"]]
    minimums = dict(zip(tables.contests["area"], update.forecast.decisive_shares, strict=True))
    for code, is_complete, counted_percent in progress.to_numpy():
        rows = rows_by_area[code]
        if not (rows or declared.get(code)):
            continue
        winner = declared.get(code) or likeliest[code]
        share = sum(row.share for row in rows if row.party == winner)
        rivals = [row.share for row in rows if row.party != winner and row.can_win]
        is_decided = is_complete and share > max([decisive_share, minimums[code], *rivals])
        results[code] = AreaResult(
            shares={row.party: row.share for row in rows},
            votes={row.party: round(row.votes) for row in rows},
            seats=seats[code],
            winner=winner,
            is_unseated=seated_fractions.get(code, {}).get(winner) == 0,
            estimated=not (declared.get(code) or is_decided),
            counted=None if is_complete else counted_percent,
        )
    return results


def _read_apportioned_seats(forecast: Forecast) -> defaultdict[str, dict[str, int]]:
    """By area and party. An area is omitted if its seats vary by simulation, as after a tie."""
    seats: defaultdict[str, dict[str, int]] = defaultdict(dict)
    if "mean_seats" in (areas := forecast.areas):
        is_settled = (areas["mean_seats"] % 1 == 0).groupby(areas["area"]).transform("all")
        won = areas[is_settled & (areas["mean_seats"] > 0)]
        for area, party, count in won[["area", "party", "mean_seats"]].to_numpy():
            seats[area][party] = int(count)
    return seats


def _find_likeliest_winners(forecast: Forecast) -> dict[str, str]:
    ranked = forecast.areas.sort_values(["win_probability", "share"], kind="stable")
    return dict(zip(ranked["area"], ranked["party"], strict=True))


def _build_list_results(forecast: Forecast) -> list[ListResult]:
    """Empty if the lists are the parties, whose seats and shares are then the national ones."""
    lists = forecast.tables.lists
    if lists is None or (lists["list"].isin(forecast.parties).all() and not forecast.countries):
        return []
    return [
        ListResult(country=row.country, name=row.list, seats=row.seats, share=row.share)
        for row in lists.itertuples()
    ]


def _sum_votes(areas: dict[str, AreaResult], contests: pd.DataFrame) -> dict[str, int]:
    """Sum by party, without the at-large contests. Empty unless every area's votes are final."""
    results = [areas.get(code) for code in contests["area"][~contests["at_large"]]]
    final = [area.votes for area in results if area and area.counted is None]
    return pd.DataFrame(final).sum().astype(int).to_dict() if len(final) == len(results) else {}
