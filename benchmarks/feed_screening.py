"""Measure the screening of real feeds: false quarantines, detection of injected faults, and speed.

Run as `python -m benchmarks.feed_screening DATA`. DATA has a directory for each night, with an
`election.toml` whose feed is a CSV file with the columns time, area, party, votes and counted.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cyclopts import run

from forecast.config import ElectionConfig
from forecast.domain import Election
from forecast.electoral_systems.loading import load_election_config
from forecast.ingest.readers.live_feed import read_reports
from forecast.ingest.validation.feed_screening import FeedScreener
from forecast.ingest.validation.screening_state import ExpectedShares
from forecast.live.baseline import load_live_baseline
from forecast.storage import Workspace

FAULTY_FRACTION = 0.06
MIN_FAULTY_VOTES = 1000

type Fault = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]
"""Corrupts the rows of one report, which are in descending order of votes."""


def swap_leaders(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The labels are swapped, so that a declared winner still has most votes."""
    return rows.assign(party=rows["party"].iloc[[1, 0, *range(2, len(rows))]].to_numpy())


def scale_candidate(factor: float) -> Fault:
    def apply_fault(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        is_changed = np.arange(len(rows)) == rng.integers(min(3, len(rows)))
        return rows.assign(votes=(rows["votes"] * np.where(is_changed, factor, 1)).astype(int))

    return apply_fault


FAULTS: dict[str, Fault] = {
    "first two parties swapped": swap_leaders,
    "extra digit": scale_candidate(10),
    "missing digit": scale_candidate(0.1),
    "row missing": lambda rows, rng: rows.drop(rows.index[rng.integers(2)]),
    "totals doubled": lambda rows, rng: rows.assign(votes=2 * rows["votes"]),
    "totals halved": lambda rows, rng: rows.assign(votes=rows["votes"] // 2),
}


@dataclass(frozen=True)
class Night:
    name: str
    config: ElectionConfig
    election: Election
    expected_shares: ExpectedShares

    def read_feed(self) -> pd.DataFrame:
        assert self.config.tables.live_results
        return pd.read_csv(self.config.tables.live_results.path, dtype={"area": str})

    def create_screener(self) -> FeedScreener:
        return FeedScreener(self.config, self.election, self.expected_shares)

    def read_rows(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, float]:
        """Return the reports in `rows`, and the CPU seconds that reading their file took."""
        with TemporaryDirectory() as directory:
            rows.to_csv(path := Path(directory, "feed.csv"), index=False)
            start = time.process_time()
            return read_reports(path, self.config, self.election), time.process_time() - start


def load_night(directory: Path) -> Night:
    config = load_election_config(directory / "election.toml")
    with TemporaryDirectory() as scratch, (workspace := Workspace(Path(scratch))).lock_for_run():
        baseline = load_live_baseline(config, workspace, datetime.now(UTC))
    return Night(directory.name, config, baseline.election, baseline.expected_shares)


def measure_clean_feed(night: Night) -> dict[str, float]:
    """Count the reports that are ever quarantined, and time the feed's last change."""
    feed = night.read_feed()
    reports, read_seconds = night.read_rows(feed)
    screener, last_time = night.create_screener(), reports["time"].max()
    screener.add_download(reports[reports["time"] < last_time], last_time)
    quarantined = set()
    for as_of in sorted(set(reports["time"]))[:-1]:
        _, anomalies = screener.screen(as_of)
        quarantined |= {each.id for each in anomalies if each.action == "quarantined"}
    start = time.process_time()
    screener.add_download(reports, last_time)
    _, anomalies = screener.screen(last_time)
    seconds = read_seconds + time.process_time() - start
    remaining = {each.id for each in anomalies if each.action == "quarantined"}
    return {
        "reports": len(reports),
        "ever quarantined": len(quarantined | remaining),
        "at the end": len(remaining),
        "CPU seconds": seconds,
    }


def inject_faults(night: Night, seed: int) -> Iterator[dict[str, object]]:
    """Corrupt a random sample of the reports, and yield the outcome of each when it arrives."""
    rng, feed = np.random.default_rng(seed), night.read_feed()
    keys = feed.groupby(["time", "area"])["votes"].sum()
    keys = keys[keys >= MIN_FAULTY_VOTES].sample(frac=FAULTY_FRACTION, random_state=rng).index
    is_faulty = pd.MultiIndex.from_frame(feed[["time", "area"]]).isin(keys)
    cases = []
    for _, rows in feed[is_faulty].groupby(["time", "area"]):
        name, rows = rng.choice(list(FAULTS)), rows.sort_values("votes", ascending=False)
        cases.append((name, rows, FAULTS[name](rows, rng)))
    corrupt = pd.concat([feed[~is_faulty], *(rows for *_, rows in cases)]).sort_index()
    reports, screener = night.read_rows(corrupt)[0], night.create_screener()
    screener.add_download(reports, reports["time"].max())
    for name, true_rows, rows in cases:
        area, as_of = rows["area"].iloc[0], pd.Timestamp(rows["time"].iloc[0])
        _, anomalies = screener.screen(as_of)
        actions = {each.action for each in anomalies if (each.area, each.time) == (area, as_of)}
        true_votes, votes = (each.groupby("party")["votes"].sum() for each in (true_rows, rows))
        errors = (votes / votes.sum()).sub(true_votes / true_votes.sum(), fill_value=0)
        yield {
            "fault": name,
            "report": "partial" if rows["counted"].iloc[0] < 100 else "final",
            "quarantined": "quarantined" in actions,
            "alerted": bool(actions),
            "share error": 100 * errors.abs().max(),
            "leader changed": votes.idxmax() != true_votes.idxmax(),
        }


def summarize_faults(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return the detection rates, with the largest share error in points of each undetected fault."""
    keys = ["report", "fault"]
    rates = outcomes.groupby(keys).agg(
        cases=("alerted", "size"), quarantined=("quarantined", "mean"), alerted=("alerted", "mean")
    )
    missed = outcomes[~outcomes["alerted"]].groupby(keys)
    return rates.assign(
        median_error=missed["share error"].median(),
        max_error=missed["share error"].max(),
        leaders_changed=missed["leader changed"].sum(),
    )


def main(data: Path, trial_count: int = 5, seed: int = 0) -> None:
    nights = [load_night(file.parent) for file in sorted(data.glob("*/election.toml"))]
    clean = pd.DataFrame({night.name: measure_clean_feed(night) for night in nights})
    print(clean.T.round(2).to_string())
    outcomes = pd.DataFrame(
        outcome
        for night in nights
        for trial in range(trial_count)
        for outcome in inject_faults(night, seed + trial)
    )
    print(summarize_faults(outcomes).round(2).to_string())


if __name__ == "__main__":
    run(main)
