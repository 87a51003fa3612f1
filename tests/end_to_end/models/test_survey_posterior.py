"""A survey combined with other evidence, on a synthetic electorate whose true shares are known."""

from datetime import timedelta

import numpy as np
import pytest

from forecast.domain import normalize_shares
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.scaffolding.demo.synthetic_electorate import PARTIES
from tests.support.sandbox import convert_to_question
from tests.support.synthetic_country import pivot_areas


def write_toplines(sandbox, *extra_rows):
    days = [LAST_DAY - timedelta(age) for age in range(12)]
    rows = [f"Firm {index % 6},{day},{day},2000,30,45,12,9,4" for index, day in enumerate(days)]
    header = "pollster,end,published,sample_size,harbour,Union,meadow,isles,other"
    (sandbox.inputs / "toplines.csv").write_text("\n".join([header, *rows, *extra_rows]))


def drop_past_vote(sandbox):
    for path in sandbox.inputs.glob("respondents/*"):
        sandbox.edit_table(path, lambda rows: rows.drop(columns="past_vote"))


def compute_survey_weight(sandbox):
    forecast = sandbox.compute_forecast(quick=True)
    anchors, share = forecast.record.anchors, forecast.national.share[0]
    polled_share = anchors.toplines.share["harbour"]
    return (share - polled_share) / (anchors.survey["harbour"] - polled_share)


def test_subgroups_areas_and_nation_agree_after_polls_and_swing_move_the_survey(sandbox):
    sandbox.replace_setting("[tables]", '[tables]\ntoplines = "toplines.csv"')
    sandbox.append_settings("[anchors]\nprevious = true")
    write_toplines(sandbox)
    forecast = sandbox.compute_forecast(quick=True)
    national, survey = forecast.national.set_index("party").share, forecast.record.anchors.survey
    assert survey["harbour"] > 35 and 0 < national.harbour - 30 < 0.35 * (survey["harbour"] - 30)

    areas = forecast.areas.merge(forecast.tables.contests)
    partitions = [rows for _, rows in forecast.groups.groupby(["variable", "variable_2"])]
    for rows in [areas, *partitions]:
        votes = (rows.share * rows.voters).groupby(rows.party).sum()
        shares = (100 * votes / votes.sum())[national.index]
        assert shares.to_numpy() == pytest.approx(national.to_numpy(), abs=0.01)
        assert ((rows.low <= rows.share) & (rows.share <= rows.high)).all()

    write_toplines(sandbox, f"Late,{LAST_DAY},{LAST_DAY + timedelta(1)},90000,80,5,5,5,5")
    assert sandbox.load_snapshot().hashes == forecast.record.hashes


def test_without_past_vote_intervals_widen_and_swing_prevents_attenuation(sandbox, world):
    with_past_vote = sandbox.compute_forecast(quick=True)
    drop_past_vote(sandbox)
    without = sandbox.compute_forecast(quick=True)
    assert without.record.anchors.previous and not with_past_vote.record.anchors.previous
    widths = [(each.national.high - each.national.low)[0] for each in (with_past_vote, without)]
    assert widths[1] > 1.5 * widths[0]

    true_shares = 100 * normalize_shares(world.compute_votes())[:, 0]
    estimates = pivot_areas(without)[PARTIES[0]][list(world.geography["area"])]
    assert np.polyfit(true_shares, estimates, 1)[0] == pytest.approx(1, abs=0.15)


def test_smaller_survey_has_less_weight_against_the_polls(sandbox):
    sandbox.replace_setting("[tables]", '[tables]\ntoplines = "toplines.csv"')
    write_toplines(sandbox)
    full_weight = compute_survey_weight(sandbox)
    sandbox.append_settings("[window]\ndays = 1\nminimum = 100")
    assert 0 < compute_survey_weight(sandbox) < 0.8 * full_weight


def compute_interval_width(sandbox):
    national = sandbox.compute_forecast(quick=True).national.set_index("party")
    return national.high["yes"] - national.low["yes"]


def test_opinion_interval_is_narrower_than_a_referendums_and_widens_with_a_smaller_sample(sandbox):
    convert_to_question(sandbox, "referendum")
    referendum_width = compute_interval_width(sandbox)
    sandbox.replace_setting('"referendum"', '"opinion"')
    opinion_width = compute_interval_width(sandbox)
    sandbox.append_settings("[window]\ndays = 1\nminimum = 100")
    assert 6 < opinion_width < min(0.9 * referendum_width, 0.9 * compute_interval_width(sandbox))
