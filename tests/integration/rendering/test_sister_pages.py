"""Pages rank sister parties as one, and still show each of them."""

import re

import pytest

from forecast.rendering.charts.share_image import render_share_image
from forecast.rendering.views.country_view import build_country_context
from forecast.rendering.views.embed_view import build_embed_context
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.overview import build_overview_context
from forecast.rendering.views.release_summary import summarize_release
from tests.support.pages import extract_text, render_template
from tests.support.small_elections import create_single_area_sandbox

RANKING = ["Union", "b", "c", "a", "d"]


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    """The sisters b and c are each behind a, and together ahead of it."""
    system = 'law = "law.toml"\nsisters = { Union = ["b", "c"] }'
    sandbox = create_single_area_sandbox(tmp_path_factory.mktemp("sisters"), system, "38,30,22,10")
    return ForecastView(sandbox.project.config, sandbox.compute_forecast())


def test_front_page_ranks_the_joint_party_and_lists_its_members(view):
    page = render_template(view, "overview.html", **build_overview_context(view)).replace("\n", "")
    for section in ("seats", "shares"):
        markup = re.search(f'<section id="{section}">.*?</section>', page)[0]
        assert re.findall('data-party="(.*?)"', markup)[:5] == RANKING
    assert re.fullmatch(
        r"5\d\.\d% Union 3\d\.\d% a", extract_text(re.search('"tug">(.*?)</p>', page)[1])
    )


def test_joint_row_has_the_total_and_its_own_interval(view):
    joint, first, second = view.ranking.shares[:3]
    totals = view.tables.simulated_shares[["b", "c"]].sum(axis="columns")
    assert joint.share == pytest.approx(first.share + second.share)
    assert totals.between(joint.low, joint.high).mean() == pytest.approx(0.95, abs=0.002)
    assert view.ranking.seats[0].central == sum(
        view.forecast.seats.set_index("party").seats[["b", "c"]]
    )


def test_embed_history_lists_and_polls_use_the_same_ranking(view):
    summary, country = summarize_release(view), build_country_context(view, "")
    assert [row.party.name for row in build_embed_context(view)["rows"]] == RANKING
    assert list(summary.seats)[:5] == list(summary.shares)[:5] == RANKING
    (race,) = country["races"]
    assert [row.standing.name for row in race.lists][:5] == RANKING and race.seats == 101
    assert [party.name for party in country["charted"]] == ["Union", "a", "d"]


def test_share_image_draws_the_joint_party(view, monkeypatch):
    texts = []
    monkeypatch.setattr("matplotlib.figure.Figure.text", lambda *a, **_: texts.append(a[3].strip()))
    render_share_image(view)
    assert [text for text in texts if text in RANKING] == ["Union", "a", "d"]
    assert any(re.fullmatch(r"b \d+, c \d+", text) for text in texts)
