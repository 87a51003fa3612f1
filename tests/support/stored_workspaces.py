"""Write a small workspace in the current format, for later releases to open.

    python tests/support/stored_workspaces.py tests/data/workspaces/format-N/NAME

It has a corrected day, a held day, a withdrawn day and a result. Never write one again.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from forecast import Project

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
STORED_WORKSPACES = DATA_DIRECTORY / "workspaces"
LATE_POLL = "Late,2026-04-30,2026-05-01,900,39,33,18,8,2\n"
OUTLIER_POLLS = "".join(f"Firm {n},2026-05-03,2026-05-04,5000,28,44,18,8,2\n" for n in range(8))


def write_workspace(directory):
    shutil.copytree(DATA_DIRECTORY / "elections/result-2pct-counted", directory)
    project, polls = Project(directory / "election.toml", directory), directory / "polls.csv"
    with TemporaryDirectory() as destination:
        project.run("2026-05-03")
        polls.write_text(polls.read_text() + LATE_POLL + OUTLIER_POLLS)
        for day in ("2026-05-03", "2026-05-04", "2026-05-05"):
            project.run(day)
        project.rollback(to=destination)
        project.publish(to=destination, result=True)
        shutil.copy(Path(destination, "releases.json"), directory)
        write_addresses(Path(destination), directory)
    write_expected_figures(directory)
    for path in [*directory.glob("*.lock"), *directory.glob("*.holder")]:
        path.unlink()
    for name in ("cache", "public"):
        shutil.rmtree(directory / name)


def write_addresses(site_directory, directory):
    """List the published files. Assets are omitted, as their names include a content hash."""
    paths = (path.relative_to(site_directory) for path in site_directory.rglob("*.*"))
    addresses = [p.as_posix() for p in paths if p.parts[0] not in ("assets", ".forecast")]
    (directory / "addresses.txt").write_text("".join(f"{each}\n" for each in sorted(addresses)))


def write_expected_figures(directory):
    rows = []
    for record_file in sorted(directory.glob("archive/*/day.json")):
        for version in pd.read_json(record_file, typ="series")["versions"]:
            paths = (record_file.parent / str(version["number"])).glob("*.parquet")
            tables = {path.stem: pd.read_parquet(path) for path in paths}
            row_count = sum(map(len, tables.values()))
            rows.append((version["state"], row_count, tables["national"].share[0]))
    expected = pd.DataFrame(rows, columns=["state", "rows", "first_share"])
    expected.to_csv(directory / "expected.csv", index=False)


if __name__ == "__main__":
    write_workspace(Path(sys.argv[1]).resolve())
