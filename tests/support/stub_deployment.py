"""Run the review, storage and publishing stages on fixed forecasts, with no model."""

import re
import shutil
from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd

from forecast.config import ErrorSettings
from forecast.domain import (
    TABLE_COLUMNS,
    Forecast,
    RowCounts,
    RunRecord,
    ScreeningResult,
    StoredParty,
    build_evidence_rows,
    get_end_of_day,
)
from forecast.ingest.download.input_files import InputFiles
from forecast.publishing import releases
from forecast.rendering.manifest import MANIFEST_KEY, SiteManifest
from forecast.review.hold_rules import find_hold_reasons
from forecast.review.quarantine import read_decisions
from forecast.review.versioning import save_version
from forecast.runtime import write_atomically
from forecast.storage import Workspace, get_snapshot_key, pack_snapshot, summarize_rows
from forecast.storage.forecast_files import read_forecast
from tests.support.sandbox import build_config, crawl_directory
from tests.support.stored_workspaces import STORED_WORKSPACES

DAYS = [date(2031, 5, 1) + timedelta(offset) for offset in range(7)]
DELIVERY_SIZE, WINDOW_DAYS = 500, 7
PARTIES = ["red", "blue"]
RENDERABLE_FORECAST = STORED_WORKSPACES / "format-1/respondents/archive/2031-05-05/1"


def build_forecast(day=DAYS[0], red_share=55.0, **fields):
    """Build the smallest valid forecast: two parties in one area. `fields` override its record's."""
    shares = np.array([red_share, 100 - red_share])
    summary = pd.DataFrame({"party": PARTIES, "share": shares, "low": 0.0, "high": 100.0})
    rows = summary.assign(area="A", region="R", most_votes_probability=0.5, win_probability=0.5)
    tables = {
        name: rows.reindex(columns=TABLE_COLUMNS[name])
        for name in ("national", "areas", "regions", "candidates", "previous")
    }
    tables["contests"] = rows[:1].reindex(columns=TABLE_COLUMNS["contests"])
    tables["simulated_shares"] = pd.DataFrame([shares], columns=PARTIES)
    tables["simulated_areas"] = (100 * tables["simulated_shares"]).astype(np.uint16)
    defaults = {
        "evidence": ["survey"],
        "hashes": {},
        "rows": RowCounts(),
        "code_version": "test",
        "election": "Test",
        "id": "Test",
        "fictional": True,
        "day": day,
        "polling_day": DAYS[-1],
        "parties": {c: StoredParty(name=c, colour="#000000", pooled=False) for c in PARTIES},
        "kind": "plurality",
        "chamber": 1,
        "majority": 1,
        "seed": 1,
        "simulations": 1,
        "error": ErrorSettings(),
    }
    return Forecast(RunRecord(**defaults | fields), tables)


def render_stub_site(config, workspace, *_, **__):
    """Stand in for `render_site`: write a linked page and a snapshot for each released day."""
    days = []
    for record in workspace.list_records():
        if not record.released:
            shutil.rmtree(workspace.public / str(record.day), ignore_errors=True)
        for version in record.released:
            if not (path := workspace.public / get_snapshot_key(version)).exists():
                summary = summarize_rows(workspace.read_rows(version))
                directory = workspace.get_version_directory(version)
                write_atomically(path, pack_snapshot(workspace.read(version), directory, summary))
        if record.released:
            days.append(record.day)
            shares = workspace.read(record.released[-1]).national.to_csv()
            write_atomically(workspace.public / f"{record.day}/data/national.csv", shares.encode())
            page = b'<a href="data/national.csv"></html>'
            write_atomically(workspace.public / f"{record.day}/index.html", page)
    links = "".join(f'<a href="{day}/index.html">' for day in days)
    files = {
        MANIFEST_KEY: SiteManifest().serialize(),
        "method.html": " ".join(workspace.read(workspace.get_release()).record.notes).encode(),
        "index.html": f'Data to <time datetime="{days[-1]}">{links}</html>'.encode(),
    }
    for key, content in files.items():
        write_atomically(workspace.public / key, content)


def get_live_day(directory):
    """Return the day of the front page, after checking that none of the site's links is broken."""
    front_page = crawl_directory(directory)["index.html"].decode()
    return date.fromisoformat(re.search(r'Data to <time datetime="(.*?)"', front_page)[1])


