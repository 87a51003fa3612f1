"""A small election, and a night on which a test publishes versions of its feed."""

from datetime import UTC, datetime, timedelta
from io import BytesIO

import pandas as pd

from forecast.electoral_systems.loading import load_election_config
from forecast.ingest.readers.live_feed import read_reports
from forecast.ingest.validation.feed_screening import FeedScreener
from forecast.models.static_inputs import load_static_inputs
from forecast.storage import Workspace

START = datetime(2030, 5, 2, 23, tzinfo=UTC)
AREAS = [f"{number:02}" for number in range(1, 21)]
VOTES = {"red": 30_000, "blue": 12_000, "green": 6_000, "other": 2_000}
"""The previous result in every area."""
ELECTION = """
name = "Night"
polling_day = 2030-05-02
parties = ["red", "blue", "green", "other"]
{keys}
[tables]
areas = "areas.csv"
previous = "previous.csv"
live_results = "feed.csv"
{tables}
[system]
{system}
"""


def load_feed_election(directory, keys="", system="", tables=""):
    """Return the config and election of 20 equal areas, named `Town 01` and so on."""
    areas = pd.DataFrame({"area": AREAS, "state": ["East", "West"] * 10})
    areas.assign(name="Town " + areas["area"]).to_csv(directory / "areas.csv", index=False)
    rows = "".join(f"{area},{party},{votes}\n" for area in AREAS for party, votes in VOTES.items())
    (directory / "previous.csv").write_text(f"area,party,votes\n{rows}")
    (directory / "election.toml").write_text(
        ELECTION.format(keys=keys, system=system, tables=tables)
    )
    config = load_election_config(directory / "election.toml")
    return config, load_static_inputs(config, Workspace(directory / "workspace")).election


def format_report(area, counted=100, winner=None, **changes):
    """Return the CSV rows of `counted` percent of `VOTES`. A party changed to None has no row."""
    votes = {party: count * min(counted, 100) // 100 for party, count in VOTES.items()} | changes
    return "".join(
        f"{area},{party},{count},{counted},{int(party == winner)}\n"
        for party, count in votes.items()
        if count is not None
    )


class FeedNight:
    def __init__(self, directory, config, election, **options):
        self.path, self.config, self.election = directory / "download.csv", config, election
        self.options, self.entries, self.now = options, [], START
        self.screener = FeedScreener(config, election, **options)

    def read(self, content):
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_reports(self.path, self.config, self.election)

    def publish(self, *reports, minute=None, header="area,party,votes,counted,winner\n"):
        """Overwrite the feed `minute` minutes after `START`, or else one minute later, and screen it."""
        self.now = (
            self.now + timedelta(minutes=1) if minute is None else START + timedelta(minutes=minute)
        )
        self.entries.append(
            self.screener.add_download(self.read(header + "".join(reports)), self.now)
        )
        self.screen()

    def screen(self, decisions=None):
        self.counts, self.anomalies = self.screener.screen(self.now, decisions)
        self.count = next(iter(self.counts.ballots.values()))

    def restart(self):
        """Replace the screener by one that has read the log from Parquet."""
        self.screener = FeedScreener(self.config, self.election, **self.options)
        for entries in self.entries:
            self.screener.extend_log(pd.read_parquet(BytesIO(entries.to_parquet())))
        self.screen()

    @property
    def findings(self):
        return [(each.area, each.kind, each.action) for each in self.anomalies]

    def get_votes(self, area):
        return self.count.votes[AREAS.index(area)].tolist()
