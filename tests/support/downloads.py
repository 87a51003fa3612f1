"""Helpers for the tests of downloads."""

from datetime import timedelta

from forecast.ingest.download.source_downloader import SourceDownloader
from forecast.scaffolding.demo.survey_election import LAST_DAY

DAILY_PATH = "respondents/{date}.csv"
PARTIAL_HEADERS = b"HTTP/1.1 200 OK\r\nServer: "
PARTIAL_BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"


def build_table(respondent_id):
    return f"id,area,vote\n{respondent_id},A001,union\n".encode()


def subtract_days(day_count):
    return LAST_DAY - timedelta(day_count)


def download_paths(sandbox, key="respondents", day=LAST_DAY):
    """Download the table `key` as a new run would, and return the stored paths."""
    project = sandbox.project
    source = getattr(project.config.tables, key)
    downloader = SourceDownloader(project.config, project.workspace.pulls, key, source)
    return list(downloader.download_window(day))


def download_contents(sandbox, day=LAST_DAY):
    return [path.read_bytes() for path in download_paths(sandbox, day=day)]


def read_local_window(sandbox):
    """Return the contents of the seven local deliveries that end on LAST_DAY."""
    names = (f"respondents/{subtract_days(offset)}.csv" for offset in reversed(range(7)))
    return [(sandbox.inputs / name).read_bytes() for name in names]
