"""The method page describes the forecast that it accompanies."""

import html
import re

import pandas as pd
import pytest

from forecast.rendering.views.method_view import build_method_context
from tests.support.pages import (
    create_view,
    render_template,
)


def render_method_text(project, config=None, record=None, tables=None):
    """Render the page's article with whitespace collapsed. The arguments are as in create_view."""
    view = create_view(project, config=config, record=record, tables=tables)
    page = render_template(view, "method.html", "method.html", **build_method_context(view))
    return " ".join(html.unescape(page[page.index("<h1") : page.index("</article")]).split())


def test_diagnostics_are_collapsed_and_terms_use_site_labels(completed_project):
    site = completed_project.config.site.model_copy(
        update={"labels": {"past_vote": "Vote in 2027"}}
    )
    page = render_method_text(completed_project, {"site": site})
    published = re.sub("<details>.*?</details>", "", page)
    assert "Vote in 2027" in published
    assert not re.search(
        "R-hat|Hamiltonian|Divergences|Coefficients|intercept|own.share", published
    )
    assert "Full agreement is 1" in page


def test_unmodelled_seats_and_contests_are_named(build_gallery_sandbox):
    project = build_gallery_sandbox("plurality").project
    seats, contests = (project.forecast().tables[name] for name in ("seats", "contests"))
    tables = {
        "seats": pd.concat([seats, seats.tail(1).assign(party="The Skerries", seats=4)]),
        "contests": contests.assign(modelled=contests.index > 0),
    }
    page = render_method_text(project, tables=tables)
    assert "The Skerries.</b> We make no forecast for these 4" in page
    assert f"{contests.name[0]}.</b> We use no interviews" in page
    assert "every party that we do not name" in page
    assert "We do not forecast how many people will vote" in page


def test_allies_are_named_only_under_the_swing_prior(build_gallery_sandbox, completed_project):
    allies, polled_sandbox = (
        {"allies": [["harbour", "meadow"]]},
        build_gallery_sandbox("plurality").project,
    )
    assert "supporters of harbour and meadow lend" in render_method_text(polled_sandbox, allies)
    assert " lend " not in render_method_text(polled_sandbox)
    assert " lend " not in render_method_text(polled_sandbox, allies, {"method": "europe_elects"})
    assert " lend " not in render_method_text(completed_project, allies)


def test_late_swing_note_matches_the_method(build_gallery_sandbox):
    project = build_gallery_sandbox("plurality").project
    later = {"polling_day": project.forecast().day.replace(year=2032), "target": "polling_day"}
    assert "The ranges leave room" in render_method_text(project, record=later)
    assert "The ranges do not widen" in render_method_text(
        project, record=later | {"method": "europe_elects"}
    )
    assert "Late swing" not in render_method_text(project)


@pytest.mark.parametrize(
    ("kind", "expected", "forbidden"),
    [
        ("lists", "A list needs 3%", "most votes wins"),
        ("ranked", "Voters rank the candidates", "A list"),
        ("referendum", "The answer with the most votes", "Tactical"),
        ("opinion", "What we do not model", "Turnout|Tactical|Who wins"),
    ],
)
def test_rules_match_the_electoral_system(build_gallery_sandbox, kind, expected, forbidden):
    page = render_method_text(build_gallery_sandbox(kind).project)
    assert expected in page and not re.search(forbidden, page)


def test_countries_are_not_described_as_sharing_a_swing(federation):
    page = render_method_text(federation)
    assert "under its own law" in page
    assert not re.search("starts from its last result|the whole country|squeeze", page)
