"""Call the readers of ballots and respondents directly, without a snapshot."""

import pandas as pd

from forecast.ingest.readers.ballots import read_ballots
from forecast.ingest.readers.frame_table import read_frame
from forecast.ingest.readers.responses import read_responses
from forecast.ingest.readers.source_files import find_window_files
from forecast.ingest.readers.survey_window import build_survey_window
from forecast.scaffolding.demo.survey_election import LAST_DAY


def read_single_ballot(config):
    """Return the ballot of an election that has exactly one."""
    (ballot,) = read_ballots(config).values()
    return ballot


def read_survey_window(sandbox, day=LAST_DAY):
    config = sandbox.project.config
    ballot = read_single_ballot(config)
    frame = read_frame(config, ballot.areas.codes)
    files = find_window_files(config.respondents.path, day, config.window.days)
    return build_survey_window(read_responses(config, files, ballot, frame, day), config, frame, [])


def merge_daily_files(sandbox, transform=lambda rows: rows):
    """Make the respondents one file, `all.csv`, of the transformed daily rows, and return those."""
    paths = sorted(sandbox.inputs.glob("respondents/*"))
    rows = transform(pd.concat(map(sandbox.read_table, paths), ignore_index=True))
    rows.to_csv(sandbox.inputs / "all.csv", index=False)
    if "all.csv" not in sandbox.file.read_text():
        sandbox.replace_setting("respondents/{date}.csv", "all.csv")
    return rows
