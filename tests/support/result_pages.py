"""Helpers for tests of the page that compares the last forecast with the result."""

import json
import re
import shutil
from datetime import timedelta

import pandas as pd

from forecast.config import ElectionConfig
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import Sandbox

POLLING_DAY = LAST_DAY + timedelta(2)
RESULTS = "truth/results.csv"
SETTING = f'results = "{RESULTS}"\n'


def set_today(monkeypatch, day):
    monkeypatch.setattr(ElectionConfig, "get_yesterday", lambda _: day - timedelta(1))


def copy_with_results(workspace, directory):
    """Copy the sandbox of `workspace`, and give it a polling day and a results table."""
    sandbox = Sandbox(shutil.copytree(workspace.parent, directory / "copy"))
    sandbox.replace_setting("[tables]\n", f"[tables]\n{SETTING}")
    if "polling_day" not in sandbox.file.read_text():
        sandbox.file.write_text(f"polling_day = {POLLING_DAY}\n{sandbox.file.read_text()}")
    return sandbox


def read_element(sandbox, path="result.html", id=None):
    """Read a page, or its markup from the element `id` to the end of the next table or list."""
    html = (sandbox.public / path).read_text()
    return re.search(f'id="{id}".*?</(table|ul)>', html, re.S)[0] if id else html


def read_actual_votes(sandbox):
    return pd.read_csv(sandbox.inputs / RESULTS).pivot(
        index="area", columns="party", values="votes"
    )


def read_search_notes(site):
    """Read each area's note, by its code, from the search index that the front page uses."""
    path = re.search('data-index="(.*?)"', (site / "index.html").read_text())[1]
    literal = re.search(r"JSON.parse\((.*)\)\);", (site / path).read_text())[1]
    return {code: note for _, note, _, _, code in json.loads(json.loads(literal))["areas"]}
