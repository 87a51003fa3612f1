"""A synthetic plurality election of 200 seats, and helpers that run single stages of a forecast."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from forecast import Project
from forecast.domain import ReviewDecisions, get_end_of_day, normalize_shares
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.snapshot import load_snapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.pipeline import compute_forecast, compute_posterior

EVE = date(2031, 5, 6)
AREA_CODES = [f"A{number:03}" for number in range(200)]


class SyntheticCountry:
    """Tests edit the attributes and add polls. Gold had votes in half the seats, many in a few."""

    def __init__(self, directory, seed=0):
        rng = np.random.default_rng(seed)
        self.directory, self.settings, self.polls = directory, "", []
        self.days_left = 1
        self.parties = "['red', 'blue', 'gold', 'other']"
        graduates = rng.normal(size=200)
        regions = np.repeat(["North", "South", "East", "West"], 50)
        self.areas = pd.DataFrame({"region": regions, "graduates": graduates}, AREA_CODES)
        logs = np.log([0.34, 0.5, 0.1, 0.03]) + rng.normal(0, [0.3, 0.3, 0.6, 0.3], (200, 4))
        votes = np.exp(logs + np.outer(graduates, [0.2, -0.1, 0, 0]))
        votes[::2, 2] = 0
        columns = ["red", "blue", "gold", "other"]
        self.previous = pd.DataFrame(50_000 * normalize_shares(votes), AREA_CODES, columns).round()
        self.previous_shares = 100 * self.previous.div(self.previous.sum(axis=1), axis=0)
        self.standing = pd.DataFrame(True, AREA_CODES, columns)

    def add_polls(self, area="", firms=5, size=2_000, age=0, **shares):
        for firm in range(firms):
            name = f"{'Local' if area else 'Firm'} {firm}"
            details = {"pollster": name, "end": EVE - timedelta(age), "sample_size": size}
            self.polls.append(details | {"area": area} | shares)

    def add_unchanged_polls(self):
        self.add_polls(**self.previous_shares.mean())

    def add_new_party(self, keys="", standing=True):
        """Add the party `new`, with the TOML `keys` in its table."""
        self.parties = (
            f"{{ red = {{}}, blue = {{}}, gold = {{}}, other = {{}}, new = {{ {keys} }} }}"
        )
        self.standing["new"] = standing

    def write_project(self):
        directory = self.directory
        self.areas.rename_axis("area").to_csv(directory / "areas.csv")
        self.previous.rename_axis("area").to_csv(directory / "previous.csv")
        stands = self.standing.rename_axis(index="area", columns="party").stack()
        stands[stands].index.to_frame().to_csv(directory / "candidates.csv", index=False)
        pd.DataFrame(self.polls).to_csv(directory / "toplines.csv", index=False)
        tables = [
            f'tables.{name} = "{name}.csv"'
            for name in ("areas", "previous", "candidates", "toplines")
        ]
        lines = [
            'name = "Made up"',
            f"polling_day = {EVE + timedelta(self.days_left)}",
            f"parties = {self.parties}",
        ]
        (directory / "election.toml").write_text("\n".join([*lines, *tables, self.settings]))
        return Project(directory / "election.toml", directory / "workspace")

    def load_snapshot(self, project=None):
        project = project or self.write_project()
        static = load_static_inputs(project.config, project.workspace)
        files = InputDownloader(project.config, project.workspace).download_inputs(EVE)
        return load_snapshot(static, get_end_of_day(EVE), files, ReviewDecisions())

    def compute_forecast(self, project=None):
        """Compute the forecast of the eve, without saving or rendering it."""
        inputs = self.load_snapshot(project)
        return compute_forecast(inputs, None, inputs.settings)

    def estimate_shares(self, project=None):
        """Return the posterior mean percentages by area and party, without simulating."""
        return estimate_area_shares(self.load_snapshot(project))


def compute_posteriors(inputs):
    rng = np.random.default_rng(0)
    races = inputs.election.races
    return {race.id: compute_posterior(race, inputs, None, inputs.settings, rng) for race in races}


def estimate_area_shares(inputs):
    """Return what `pivot_areas` gives for the forecast of an election with one race."""
    (posterior,) = compute_posteriors(inputs).values()
    election = inputs.election
    means = posterior.ballots[election.local_ballot.id].distribution.means
    return pd.DataFrame(
        np.where(means > 0, 100 * means, np.nan), election.areas.codes, election.parties
    )


def pivot_areas(forecast, column="share"):
    return forecast.areas.pivot(index="area", columns="party", values=column)
