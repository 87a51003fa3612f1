"""Shares by demographic group and region. A suppressed group has no values."""

from collections import defaultdict
from typing import Any

import pandas as pd

from forecast.domain import PAST_VOTE
from forecast.rendering.charts.svg_figures import separate_labels
from forecast.rendering.rounding import round_to_total
from forecast.rendering.view_models import PartyView
from forecast.rendering.views.forecast_view import ForecastView

FLOW_HEIGHT, NODE_GAP, LABEL_GAP = 300, 7, 13
"""In SVG units. FLOW_HEIGHT is the total width of the flows."""
MIN_FLOW = 0.002
"""As a fraction of voters. Smaller flows are omitted."""


def build_groups_context(view: ForecastView) -> dict[str, Any]:
    """Build the variables of templates/groups.html."""
    breakdowns, cross_tables, flows = [], [], None
    groups, regions, get_label = view.tables.groups, view.tables.regions, view.get_label
    surveyed = {c.region for c in view.contests.values() if c.modelled and c.respondents != 0}
    if len(surveyed - {""}) > 1:
        table = regions[regions["region"].isin(surveyed)].sort_values("region")
        rows = [_build_row(view, *item) for item in _group_rows(table, "region").items()]
        breakdowns.append({"title": "Region", "rows": rows})
    subtables = [] if groups is None else groups.groupby(["variable", "variable_2"], sort=False)
    for (variable, second_variable), table in subtables:
        if table["share"].isna().all():
            continue
        if second_variable:
            cross_tables.append(
                _build_cross_table(view, str(variable), str(second_variable), table)
            )
            continue
        rows = [
            _build_row(view, get_label(str(variable), level), estimates)
            for level, estimates in _group_rows(table, "level").items()
        ]
        breakdowns.append({"title": get_label(str(variable)), "rows": rows})
        flows = _build_flow_diagram(view, table) if variable == PAST_VOTE else flows
    return {
        "singles": sorted(breakdowns, key=lambda breakdown: breakdown["title"] == "Region"),
        "pairs": cross_tables,
        "flows": flows,
        "unasked": [name for name in regions["region"].unique() if name not in surveyed],
    }


def _group_rows(table: pd.DataFrame, column: str) -> dict[str, list[Any]]:
    """Group the rows by `column`, in order of first appearance."""
    grouped = defaultdict(list)
    for row in table.itertuples():
        grouped[str(getattr(row, column))].append(row)
    return grouped


def _build_row(view: ForecastView, name: str, estimates: list[Any]) -> dict[str, Any]:
    """Round one group's shares to integers, and put its parties in their national order."""
    estimates = [row for row in estimates if pd.notna(row.share)]
    shares = round_to_total([row.share for row in estimates], 0)
    rounded = {
        row.party: row._replace(share=share) for row, share in zip(estimates, shares, strict=True)
    }
    return {
        "name": name,
        "respondents": getattr(estimates[0], "respondents", None) if estimates else None,
        "parts": [
            (s.party, rounded[s.party.code]) for s in view.ranking.shares if s.party.code in rounded
        ],
    }


def _build_cross_table(
    view: ForecastView, first_variable: str, second_variable: str, table: pd.DataFrame
) -> dict[str, Any]:
    """Find the leading party in each cell. The variable with fewer levels forms the columns."""
    axes = [("level", first_variable), ("level_2", second_variable)]
    if table["level_2"].nunique() > table["level"].nunique():
        axes.reverse()
    (row_key, row_variable), (column_key, column_variable) = axes
    sides = view.parties | {
        member.code: joint for joint in view.ranking.joint_parties for member in joint.members
    }
    published = table.dropna(subset="share")
    keys = ["level", "level_2", published["party"].map(lambda code: sides[code].code)]
    published = published.assign(share=published.groupby(keys)["share"].transform("sum"))
    published = published.sort_values("share", kind="stable")
    cells = {
        (leader[row_key], leader[column_key]): (sides[leader["party"]], leader["share"])
        for leader in published.drop_duplicates(["level", "level_2"], keep="last").to_dict(
            "records"
        )
    }
    columns, get_label = table[column_key].unique(), view.get_label
    return {
        "title": f"{get_label(row_variable)} by {get_label(column_variable)}",
        "corner": get_label(row_variable),
        "columns": [get_label(column_variable, level) for level in columns],
        "rows": [
            (get_label(row_variable, level), [cells.get((level, column)) for column in columns])
            for level in table[row_key].unique()
        ],
    }


def _build_flow_diagram(view: ForecastView, table: pd.DataFrame) -> dict[str, Any] | None:
    """Lay out the `groups` rows of the past-vote variable. Return None if no flow is drawn."""
    size = table["voters"] * table["share"]
    table = table.assign(size=size / size.sum())
    table = table[table["size"] >= MIN_FLOW]
    if table.empty:
        return None
    ranks = {standing.party.code: rank for rank, standing in enumerate(view.national)}
    table = table.assign(
        left=table["level"].map(ranks).fillna(len(ranks)), right=table["party"].map(ranks)
    )
    nodes_by_side = {}
    for side, column, sort_keys in (
        ("left", "level", ["left", "level", "right"]),
        ("right", "party", ["right", "left", "level"]),
    ):
        table = table.sort_values(sort_keys)
        gaps = NODE_GAP * (pd.factorize(table[column])[0] + 1)
        table[f"{side}_y"] = FLOW_HEIGHT * (table["size"].cumsum() - table["size"]) + gaps
        nodes = table.groupby(column, sort=False).agg(y=(f"{side}_y", "min"), size=("size", "sum"))
        label_ys = separate_labels(
            (nodes["y"] + FLOW_HEIGHT * nodes["size"] / 2).tolist(), LABEL_GAP
        )
        nodes_by_side[side] = [
            {
                "name": view.get_label(PAST_VOTE, str(code))
                if side == "left"
                else view.parties[str(code)].name,
                "party": view.parties.get(str(code)) or PartyView.from_label("", ""),
                "y": node["y"],
                "height": FLOW_HEIGHT * node["size"],
                "label": label_y,
            }
            for (code, node), label_y in zip(nodes.iterrows(), label_ys, strict=True)
        ]
    bands = [
        {
            "party": view.parties[row.party],
            "from": row.left_y + half_width,
            "to": row.right_y + half_width,
            "width": 2 * half_width,
        }
        for row in table.itertuples()
        for half_width in [FLOW_HEIGHT * row.size / 2]
    ]
    bottom = max(
        max(node["y"] + node["height"], node["label"] + 6)
        for nodes in nodes_by_side.values()
        for node in nodes
    )
    return {"bands": bands, "height": round(bottom + 4), **nodes_by_side}
