"""The table `moves` attributes each change in a share to the step that caused it."""

import pytest

from forecast.summaries.attribution import build_moves_table
from tests.support.synthetic_country import AREA_CODES, compute_posteriors, pivot_areas


def compute_moves(country):
    inputs = country.load_snapshot()
    table = build_moves_table(inputs.election, compute_posteriors(inputs))
    return table.set_index(["area", "party"])


def assert_moves_sum_to_shares(moves):
    totals = moves.drop(columns="share").sum(axis=1)
    assert totals.to_numpy() == pytest.approx(moves.share, abs=1e-3)


def test_polls_that_repeat_the_previous_result_have_no_swing(country):
    country.standing["gold"] = country.previous_shares.gold > 0
    country.settings = "allies = [['red', 'gold']]"
    country.add_unchanged_polls()
    moves = compute_moves(country)
    assert moves.swing.abs().max() < 0.1 and moves.candidacy.abs().max() < 1e-6
    assert moves.tactical_voting.xs("gold", level="party").min() < -1
    assert moves.mean_reversion.abs().max() > 1


def test_new_candidates_share_is_attributed_to_candidacy(country):
    country.standing["gold"] = country.previous_shares.gold > 0
    country.add_unchanged_polls()
    country.previous.loc[AREA_CODES[1], "red"] = 0
    red = compute_moves(country).loc[AREA_CODES[1], "red"]
    assert red.previous == 0 and red.candidacy > 15 and abs(red.swing) < 1


def test_mean_reversion_is_separate_from_swing(country):
    country.standing["gold"] = country.previous_shares.gold > 0
    country.days_left = 100
    country.add_polls(red=50, blue=42, gold=5, other=3)
    red = compute_moves(country).loc["", "red"]
    assert red.previous + red.swing == pytest.approx(50, abs=0.1) and red.mean_reversion < -2


def test_few_strong_minor_candidates_do_not_inflate_the_candidacy_step(country):
    country.previous["other"] = [30_000] * 3 + [0] * 197
    country.standing["gold"] = country.previous_shares.gold > 0
    country.add_polls(red=38, blue=55, gold=5, other=2)
    assert 0 < compute_moves(country).candidacy["", "other"] < 3


def test_moves_sum_to_the_forecasts_shares(country):
    country.add_polls(red=45, blue=40, gold=12, other=3)
    country.add_polls("North", red=55, blue=30, gold=12, other=3)
    forecast = country.compute_forecast()
    moves = forecast.tables.moves.set_index(["area", "party"])
    assert_moves_sum_to_shares(moves)
    area_shares = moves.share.drop("").unstack().to_numpy()
    assert area_shares == pytest.approx(pivot_areas(forecast).to_numpy(), abs=0.01)
    assert moves.local_polls["A001", "red"] > 5 and (moves.survey == 0).all()


def test_two_ballots_attribute_areas_by_constituency_vote_and_the_nation_by_list_vote(
    build_gallery_sandbox,
):
    forecast = build_gallery_sandbox("mixed").project.forecast()
    moves = forecast.tables.moves.set_index(["area", "party"])
    assert_moves_sum_to_shares(moves)
    areas = forecast.areas.set_index(["area", "party"]).share
    assert moves.share[areas.index].to_numpy() == pytest.approx(areas, abs=0.01)
    national = forecast.national.set_index("party").share
    assert moves.share[""][national.index].to_numpy() == pytest.approx(national, abs=0.01)
