"""Downloads from S3, and the behaviour that S3, HTTP and local sources share."""

import gzip
import subprocess
import sys
import time
from datetime import timedelta

import pytest

from forecast import InputError, PullError
from forecast.ingest.download.downloader import InputDownloader
from forecast.ingest.readers.source_files import find_all_files, parse_filename_date
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.downloads import (
    DAILY_PATH,
    PARTIAL_BODY,
    PARTIAL_HEADERS,
    build_table,
    download_contents,
    download_paths,
    read_local_window,
    subtract_days,
)
from tests.support.sandbox import Sandbox
from tests.support.servers import (
    create_file_responder,
    forward_request,
    serve_http,
    serve_slow_response,
)

TOPLINES = b"pollster,end,union,harbour\nAcme,2031-05-01,40,35\n"
IGNORED_FILES = [
    "_SUCCESS",
    "_manifest.csv",
    "notes.json",
    f"{subtract_days(365)}.csv",
    f"archive/{subtract_days(1)}.csv",
]


@pytest.mark.parametrize("pattern", ["{date}/polls.csv", ""], ids=["dated", "prefix"])
def test_s3_download_matches_local_files(sandbox, bucket, pattern):
    expected = read_local_window(sandbox)
    for offset, content in enumerate([b"tomorrow", *reversed(expected)], -1):
        bucket.write_object(f"{LAST_DAY - timedelta(offset)}/polls.csv", content)
    sandbox.replace_setting("respondents/{date}.csv", bucket.address + pattern)
    assert download_contents(sandbox) == expected


@pytest.mark.parametrize("start", [PARTIAL_HEADERS, PARTIAL_BODY], ids=["headers", "body"])
@pytest.mark.parametrize("address", ["URL/{date}.csv", "s3://tests/polls.csv", "s3://tests/"])
def test_slow_response_times_out(sandbox, bucket, monkeypatch, start, address):
    with serve_slow_response(start) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        sandbox.replace_setting(DAILY_PATH, address.replace("URL", url))
        sandbox.append_settings("[deadlines]\npull = 0.01")
        start_time = time.monotonic()
        with pytest.raises(PullError, match=r"deadlines\.pull"):
            download_contents(sandbox)
        assert time.monotonic() - start_time < 5


def test_abandoned_request_does_not_block_process_exit(sandbox):
    script = f"import forecast, sys; forecast.Project(*sys.argv[1:]).check('{LAST_DAY}')"
    with serve_slow_response(PARTIAL_HEADERS, seconds=60) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/polls.csv")
        sandbox.append_settings("[deadlines]\npull = 0.005")
        command = [sys.executable, "-c", script, sandbox.file, sandbox.workspace]
        assert b"deadlines.pull" in subprocess.run(command, capture_output=True, timeout=45).stderr


def test_unlistable_bucket_treats_denied_days_as_missing(sandbox, bucket, monkeypatch):
    def respond(request, body):
        reply = forward_request(request, body, bucket.port)
        return (403, {}, b"<Error><Code>AccessDenied</Code></Error>") if reply[0] == 404 else reply

    bucket.write_object(f"{subtract_days(1)}.csv", build_table(1))
    sandbox.replace_setting(DAILY_PATH, bucket.address + "{date}.csv")
    with serve_http(respond) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        assert download_contents(sandbox) == [build_table(1)]
        bucket.delete_object(f"{subtract_days(1)}.csv")
        with pytest.raises(PullError, match="403 AccessDenied"):
            download_contents(sandbox)


def test_denied_listed_object_fails(sandbox, bucket, monkeypatch):
    def respond(request, body):
        if request.path.endswith(f"{LAST_DAY}.csv"):
            return 403, {}, b"<Error><Code>AccessDenied</Code></Error>"
        return forward_request(request, body, bucket.port)

    for offset in (1, 0):
        bucket.write_object(f"{subtract_days(offset)}.csv", build_table(offset))
    sandbox.replace_setting(DAILY_PATH, bucket.address)
    with serve_http(respond) as url, pytest.raises(PullError, match="AccessDenied"):
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        download_contents(sandbox)


def test_prefix_may_prune_its_oldest_files_but_not_all(sandbox, bucket):
    for offset in (3, 2, 1, 0, -1):
        bucket.write_object(f"{subtract_days(offset)}/polls.csv", build_table(offset))
    sandbox.replace_setting(DAILY_PATH, bucket.address)
    download_contents(sandbox)
    for offsets in ([3, 1], [2, 0]):  # day 1 is removed while an older file remains
        for offset in offsets:
            bucket.delete_object(f"{subtract_days(offset)}/polls.csv")
        assert download_contents(sandbox) == [build_table(3), build_table(2), build_table(0)]
    bucket.delete_object(f"{subtract_days(-1)}/polls.csv")
    with pytest.raises(PullError, match="The source serves no file"):
        download_contents(sandbox)


@pytest.fixture(params=["http", "s3"])
def serve_gzipped(request, tmp_path):
    """Return a function that serves a file with `Content-Encoding: gzip` and returns its URL."""
    if request.param == "s3":
        bucket = request.getfixturevalue("bucket")
        yield (
            lambda name, payload: (
                bucket.write_object(name, payload, ContentEncoding="gzip") or bucket.address + name
            )
        )
        return
    files = {}
    with serve_http(lambda r, _: (200, {"Content-Encoding": "gzip"}, files[r.path[1:]])) as url:
        yield lambda name, payload: files.update({name: payload}) or f"{url}/{name}"


