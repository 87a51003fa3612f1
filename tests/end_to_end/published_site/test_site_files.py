"""The files of a rendered site."""

import json
import re
import shutil
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from benchmarks.archive import copy_day
from forecast.rendering import site_builder
from forecast.rendering.site_builder import render_site
from forecast.rendering.views.forecast_view import ForecastView
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.storage import Workspace
from tests.support.sandbox import crawl_directory

COLUMNS = {
    "national": ["party", "share", "low", "high"],
    "areas": ["area", "party", "share", "low", "high", "win_probability"],
    "seats": ["party", "seats", "mean", "low", "high", "majority_probability"],
}


def read_open_graph_tags(page):
    return dict(re.findall('property="og:(.*?)" content="(.*?)"', page))


def test_data_files_have_the_documented_columns(completed_project):
    data = completed_project.workspace.public / str(LAST_DAY) / "data"
    for name, columns in COLUMNS.items():
        assert list(pd.read_csv(data / f"{name}.csv").columns[: len(columns)]) == columns
    run = json.loads((data / "run.json").read_text())
    assert {"format", "code_version", "seed", "hashes", "rows", "diagnostics", "seconds"} <= set(
        run
    )
    assert not run["quick"]
    assert len(pd.read_csv(data / "simulations.csv.gz")) == 10_000
    assert pd.read_parquet(data / "area-simulations.parquet").shape == (24_000, 9)


def test_site_is_reproduced_from_the_archive_alone(sandbox):
    project = sandbox.project
    project.run(LAST_DAY, quick=True)
    before = crawl_directory(sandbox.public)
    for directory in (
        sandbox.inputs,
        sandbox.public,
        sandbox.workspace / "cache",
        sandbox.workspace / "pulls",
    ):
        shutil.rmtree(directory)
    project.render()
    assert crawl_directory(sandbox.public) == before


def test_site_settings_and_templates_apply_without_a_refit(sandbox):
    sandbox.project.run(LAST_DAY, quick=True)
    (sandbox.inputs / "ours").mkdir()
    (sandbox.inputs / "ours/base.html").write_text(
        '{% extends "default/base.html" %}{% block footer %}Our small print{% endblock %}'
    )
    (sandbox.inputs / "logo.svg").write_text("<svg/>")
    sandbox.append_settings(
        '[site]\npublisher = "The Bugle"\nlogo = "logo.svg"\naccent = "#aa0011"\ntemplates = "ours"'
    )
    sandbox.append_settings(
        'address = "https://example.org/f"\nchanges = { 2031-05-01 = "We added tenure." }'
    )
    assert (
        sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True).days[LAST_DAY].state == "current"
    )
    site = crawl_directory(sandbox.public)
    for page in ("index.html", f"{LAST_DAY}/index.html"):
        assert all(
            text in site[page]
            for text in (b"The Bugle", b"Our small print", b"#aa0011", b"assets/logo.")
        )
    assert b"We added tenure." in site["method.html"]
    assert f"https://example.org/f/{LAST_DAY}/index.html".encode() in site["feed.xml"]
    tags = read_open_graph_tags(site["areas/a001.html"].decode())
    assert tags["url"] == "https://example.org/f/areas/a001.html"
    assert tags["image"] == f"https://example.org/f/{LAST_DAY}/share.png"
    assert b"https://example.org/f/</span>embed.html" in site["downloads.html"]


def test_open_graph_tags_omit_urls_without_a_site_address(completed_project):
    tags = read_open_graph_tags((completed_project.workspace.public / "index.html").read_text())
    assert set(tags) == {"title", "description", "type", "site_name"}


def test_sitemap_is_written_only_with_a_site_address(copy_sandbox_after_days, tmp_path):
    sandbox, destination = copy_sandbox_after_days(LAST_DAY), tmp_path / "www"
    assert not (sandbox.public / "sitemap.xml").exists()
    setting = '[site]\naddress = "https://example.org/a&b/"'
    sandbox.append_settings(setting)
    sandbox.project.publish(to=str(destination))
    urls = [url[0].text for url in ElementTree.parse(destination / "sitemap.xml").getroot()]
    assert len(urls) > 24
    assert all(
        (destination / url.removeprefix("https://example.org/a&b/")).exists() for url in urls
    )
    assert "https://example.org/a&b/index.html" in urls
    sandbox.replace_setting(setting, "")
    assert "sitemap.xml" in sandbox.project.publish(to=str(destination)).deletions


@pytest.mark.parametrize("site", ["completed_project", "federation"])
def test_every_page_is_reachable_and_marked_as_fictional(request, site):
    public_directory = request.getfixturevalue(site).workspace.public
    pages = {
        a: content
        for a, content in crawl_directory(public_directory).items()
        if a.endswith(".html")
    }
    assert set(pages) == {
        path.relative_to(public_directory).as_posix() for path in public_directory.rglob("*.html")
    }
    assert all(b"This election is fictional" in content for content in pages.values())


def test_ordinary_release_has_no_correction_or_no_news_notice(completed_project):
    front = (completed_project.workspace.public / "index.html").read_text()
    assert "<b>Corrected" not in front and "<b>No new" not in front


PREVIOUS_DAY = LAST_DAY - timedelta(1)


def read_files(directory):
    files = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def test_new_day_rerenders_only_its_neighbour_and_the_cache_is_disposable(
    completed_project, tmp_path, monkeypatch
):
    source, workspace = completed_project.workspace, Workspace(tmp_path)
    days = [LAST_DAY - timedelta(n) for n in (3, 2, 1, 0)]
    for day in days[:-1]:
        copy_day(source, source.list_releases()[0], workspace, day)
    render_site(completed_project.config, workspace)
    before, viewed = read_files(workspace.public), []
    copy_day(source, source.get_release(), workspace, LAST_DAY)
    monkeypatch.setattr(
        site_builder, "ForecastView", lambda e, f: viewed.append(f.day) or ForecastView(e, f)
    )
    after = read_files(render_site(completed_project.config, workspace))
    assert sorted(viewed) == [PREVIOUS_DAY, LAST_DAY]
    assert [a for a in before if a[0].isdigit() and before[a] != after[a]] == [
        f"{PREVIOUS_DAY}/index.html"
    ]
    assert len([a for a in after if a.startswith("assets/simulations.")]) == 1

    shutil.rmtree(workspace.public)
    (workspace.cache / "rendered.json").write_text("{ damaged")
    assert read_files(render_site(completed_project.config, workspace)) == after
