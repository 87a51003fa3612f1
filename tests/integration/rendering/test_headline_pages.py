"""Pages of a single office and of an opinion question."""

import re

import pytest

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.pages import read_page_text
from tests.support.sandbox import convert_to_question, crawl_directory
from tests.support.small_elections import create_single_area_sandbox


def run_single_office(directory, kind):
    sandbox = create_single_area_sandbox(directory, f'kind = "{kind}"', "42,30,18,10")
    sandbox.replace_setting("[system]", 'transfers = "flows.csv"\n[system]')
    sandbox.project.run(LAST_DAY)
    return sandbox


@pytest.mark.parametrize(("kind", "winner"), [("plurality", "a"), ("ranked", "b")])
def test_single_office_is_reported_in_votes(tmp_path, kind, winner):
    sandbox = run_single_office(tmp_path, kind)
    front = crawl_directory(sandbox.public)["index.html"].decode()
    assert f"<h1>{winner} win" in front and "seats" not in front and "majority" not in front


def test_ranked_office_is_not_described_as_plurality(tmp_path):
    sandbox = run_single_office(tmp_path, "ranked")
    text = read_page_text(sandbox.public / "method.html")
    assert "Voters rank" in text
    assert not re.search("most votes|single question|each area", text)
    assert "seat" not in read_page_text(sandbox.public / "polls.html")


def test_opinion_has_no_probabilities_and_omits_unsurveyed_regions(sandbox, world):
    convert_to_question(sandbox, "opinion")
    (sandbox.inputs / "far.csv").write_text(
        "area,name,electorate,turnout_pct,yes_pct,yes_sd\nF,Far Rock,900,70,40,5"
    )
    sandbox.replace_setting("[tables]", '[tables]\nunmodelled = "far.csv"')
    share = sandbox.project.run(LAST_DAY, quick=True).national.set_index("party").share
    site = {
        a: page.decode()
        for a, page in crawl_directory(sandbox.public).items()
        if a.endswith(".html")
    }
    assert f"“yes” {share.yes:.0f}%" in site["index.html"]
    for path, page in site.items():
        text = page.replace("Ranges hold 95 in 100", "")
        assert not any(word in text for word in (" in 100", "Safe", "Toss-up", "avourite")), path
    assert site["groups.html"].count("Far Rock") == 1
    assert "Nobody was interviewed in Far Rock" in site["groups.html"]