class StubDeployment:
    """A workspace and a destination, with one delivery of interviews for each of DAYS.

    Its forecasts are those of `build_forecast`, so `render_site` must be replaced with
    `render_stub_site`. Tests edit `deliveries`, `polls` and `anomalous_days` between runs.
    """

    def __init__(self, directory):
        self.workspace, self.destination = Workspace(directory / "workspace"), directory / "www"
        self.deliveries = {
            day: day.toordinal() * 10_000 + np.arange(DELIVERY_SIZE, dtype=np.uint64)
            for day in DAYS
        }
        self.polls, self.anomalous_days = {}, set()
        settings = {"fictional": True, "polling_day": DAYS[-1], "parties": self.get_parties()}
        self.config = build_config(**settings, tables={"toplines": {"path": "polls.csv"}})
        self.set_publish_settings(to=str(self.destination))

    def get_parties(self):
        return PARTIES

    def build_forecast(self, day, **fields):
        return build_forecast(day, **fields)

    def set_publish_settings(self, **settings):
        publish = self.config.publish.model_copy(update=settings)
        self.config = self.config.model_copy(update={"publish": publish})

    def add_late_row(self, day):
        self.deliveries[day] = np.append(self.deliveries[day], self.deliveries[day].max() + 1)

    def replace_rows(self, day, row_count):
        self.deliveries[day][:row_count] += 5_000

    def screen_evidence(self, day, decisions):
        window = [each for each in self.deliveries if 0 <= (day - each).days < WINDOW_DAYS]
        dates = np.repeat(window, [len(self.deliveries[each]) for each in window])
        digests = np.concatenate([np.zeros(0, np.uint64), *map(self.deliveries.get, window)])
        polls = build_evidence_rows("polls", list(self.polls.values()), list(self.polls))
        rows = pd.concat([build_evidence_rows("interviews", dates, digests), polls])
        flagged = [each for each in window if decisions.excludes_delivery(str(each), day)]
        is_flagged = rows["date"].isin(pd.to_datetime(flagged)).to_numpy()
        is_excluded = decisions.find_excluded_rows(rows, day) | is_flagged
        used_days = set(rows["date"][~is_excluded].dt.date)
        anomalies = {str(each): f"{each} is anomalous" for each in self.anomalous_days & used_days}
        return ScreeningResult.from_mask(rows, is_excluded, decisions.drop_accepted(anomalies))

    def save_day(self, day, **fields):
        """Store a version of `day` as a run does, without rendering or publishing it."""
        config, workspace = self.config, self.workspace
        with workspace.lock_for_run(), workspace.lock_for_edit():
            releases.merge_remote_ledger(config, workspace)
            decisions = read_decisions(config, workspace)
            self.screening = screening = self.screen_evidence(day, decisions)
            forecast = self.build_forecast(day, notes=screening.notes, **fields)
            snapshot = SimpleNamespace(
                config=config, decisions=decisions, screening=screening, files=InputFiles([], [])
            )
            hold = find_hold_reasons(workspace, snapshot, forecast)
            return save_version(workspace, snapshot, forecast, hold, None)

    def upload_site(self):
        if self.workspace.has_complete_release():
            releases.render_site(self.config, self.workspace)
        return releases.publish_site(self.config, self.workspace, self.config.publish.to)

    def run_day(self, day, **fields):
        version = self.save_day(day, **fields)
        self.upload_site()
        return version

    def publish(self, day=None, to=None):
        return releases.release_and_publish(self.config, self.workspace, day, to, dry_run=False)

    def roll_back(self, day=None, to=None):
        return releases.withdraw_release(self.config, self.workspace, day, to, dry_run=False)

    def describe_live_site(self):
        return releases.describe_live_site(self.config, self.workspace)

    @property
    def excluded_row_count(self):
        """Of the last run."""
        return len(self.screening.excluded_rows)

    @property
    def live_day(self):
        return get_live_day(self.destination)


class RenderedDeployment(StubDeployment):
    """Each of its forecasts is a copy of a stored one, which the real `render_site` can render."""

    def get_parties(self):
        return read_forecast(RENDERABLE_FORECAST).parties

    def build_forecast(self, day, **fields):
        forecast = read_forecast(RENDERABLE_FORECAST)
        fields |= {"day": day, "as_of": get_end_of_day(day), "format": 3, "id": "Test"}
        return replace(forecast, record=forecast.record.model_copy(update=fields))
