"""Names and codes from the publisher's tables are escaped in every output."""

import csv
import json
from xml.etree import ElementTree

import geopandas as gpd
import pandas as pd
from playwright.sync_api import expect

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import crawl_directory

NAME = "=</script><img src=x onerror=alert(1)>\"'é$a$&{{7*7}}"
CODE = "=../../É'\"<b>/x"
PARTY = "@u'\"<i>"


def test_markup_and_formulas_in_names_are_escaped(sandbox, open_site):
    def replace_codes(rows):
        return rows.replace({"A001": CODE, "union": PARTY})

    for path in sandbox.inputs.rglob("*.csv"):
        sandbox.edit_table(path, replace_codes)
    sandbox.edit_table(
        "areas.csv",
        lambda r: r.assign(name=r.name.where(r.area != CODE, NAME), region=r.region + NAME),
    )
    sandbox.edit_table("candidates.csv", lambda rows: rows.assign(name=NAME))
    sandbox.edit_table("places.csv", lambda rows: rows.assign(place=NAME + rows.place))
    frame = pd.read_parquet(sandbox.inputs / "frame.parquet").astype(
        {"area": str, "past_vote": str}
    )
    replace_codes(frame).to_parquet(sandbox.inputs / "frame.parquet")
    shapes = gpd.read_file(sandbox.inputs / "boundaries.geojson")
    shapes.assign(area=shapes["area"].replace("A001", CODE)).to_file(
        sandbox.inputs / "boundaries.geojson"
    )
    sandbox.replace_setting(
        'union = { name = "Union"', f"{json.dumps(PARTY)} = {{ name = {json.dumps(NAME)}"
    )
    sandbox.replace_setting('["union",', f"[{json.dumps(PARTY)},")
    sandbox.replace_setting('"General election in Averland"', json.dumps(NAME))
    sandbox.project.backfill("2031-05-05", LAST_DAY, quick=True).raise_for_failures()

    site = crawl_directory(sandbox.public)
    assert len(list(sandbox.public.glob("areas/*"))) == 24
    assert len(list(sandbox.workspace.parent.rglob("*.html"))) == sum(
        a.endswith(".html") for a in site
    )
    for path, content in site.items():
        if path.endswith(".html"):
            assert (
                b"<img" not in content and b"<i>" + b'"' not in content and b"<b>/x" not in content
            )
        if path.endswith(".csv"):
            cells = [cell for row in csv.reader(content.decode().splitlines()) for cell in row]
            assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert ElementTree.fromstring(site["feed.xml"])[0].text == f"{NAME} (fictional)"

    with open_site(sandbox.public, viewport={"width": 360, "height": 800}) as page:
        for path in ("index.html", "groups.html", "what-if.html"):
            page.goto(path)
            expect(page.locator("main")).to_contain_text(NAME)
        page.goto("index.html")
        page.fill("#q", "onerror")
        expect(page.get_by_role("option").first).to_contain_text(NAME)
        page.keyboard.press("Enter")
        expect(page.locator("#leads a").first).to_contain_text(NAME)
        page.select_option("[name=party]", PARTY)
        page.reload()
        expect(page.locator("[name=party]")).to_have_value(PARTY)
        expect(page.locator("#areas tbody tr:visible .who").first).to_contain_text(NAME)
        page.goto("areas.html?q=onerror")
        page.locator("#areas").get_by_role("link", name=NAME, exact=True).click()
        expect(page.locator("h1")).to_have_text(NAME)