@pytest.mark.parametrize(("name", "layers"), [("a.csv", 1), ("a.csv.gz", 1), ("a.csv.gz", 2)])
def test_stored_compression_follows_the_file_name(sandbox, serve_gzipped, name, layers):
    payloads = [build_table(1), gzipped := gzip.compress(build_table(1)), gzip.compress(gzipped)]
    sandbox.replace_setting(DAILY_PATH, serve_gzipped(name, payloads[layers]))
    assert download_contents(sandbox) == [payloads[name.endswith(".gz")]]


def test_decompression_stops_at_the_size_limit(sandbox, serve_gzipped, monkeypatch):
    monkeypatch.setattr("forecast.ingest.download.payloads.MAX_BYTES", 10_000)
    sandbox.replace_setting(
        DAILY_PATH, serve_gzipped("a.csv", gzip.compress(build_table(1) + b"\n" * 10**6))
    )
    with pytest.raises(InputError, match="larger than the limit"):
        download_contents(sandbox)


def test_prefix_yields_only_recent_poll_files(sandbox, bucket):
    expected_keys = [
        f"{subtract_days(20)}.csv",
        f"{subtract_days(2)}/a.csv",
        f"{subtract_days(1):%Y/%m/%d}/a.csv",
        f"day={subtract_days(0)}/a.csv",
    ]
    nested = [
        f"{subtract_days(2)}/_SUCCESS",
        f"{subtract_days(365)}/a.csv",
        f"archive/{subtract_days(1)}/a.csv",
        "2030/a.csv",
    ]
    for key in expected_keys + IGNORED_FILES + nested:
        bucket.write_object(key, build_table(key))
    bucket.write_object("cold.csv", build_table("cold"), StorageClass="GLACIER")
    sandbox.replace_setting(DAILY_PATH, bucket.address)
    files = download_paths(sandbox)
    assert [file.read_bytes() for file in files] == [build_table(key) for key in expected_keys]
    assert [parse_filename_date(file) for file in files] == [
        subtract_days(20),
        subtract_days(2),
        subtract_days(1),
        subtract_days(0),
    ]


def test_directory_yields_only_recent_poll_files(sandbox):
    directory = sandbox.inputs / "mixed"
    (directory / "archive").mkdir(parents=True)
    for name in [f"{subtract_days(20)}.csv", *IGNORED_FILES]:
        (directory / name).write_bytes(build_table(name))
    sandbox.replace_setting(DAILY_PATH, "mixed")
    assert download_contents(sandbox) == [build_table(f"{subtract_days(20)}.csv")]
    assert [parse_filename_date(file) for file in find_all_files(directory)] == [
        subtract_days(365),
        subtract_days(20),
    ]


def test_dated_prefix_preserves_country_file_names(tmp_path, bucket):
    sandbox = Sandbox(tmp_path)
    write_federation(sandbox.inputs, seed=1)
    files = sorted((sandbox.inputs / "polls").iterdir())
    for file in files:
        bucket.write_object(f"vote-2031-06-01/{file.name}", file.read_bytes())
    sandbox.replace_setting('polls = "polls"', f'polls = "{bucket.address}vote-2031-06-01/"')
    sandbox.workspace.mkdir()
    stored_paths = download_paths(sandbox, "polls")
    assert [file.name for file in stored_paths] == [file.name for file in files]


@pytest.mark.parametrize("is_remote", [True, False], ids=["prefix", "glob"])
def test_duplicate_file_names_are_disambiguated(sandbox, bucket, is_remote):
    for key in (f"{LAST_DAY}/a.csv", f"{LAST_DAY}-a.csv"):
        bucket.write_object(key, build_table(key))
    for directory in (sandbox.inputs / "north", sandbox.inputs / "south"):
        directory.mkdir()
        (directory / f"{LAST_DAY}.csv").write_bytes(build_table(directory.name))
    sandbox.replace_setting(DAILY_PATH, bucket.address if is_remote else "[ns]o*/*.csv")
    first, second = download_paths(sandbox)
    assert first.name != second.name
    assert parse_filename_date(first) == parse_filename_date(second) == LAST_DAY


@pytest.mark.parametrize("transport", ["file", "http", "s3"])
def test_toplines_are_stored_apart_from_respondents(sandbox, bucket, tmp_path, transport):
    name = f"{LAST_DAY}.csv"
    with serve_http(create_file_responder(tmp_path)) as url:
        source = {"file": f"{tmp_path}/", "http": f"{url}/", "s3": bucket.address}[transport] + name
        sandbox.replace_setting("[tables]", f'[tables]\ntoplines = "{source}"')
        with pytest.raises(InputError, match=f"{name}: there is no toplines file"):
            download_paths(sandbox, "toplines")
        (tmp_path / name).write_bytes(TOPLINES)
        bucket.write_object(name, TOPLINES)
        downloader = InputDownloader(sandbox.project.config, sandbox.project.workspace)
        files = downloader.download_inputs(LAST_DAY)
    [stored_path] = files.polls
    assert stored_path.read_bytes() == TOPLINES
    assert sandbox.project.workspace.pulls.find_latest(name) == files.respondents[-1]
    assert downloader.may_affect_day(subtract_days(100))
    assert files.restore_origins(f"{stored_path}: invalid").endswith(f"/{name}: invalid")
    assert "pulls" not in files.restore_origins(str(stored_path))
