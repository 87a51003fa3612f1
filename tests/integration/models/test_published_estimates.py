"""Published estimates through the whole model, and the fit of their errors."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from forecast.config import TableSource
from forecast.domain import normalize_shares
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.published_estimates import (
    DEPENDENCIES,
    fit_published_estimate_errors,
)
from forecast.models.sources.published_estimates import PublishedEstimates
from forecast.models.survey.fit import fit_survey
from forecast.pipeline import compute_posterior
from forecast.scaffolding.check.evidence_notes import describe_published_estimates
from forecast.scaffolding.demo.republic import PARTIES, write_republic
from tests.support.grouped_lists import DAY, write_lines, write_list_election
from tests.support.sandbox import Sandbox
from tests.support.synthetic_country import EVE, compute_posteriors, estimate_area_shares

SETTING = 'published_estimates = "estimates.csv"'


def write_estimates(directory, shares, forecaster="Acme", **columns):
    """`shares` has percentages by area and party."""
    rows = shares.rename_axis(index="area", columns="party").stack().rename("share").reset_index()
    rows.assign(forecaster=forecaster, **columns).to_csv(directory / "estimates.csv", index=False)


def add_estimates_setting(sandbox):
    sandbox.replace_setting("[tables]", f"[tables]\n{SETTING}")


def test_old_estimate_gives_a_new_partys_geography_and_polls_give_its_level(country):
    country.add_new_party()
    country.add_polls(red=25, blue=38, gold=5, other=2, new=30)
    before = country.estimate_shares()
    old_roots = 0.35 + np.random.default_rng(0).normal(0, 0.08, len(before))
    old = country.previous_shares.mul(1 - old_roots**2, axis=0).assign(new=100 * old_roots**2)
    country.settings = f"tables.{SETTING}"
    slopes = []
    for age in (0, 150):
        write_estimates(country.directory, old.round(), date=EVE - timedelta(age))
        after = country.estimate_shares()
        assert after.mean().tolist() == pytest.approx(before.mean().tolist(), abs=0.05)
        assert np.corrcoef(after.new, old.new)[0, 1] > 0.95
        slopes.append(np.polyfit(old_roots, np.sqrt(after.new / 100), 1)[0])
    assert 0.65 < slopes[1] < slopes[0] - 0.02


@pytest.mark.parametrize("party", ["new", "red"])
def test_partial_release_leaves_a_regional_partys_national_share(country, party):
    is_north = country.areas.region == "North"
    country.add_new_party("regional = true", standing=is_north)
    country.add_polls(red=33, blue=47, gold=8, other=3, new=9)
    before = country.estimate_shares()
    country.settings = f"tables.{SETTING}"
    is_covered = before.new.notna() == (party == "new")
    write_estimates(country.directory, before.loc[is_covered, [party]].iloc[::2] + 10)
    moves = country.estimate_shares() - before
    assert moves[party].max() > 0.5
    assert moves.sum().to_numpy() / len(moves) == pytest.approx(0, abs=0.02)


def test_coverage_note_counts_the_missing_figures_of_parties_that_stand(country):
    country.standing.iloc[0, 2] = False
    country.add_unchanged_polls()
    country.settings = f"tables.{SETTING}"
    write_estimates(country.directory, country.previous_shares.iloc[:3][["red"]])
    snapshot = country.load_snapshot()
    (table,) = (each.table for each in snapshot.evidence if isinstance(each, PublishedEstimates))
    (note,) = describe_published_estimates(snapshot.config, snapshot.election, table, EVE)
    assert note.endswith("areas. Of those areas, it has no figure for blue in 3, gold in 2.")


def test_our_own_shares_as_estimates_change_nothing_where_an_ally_stands_down(country):
    country.standing.iloc[:60, 2] = False
    country.add_polls(red=38, blue=45, gold=14, other=3)
    country.add_polls(area="South", red=50, blue=35, gold=12, other=3)
    country.settings = 'allies = [["red", "gold"]]\n'
    before = country.estimate_shares()
    country.settings += f"tables.{SETTING}"
    write_estimates(country.directory, before)
    pd.testing.assert_frame_equal(country.estimate_shares(), before, atol=0.05)


def test_figure_for_an_absent_party_is_ignored_and_a_strong_independent_can_win(country):
    country.standing.loc["A001", "gold"] = False
    country.add_unchanged_polls()
    shares = country.previous_shares.copy()
    shares.loc["A001"], shares.loc["A002"] = [40, 20, 38, 2], [25, 25, 0, 50]
    country.settings = f"tables.{SETTING}"
    write_estimates(country.directory, shares)
    snapshot = country.load_snapshot()
    assert np.flatnonzero(snapshot.election.local_ballot.has_pooled_contender).tolist() == [2]
    after = estimate_area_shares(snapshot)
    assert np.isnan(after.gold["A001"]) and after.red["A001"] > country.previous_shares.red["A001"]
    assert after.other["A002"] > 30 and after.gold["A002"] > 0


def test_estimates_are_of_the_constituency_vote_unless_a_ballot_is_given(tmp_path):
    sandbox = Sandbox(tmp_path)
    write_republic(sandbox.inputs, seed=1, area_count=12)

    add_estimates_setting(sandbox)
    area = sandbox.read_table("areas.csv").iloc[0, 0]
    rows = f"Acme,{area},{PARTIES[0]},80,", f"Acme,{area},{PARTIES[1]},70,list"
    write_lines(sandbox.inputs / "estimates.csv", "forecaster,area,party,share,ballot", *rows)
    (posterior,) = compute_posteriors(sandbox.load_snapshot()).values()
    list_steps, constituency_steps = (each.steps for each in posterior.ballots.values())
    list_move, constituency_move = (
        steps[-1].shares[0] - steps[-2].shares[0] for steps in (list_steps, constituency_steps)
    )
    assert list_move[1] > 0.05 and list_move[0] < 0
    assert constituency_move[0] > 0.05 and constituency_move[1] < 0


def test_lists_in_groups_are_matched_by_name(tmp_path):
    sandbox = write_list_election(tmp_path)
    rows = "Acme,North,New,30", "Acme,South,New,10"
    write_lines(sandbox.inputs / "estimates.csv", "forecaster,area,party,share", *rows)
    add_estimates_setting(sandbox)
    assert sandbox.load_snapshot(DAY).estimate_releases == []  # a published method uses none
    sandbox.replace_setting('method = "europe_elects"', "")
    (posterior,) = compute_posteriors(sandbox.load_snapshot(DAY)).values()
    north, south = posterior.main.distribution.means[:, 2]
    assert north > south + 0.08


def test_fit_gives_more_weight_to_a_more_accurate_peer(country):
    country.add_unchanged_polls()
    snapshot, rng = country.load_snapshot(), np.random.default_rng(0)
    roots = np.sqrt(estimate_area_shares(snapshot) / 100)
    actual_roots = roots + rng.normal(0, 0.03, roots.shape)
    tables = [getattr(snapshot.static.hyperparameters, name) for name in DEPENDENCIES]

    def fit_ratio(peer_sd):
        squares = (actual_roots + rng.normal(0, peer_sd, roots.shape)) ** 2
        write_estimates(country.directory, 100 * squares.div(squares.sum(axis=1), axis=0))
        peers = [TableSource(path=country.directory / "estimates.csv")]
        election = AreaElection(
            "a", snapshot, normalize_shares(actual_roots.to_numpy() ** 2), peers
        )
        return fit_published_estimate_errors([election], *tables).forecaster_variance_ratio

    assert fit_ratio(0.015) < 0.6 and fit_ratio(0.06) > 2


def test_estimates_update_a_survey_and_leave_it_the_national_level(sandbox):
    snapshot = sandbox.load_snapshot()
    survey_fit, rng = fit_survey(snapshot.sample, True), np.random.default_rng(0)
    (race,) = snapshot.election.races
    before = compute_posterior(race, snapshot, survey_fit, snapshot.settings, rng).main
    shares = pd.DataFrame(
        100 * before.distribution.means, race.areas.codes, snapshot.election.parties
    )
    shares.iloc[:, 0] += np.resize([16, 0], len(shares))
    write_estimates(sandbox.inputs, shares.iloc[:, :1])
    add_estimates_setting(sandbox)
    after = compute_posterior(
        race, sandbox.load_snapshot(), survey_fit, snapshot.settings, rng
    ).main
    moves = (after.distribution.means - before.distribution.means)[:, 0]
    assert moves[::2].mean() > 0.01 and moves[1::2].mean() < -0.01
    assert after.national_shares == pytest.approx(before.national_shares, abs=0.002)
    assert after.draws is None  # the survey's draws would bypass the update
