"""The CPU time to render an update, and the bytes of a refresh, for invented single-seat areas.

Usage: python -m benchmarks.live_pages
"""

import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.rendering.live.site_renderer import LiveSiteRenderer
from forecast.rendering.maps.map_data import build_hex_map
from forecast.rendering.urls import LIVE_DIRECTORY, LIVE_STATUS
from forecast.storage import Workspace
from tests.support.live_updates import create_baseline, create_updates
from tests.support.random_elections import DAY, RandomElection, generate_labels

CASES = [(632, 7, 1e-6), (3000, 3, 0.5), (3000, 7, 0.5)]
"""The number of areas and of parties, and the fraction of the night that an area's count takes."""


def generate_election(area_count: int, party_count: int) -> RandomElection:
    rng = np.random.default_rng(0)
    parties, codes = (generate_labels("", count, rng) for count in (party_count, area_count))
    weights = 20 / np.arange(1, party_count + 1)
    votes = (40_000 * rng.dirichlet(weights, area_count)).round() + 1
    index = pd.MultiIndex.from_product([codes, parties], names=["area", "party"])
    shares = dict(zip(parties, 100 * weights / weights.sum(), strict=True))
    tables = {
        "areas": pd.DataFrame({"area": codes, "region": np.resize(list("ABCDEFGH"), area_count)}),
        "previous": pd.DataFrame({"votes": votes.ravel()}, index).reset_index(),
        "toplines": pd.DataFrame([{"pollster": "A", "end": DAY, "sample_size": 1000, **shares}]),
    }
    return RandomElection(parties, tables, {"kind": "plurality"}, None)


def measure_case(area_count: int, party_count: int, duration: float, directory: Path) -> None:
    election, workspace = generate_election(area_count, party_count), Workspace(directory / "site")
    centres = np.column_stack(np.divmod(np.arange(area_count), 50))
    hexes = build_hex_map(election.tables["areas"]["area"].tolist(), centres)
    workspace.add_geography("map", json.dumps({"hexes": hexes}).encode())
    baseline = replace(create_baseline(election, directory), geography="map")
    renderer = LiveSiteRenderer(baseline.snapshot.config, workspace)
    print(f"{area_count} areas, {party_count} parties")
    for update in create_updates(baseline, [0.3, 0.302], 500, duration=duration):
        start = time.process_time()
        keys = renderer.render(update)
        print(f"  update {update.number}: {time.process_time() - start:.2f} s, {len(keys)} files")
    sizes = {
        name: max(f.stat().st_size for f in workspace.public.glob(f"{LIVE_DIRECTORY}{name}*.gz"))
        for name in ("front", "table", "areas", "embed")
    }
    print(f"  bytes: {sizes}, status {(workspace.public / LIVE_STATUS).stat().st_size}")


if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as temporary_directory:
            measure_case(*case, Path(temporary_directory))
