"""Downloads from HTTP servers: retries, timeouts, validation and stored copies."""

import gzip
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from forecast import PullError
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.downloads import (
    DAILY_PATH,
    build_table,
    download_contents,
    download_paths,
    read_local_window,
    subtract_days,
)
from tests.support.servers import (
    create_file_responder,
    serve_http,
)

TOKEN = "a-token-never-to-be-logged"
LOGIN_PAGE = (
    f"<!DOCTYPE html>\n<html><form action='/in?{TOKEN}'>\narea,vote\n</form></html>".encode()
)


def test_http_download_retries_server_errors_and_truncated_bodies(sandbox, monkeypatch):
    expected = read_local_window(sandbox)
    monkeypatch.setenv("FORECAST_PULL_TOKEN", TOKEN)
    faults = [(503, {}, b""), (200, {"Content-Length": 999}, b"id,area")]

    def respond(request, body):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, b""
        return (
            faults.pop()
            if faults
            else create_file_responder(sandbox.inputs / "respondents")(request, body)
        )

    with serve_http(respond) as url:
        sandbox.replace_setting("respondents/{date}", f"{url}/polls/{{date}}")
        assert download_contents(sandbox) == expected


def test_access_denied_error_omits_url_secrets(sandbox):
    with serve_http(lambda *_: (403, {}, b"")) as url:
        sandbox.replace_setting(
            "respondents/{date}.csv",
            f"{url.replace('//', f'//me:{TOKEN}@')}/{TOKEN}/{{date}}.csv?key={TOKEN}",
        )
        with pytest.raises(PullError, match="answered 403") as raised:
            sandbox.project.run(LAST_DAY)
    assert TOKEN not in str(raised.value) + sandbox.project.workspace.read_record(LAST_DAY).failure


def test_every_version_is_stored_and_replaces_a_deleted_file(sandbox):
    expected = read_local_window(sandbox)
    file = sandbox.inputs / f"respondents/{LAST_DAY}.csv"
    with serve_http(create_file_responder(file.parent)) as url:
        sandbox.replace_setting("respondents/{date}", f"{url}/{{date}}")
        download_contents(sandbox)
        file.write_bytes(build_table("corrected"))
        download_contents(sandbox)
        file.unlink()
        assert download_contents(sandbox)[-1] == build_table("corrected")
    assert {path.read_bytes() for path in sandbox.workspace.glob(f"pulls/*/*/{file.name}")} == {
        expected[-1],
        build_table("corrected"),
    }


def test_timeout_covers_the_whole_window(sandbox):
    with serve_http(lambda *_: time.sleep(0.2) or (200, {}, build_table(1))) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/{{date}}.csv")
        sandbox.append_settings("[deadlines]\npull = 0.01")
        with pytest.raises(PullError, match=r"deadlines\.pull"):
            download_contents(sandbox)


@pytest.mark.parametrize(
    ("name", "payload", "cause"),
    [
        ("polls.csv", LOGIN_PAGE, "a web page"),
        ("polls.csv.gz", gzip.compress(LOGIN_PAGE), "a web page"),
        ("polls.csv", b"", "empty"),
        ("polls.csv", b'{"error": "log in", "fields": ["id","area","vote","age"]}', "JSON"),
        ("polls.csv", f"{TOKEN} has expired, please log in".encode(), "'area' and 'vote'"),
        ("polls.csv", build_table(1) + b'2,"A0', "row 3"),
        ("polls.csv.gz", gzip.compress(build_table(1))[:-9], "truncated"),
    ],
    ids=["page", "gzipped page", "empty", "json", "text", "truncated csv", "truncated gzip"],
)
def test_invalid_payload_is_rejected_and_not_stored(sandbox, name, payload, cause):
    replies = [payload, build_table("good")]
    with serve_http(lambda *_: (200, {"Content-Type": "text/csv"}, replies.pop())) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/{name}")
        [valid_path] = download_paths(sandbox)
        with pytest.raises(PullError, match=f"{name}: .* not the table.*{cause}") as raised:
            download_contents(sandbox)
    assert TOKEN not in str(raised.value)
    assert sandbox.project.workspace.pulls.find_latest(name) == valid_path
    assert list(sandbox.workspace.glob(f"pulls/{name}/*/*")) == [valid_path]


def test_table_with_title_and_mapped_columns_is_accepted(sandbox):
    payload = b"[Confidential] Wave 3\n\nSeat;Q 1\nA001;union\n"
    with serve_http(lambda *_: (200, {"Content-Type": "text/html"}, payload)) as url:
        columns = 'columns = { area = "seat", vote = "Q 1" }'
        sandbox.replace_setting(f'"{DAILY_PATH}"', f'{{ path = "{url}/export", {columns} }}')
        assert download_contents(sandbox) == [payload]


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("name", ["{date}.csv", f"{LAST_DAY}.csv"], ids=["daily", "single"])
def test_source_that_serves_no_file_fails(sandbox, status, name):
    directory = sandbox.inputs / "respondents"
    with serve_http(create_file_responder(directory, status)) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/{name}")
        download_contents(sandbox)
        directory.rename(sandbox.inputs / "gone")
        with pytest.raises(PullError, match=f"answered {status}.*credentials"):
            download_contents(sandbox)


@pytest.mark.parametrize("status", [403, 404])
def test_missing_and_pruned_days_do_not_fail_a_live_source(sandbox, status):
    expected = read_local_window(sandbox)
    directory = sandbox.inputs / "respondents"
    (directory / f"{subtract_days(3)}.csv").unlink()
    del expected[3]
    with serve_http(create_file_responder(directory, status)) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/{{date}}.csv")
        assert download_contents(sandbox) == expected
        for file in directory.iterdir():
            file.unlink()
        (directory / f"{subtract_days(-2)}.csv").write_bytes(build_table("newer"))
        assert download_contents(sandbox) == expected
        assert download_contents(sandbox, subtract_days(-2)) == [
            *expected[2:],
            build_table("newer"),
        ]


@pytest.mark.parametrize(
    ("retry_after", "min_seconds", "max_seconds"),
    [("30", 30, 30), (100, 90, 100), (-100, 0.5, 0.5), ("soon", 0.5, 0.5)],
    ids=["seconds", "date", "past", "nonsense"],
)
def test_retry_after_is_honoured(sandbox, monkeypatch, retry_after, min_seconds, max_seconds):
    header = (
        retry_after
        if isinstance(retry_after, str)
        else formatdate(time.time() + retry_after, usegmt=True)
    )
    replies, sleeps = [(200, {}, build_table(1)), (429, {"Retry-After": header}, b"")], []
    clock = SimpleNamespace(time=time.time, sleep=sleeps.append)
    monkeypatch.setattr("forecast.ingest.download.remote_client.time", clock)
    with serve_http(lambda *_: replies.pop()) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/polls.csv")
        assert download_contents(sandbox) == [build_table(1)]
    assert min_seconds <= sum(sleeps) <= max_seconds


def test_retry_after_beyond_the_deadline_fails_immediately(sandbox):
    with serve_http(lambda *_: (503, {"Retry-After": 3600}, b"")) as url:
        sandbox.replace_setting(DAILY_PATH, f"{url}/polls.csv")
        with pytest.raises(PullError, match=r"3,600 s.*deadlines\.pull"):
            download_contents(sandbox)
