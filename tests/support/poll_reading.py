"""Call the poll reader and its validation directly, without a snapshot."""

import shutil
from datetime import date

from forecast.ingest.readers.election import read_election
from forecast.ingest.readers.poll_file import PollFile
from forecast.ingest.validation.poll_checks import validate_polls
from tests.support.sandbox import ROOT, Sandbox, build_config


def read_validated_polls(config, day=date(2031, 5, 6)):
    """Return the PollFile of `tables.toplines` and its validation notes, for a one-race election."""
    (race,) = read_election(config).races
    poll_file = PollFile.read(config.tables.toplines, config, race)
    return poll_file, validate_polls(poll_file, config, race, day)[1]


def read_poll_file(file, parties, options=None, tables=None, **keys):
    """Read and validate `file` for an election of `parties`. `options` are keys of its source."""
    tables = {"toplines": {"path": file, **(options or {})}, **(tables or {})}
    return read_validated_polls(build_config(parties=parties, tables=tables, **keys))[0]


def create_poll_sandbox(directory, name):
    """Copy the election of tests/data/poll_files, with `name`.csv as its poll file."""
    shutil.copytree(ROOT / "tests/data/poll_files", directory / "inputs")
    sandbox = Sandbox(directory)
    sandbox.replace_setting("clean.csv", f"{name}.csv")
    return sandbox
