"""`forecast live` publishes to an S3 server, while a browser keeps the front page open."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from botocore.exceptions import ClientError

from tests.support.browser import chromium_only, get_texts
from tests.support.forked_process import run_forked
from tests.support.live_night import LiveNight
from tests.support.sandbox import wait_until
from tests.support.servers import serve_http

# Makes one update, and kills itself when every file before the front page has been uploaded.
CRASHING_SCRIPT = """
import os, sys
from forecast import Project
from forecast.publishing.stores import S3Store
write_object = S3Store.write_object
def write_or_crash(store, key, *arguments):
    if key == "index.html":
        os.kill(os.getpid(), 9)
    write_object(store, key, *arguments)
S3Store.write_object = write_or_crash
Project(*sys.argv[1:]).run_live()
"""


@contextmanager
def start_live_command(night, environment):
    """Run the command, and end it with SIGKILL."""
    command = [sys.executable, "-m", "flows", "live", *night.arguments]
    with subprocess.Popen(command, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.kill()


def create_bucket_responder(bucket, missing_keys):
    def respond(request, _):
        key = request.path.partition("?")[0].removeprefix("/")
        try:
            content = bucket.read_object(key)
        except ClientError:
            missing_keys.append(key)
            return 404, {}, b""
        return 200, {"Content-Type": bucket.head(key)["ContentType"]}, content

    return respond


@chromium_only
def test_open_page_follows_a_night_with_a_corrupt_feed_and_crashes(
    tmp_path, bucket, prefect, launch_browser, browser_engine
):
    night, alerts, missing_keys, errors = LiveNight(tmp_path, bucket.address), [], [], []
    night.time = datetime.now(UTC) - timedelta(minutes=15)

    def wait_for_text(selector, text):
        def has_text():
            page.evaluate("dispatchEvent(new Event('online'))")  # it polls at once
            assert page.locator("h1").is_visible() and page.locator("footer").count() == 1
            return any(text in each for each in get_texts(page, selector))

        wait_until(has_text, 60)
        assert bucket.crawl()

    with (
        serve_http(lambda _, body: alerts.append(json.loads(body)) or (200, {}, b"")) as webhook,
        serve_http(create_bucket_responder(bucket, missing_keys)) as site,
        launch_browser(browser_engine).new_context() as context,
    ):
        environment = prefect.environment | {"FORECAST_WEBHOOK_URL": webhook}
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        with start_live_command(night, environment):
            wait_until(lambda: "live/status.json" in bucket.list())
            page.goto(f"{site}/index.html")
            page.evaluate("window.wasNeverReloaded = true")
            for area in ("ash", "cedar", "dale"):
                night.add_report(area)
            wait_for_text(".call-totals", "3 declared")

            night.add_report("birch", scale=10)
            wait_for_text("#live-status", "being checked")
            assert "3 declared" in get_texts(page, ".call-totals")[0]
            night.project.project_winner("fen", "blue")
            wait_for_text(".call-totals", "1 projected")
            feed = night.inputs / "feed.csv"
            feed.write_bytes(feed.read_bytes()[:60] + b"\0\xff<html>")
            wait_until(lambda: len(alerts) == 2)

        night.add_report("birch")
        assert run_forked(CRASHING_SCRIPT, night.file, night.workspace).returncode == -9
        wait_for_text(".call-totals", "3 declared")

        with start_live_command(night, environment) as process:
            wait_for_text(".call-totals", "4 declared")
            assert page.evaluate("window.wasNeverReloaded")
            assert page.locator("#live-checking").count() == 0
            for area in ("elm", "fen"):
                night.add_report(area)
            wait_until(lambda: json.loads(bucket.read_object("live/status.json"))["isComplete"])
            page.evaluate("dispatchEvent(new Event('online'))")
            page.get_by_text("Live", exact=True).first.wait_for(state="detached")
            process.terminate()
            assert process.wait() == 0

    assert bucket.crawl()["index.html"] == (night.public / "index.html").read_bytes()
    assert bucket.head("live/status.json")["CacheControl"] == "no-cache"
    assert night.read_release().forecast.seats.set_index("party").seats["red"] == 3
    assert [alert["event"] for alert in alerts] == ["quarantined"] * 2
    assert (missing_keys, errors) == ([], [])
