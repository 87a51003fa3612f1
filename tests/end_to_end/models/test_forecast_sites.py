"""Whole runs, from the tables to the pages, for two ballots, grouped lists and analyst estimates."""

import re

import numpy as np
import pandas as pd
import pytest

from forecast import Project
from forecast.config import load_law
from forecast.scaffolding.demo.republic import write_republic
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.grouped_lists import (
    DAY,
    POLL_HEADER,
    convert_to_single_seats,
    format_poll_row,
    write_lines,
    write_list_election,
)
from tests.support.sandbox import ROOT, Sandbox, crawl_directory
from tests.support.synthetic_country import EVE


@pytest.fixture
def republic(tmp_path):
    sandbox = Sandbox(tmp_path)
    write_republic(sandbox.inputs, seed=1, area_count=30)
    return sandbox


def compute_majority_frequency(forecast, parties):
    simulated = forecast.tables.simulated_seats
    has_majority = 2 * simulated[parties].sum(axis="columns") > simulated.sum(axis="columns")
    return 100 * has_majority.mean()


def test_front_page_shows_coalition_and_threshold_probabilities_under_overhang(republic):
    forecast = republic.project.run(LAST_DAY)
    page = crawl_directory(republic.public)["index.html"].decode()
    coalition_row = page.split('"row">Workers and Fern')[1].split("</tr>")[0]
    # The outcomes are rounded together so that they sum to 100, so each may go up or down.
    frequency = int(re.search(r"(\d+) in 100", coalition_row)[1])
    assert abs(frequency - compute_majority_frequency(forecast, ["Workers", "Fern"])) < 1
    probability = forecast.seats.set_index("party").threshold_probability.Lantern
    threshold_section = page.split("Clearing the threshold")[1].split("Overhang")[0]
    assert f"Lantern</span> <b>{round(100 * probability)} in 100" in threshold_section


def test_headline_counts_sister_parties_as_one(republic):
    sisters = ["Fern", "Workers", "Lantern", "Tideway"]
    republic.replace_setting("[system]", f'[system]\nsisters = {{ "The Left" = {sisters} }}')
    forecast = republic.project.run(LAST_DAY)
    page = (republic.public / "index.html").read_text()
    assert "<h1>The Left majority" in page
    assert f"a majority in {compute_majority_frequency(forecast, sisters):.0f} in 100" in page


def test_reason_for_an_analyst_estimate_is_disclosed_on_two_pages(country):
    country.add_unchanged_polls()
    country.settings = (
        "estimates.A007 = { shares = { other = 60 }, reason = 'The <Speaker> stands' }"
    )
    project = country.write_project()
    project.run(EVE)
    pages = [
        path.name
        for path in project.workspace.public.rglob("*.html")
        if "The &lt;Speaker&gt; stands" in path.read_text()
    ]
    assert len(pages) == 2 and "method.html" in pages


def test_grouped_lists_have_a_polls_page(tmp_path):
    sandbox = write_list_election(tmp_path)
    sandbox.project.run(DAY)
    assert b"What the polls say" in crawl_directory(sandbox.public)["polls.html"]


def test_grouped_lists_in_single_seats_have_a_what_if_page(tmp_path):
    sandbox = write_list_election(tmp_path)
    convert_to_single_seats(sandbox)
    sandbox.replace_setting('method = "europe_elects"', "")
    sandbox.project.run(DAY)
    assert "what-if.html" in crawl_directory(sandbox.public)


def test_ep2024_example_runs_on_synthetic_lists_and_polls(tmp_path):
    groups = ["EPP", "S&D", "Renew", "Greens/EFA", "ECR", "ID", "Left", "NI", "New"]
    constituencies = pd.DataFrame(
        {"country": code, "constituency": name, "seats": seats, "poll_file": code.lower()}
        for code, rule in load_law("ep2024").countries.items()
        for name, seats in (rule.constituencies or {"national": rule.seats}).items()
    )
    countries = constituencies[["country", "poll_file"]].drop_duplicates()
    lists = countries.merge(pd.DataFrame({"list": groups}), how="cross")
    constituencies.to_csv(tmp_path / "constituencies.csv", index=False)
    lists.assign(group_expected=lists.list).to_csv(tmp_path / "lists.csv", index=False)
    constituencies.merge(lists).assign(share_pct=10).to_csv(tmp_path / "previous.csv", index=False)
    rng = np.random.default_rng(0)
    for name in countries.poll_file:
        shares = 100 * rng.dirichlet([30, 20, 10, 8, 8, 8, 6, 4, 4])
        row = format_poll_row("A", 2, ",".join(f"{share:.1f}%" for share in shares))
        write_lines(tmp_path / f"polls/{name}.csv", f"{POLL_HEADER},{','.join(groups)}", row)

    project = Project(ROOT / "examples/ep2024/election.toml", tmp_path / "workspace", tmp_path)
    seats = project.run(DAY).seats.set_index("party").seats
    assert (seats.sum(), set(seats.index), seats.idxmax()) == (720, set(groups), "EPP")
    assert b"approximate it by the" in crawl_directory(project.workspace.public)["areas/ie.html"]
