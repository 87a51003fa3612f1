"""A small invented election night, whose feed and clock a test controls."""

from datetime import UTC, datetime, timedelta

import pandas as pd

from forecast.live.night_loop import NightLoop
from tests.support.sandbox import Sandbox

POLLS_CLOSE = datetime(2021, 5, 6, 22, tzinfo=UTC)
AREAS = ["ash", "birch", "cedar", "dale", "elm", "fen"]
RED_VOTES = dict(zip(AREAS, [13_000, 11_500, 10_400, 9_600, 8_500, 7_000], strict=True))
TOTAL_VOTES = 20_000
SETTINGS = """name = "Night"
polling_day = 2021-05-06
parties = ["red", "blue"]

[tables]
toplines = "polls.csv"
areas = "areas.csv"
previous = "previous.csv"
live_results = "feed.csv"

[system]
kind = "plurality"

[live]
interval_seconds = 0.1

[publish]
to = "{destination}"
"""


def build_rows(area, counted=100, scale=1):
    red_votes = RED_VOTES[area]
    return [
        {"area": area, "party": party, "votes": scale * votes * counted // 100, "counted": counted}
        for party, votes in [("red", red_votes), ("blue", TOTAL_VOTES - red_votes)]
    ]


class LiveNight(Sandbox):
    def __init__(self, directory, destination=None):
        super().__init__(directory)
        self.site, self.time, self.rows, self.alerts = directory / "site", POLLS_CLOSE, [], []
        self.inputs.mkdir(parents=True)
        self.file.write_text(SETTINGS.format(destination=destination or self.site))
        pd.DataFrame({"area": AREAS, "name": [area.title() for area in AREAS]}).to_csv(
            self.inputs / "areas.csv", index=False
        )
        previous = pd.DataFrame([row for area in AREAS for row in build_rows(area)])
        previous.drop(columns="counted").to_csv(self.inputs / "previous.csv", index=False)
        (self.inputs / "polls.csv").write_text(
            "pollster,start,end,sample_size,red,blue\nA,2021-05-03,2021-05-04,1000,50,50\n"
        )
        self.write_feed()

    def add_report(self, area, counted=100, scale=1):
        """Advance the clock by a minute, and append a report to the feed."""
        self.time += timedelta(minutes=1)
        self.rows += [row | {"time": self.time} for row in build_rows(area, counted, scale)]
        self.write_feed()

    def write_feed(self):
        columns = ["time", "area", "party", "votes", "counted"]
        pd.DataFrame(self.rows, columns=columns).to_csv(self.inputs / "feed.new", index=False)
        (self.inputs / "feed.new").replace(self.inputs / "feed.csv")

    def create_loop(self, **options):
        project = self.project
        return NightLoop(
            project.config,
            project.workspace,
            clock=lambda: self.time,
            on_alert=self.alerts.append,
            **options,
        )

    def read_release(self):
        return self.project.workspace.night.read_release()

    def read_page(self, key="index.html"):
        return (self.site / key).read_text()
