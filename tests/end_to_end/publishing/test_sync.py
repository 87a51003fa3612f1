"""Publishing a real site to a real S3 server: order, conditions, races and failures."""

import gzip
import logging
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from hashlib import md5

import pytest

from forecast import PublishError
from forecast.errors import TransientError, TransientPublishError
from forecast.publishing.stores import S3Store, open_store
from forecast.publishing.sync import sync_site
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import crawl_directory
from tests.support.servers import SECRET_KEY, forward_request, serve_http

EVE = LAST_DAY - timedelta(1)


@pytest.fixture
def sandboxes(copy_sandbox_after_days):
    """Workspaces for one election: one that ends on EVE, and one that ends on LAST_DAY."""
    return copy_sandbox_after_days(EVE), copy_sandbox_after_days(EVE, LAST_DAY)


def test_large_site_syncs_in_order_and_only_once(copy_sandbox_after_days, bucket, monkeypatch):
    sandbox = copy_sandbox_after_days(EVE)
    for number in range(1_050):
        (sandbox.public / "areas" / f"extra-{number}.txt").write_text(str(number))
    planned = sandbox.project.publish(to=bucket.address, dry_run=True)
    assert bucket.list() == []

    order, write_object = [], S3Store.write_object

    def record_write(store, key, *arguments):
        write_object(store, key, *arguments)
        order.append(key)

    monkeypatch.setattr(S3Store, "write_object", record_write)
    sandbox.project.publish(to=bucket.address)
    assert order.pop(0) == "releases.json"
    assert sorted([*order, "releases.json"]) == sorted(bucket.list())
    assert sorted(order) == sorted(planned.uploads) and len(order) > 1_050
    pages = [key.endswith((".html", ".xml")) for key in order]
    assert order[-1] == "index.html" and pages == sorted(pages)
    assert bucket.crawl() == crawl_directory(sandbox.public)
    assert sandbox.project.publish(to=bucket.address).uploads == []

    stylesheet = bucket.head(next(key for key in order if key.endswith(".css")))
    assert (stylesheet["ContentType"], "immutable" in stylesheet["CacheControl"]) == (
        "text/css; charset=utf-8",
        True,
    )
    front_page = bucket.head("index.html")
    assert (front_page["ContentType"], "max-age=60" in front_page["CacheControl"]) == (
        "text/html; charset=utf-8",
        True,
    )


def test_nothing_private_reaches_the_bucket(sandbox, bucket, capfd, caplog):
    caplog.set_level(logging.INFO, "forecast")
    sandbox.edit_table(
        f"respondents/{LAST_DAY}.csv", lambda rows: rows.assign(id="panellist-" + rows.id)
    )
    sandbox.append_settings(f'[publish]\nto = "{bucket.address}"')
    sandbox.project.run(LAST_DAY, quick=True)
    logs = "".join([*capfd.readouterr(), caplog.text]).encode()
    for key in bucket.list():
        content = (
            gzip.decompress(bucket.read_object(key))
            if key.endswith(".gz")
            else bucket.read_object(key)
        )
        assert not any(text.encode() in content + logs for text in ("panellist-", SECRET_KEY)), key
        assert str(sandbox.workspace.parent).encode() not in content, key
    assert "It is live" in sandbox.project.describe_live_site()


@pytest.mark.parametrize("kind", ["bucket", "directory"])
def test_foreign_objects_are_not_changed(sandboxes, bucket, tmp_path, kind):
    _, sandbox = sandboxes
    to = bucket.address if kind == "bucket" else str(tmp_path / "www")
    store = open_store(to)

    def write_foreign_object(key):
        if kind == "bucket":
            return bucket.write_object(key, b"foreign")
        (tmp_path / "www" / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "www" / key).write_bytes(b"foreign")

    write_foreign_object("method.html")
    with pytest.raises(PublishError, match=r"method\.html.*did not put it there"):
        sandbox.project.publish(to=to)
    assert store.read_metadata("index.html") is None
    bucket.client.delete_object(Bucket="tests", Key=f"{bucket.prefix}method.html")
    (tmp_path / "www/method.html").unlink(missing_ok=True)
    write_foreign_object(f"{LAST_DAY}/notes.txt")
    sandbox.project.publish(to=to)
    assert sandbox.project.rollback(to=to).deletions
    assert store.read_metadata(f"{LAST_DAY}/notes.txt") and not store.read_metadata(
        f"{LAST_DAY}/index.html"
    )
    assert (
        bucket.crawl() if kind == "bucket" else crawl_directory(tmp_path / "www")
    ) == crawl_directory(sandbox.public)


def test_old_days_never_replace_a_newer_front_page(sandboxes, bucket):
    older, newer = sandboxes
    newer.project.publish(to=bucket.address)
    older.project.run(EVE - timedelta(1), quick=True)
    with pytest.raises(PublishError, match="newer forecast is live"):
        sync_site(older.project.config, older.project.workspace, open_store(bucket.address))
    older.project.publish(to=bucket.address)
    site = bucket.crawl()
    assert b"6 May 2031</time>" in site["index.html"] and b"4 May 2031" in site["archive.html"]
    newer.project.run(EVE - timedelta(1), quick=True)
    newer.project.publish(to=bucket.address)
    assert b"6 May 2031</time>" in bucket.crawl()["index.html"]


def test_racing_publishers_end_with_the_newer_site(sandboxes, bucket):
    def try_sync(sandbox, to):
        try:
            sync_site(sandbox.project.config, sandbox.project.workspace, open_store(to))
        except PublishError as error:
            return str(error)

    for race in range(4):
        with ThreadPoolExecutor(2) as pool:
            older, newer = pool.map(try_sync, sandboxes, [f"{bucket.address}{race}/"] * 2)
        assert newer is None and (older is None or "newer forecast" in older)
        assert (
            bucket.read_object(f"{race}/index.html")
            == (sandboxes[1].public / "index.html").read_bytes()
        )


def test_older_publisher_aborts_after_a_last_moment_conflict(sandboxes, bucket):
    older, newer = sandboxes

    class RacingStore(S3Store):
        def write_object(self, key, *arguments):
            if key == "index.html":
                newer.project.publish(to=bucket.address)
            super().write_object(key, *arguments)

    with pytest.raises(PublishError, match="newer forecast is live"):
        sync_site(older.project.config, older.project.workspace, RacingStore(bucket.address))
    assert bucket.crawl() == crawl_directory(newer.public)


@pytest.mark.parametrize("fault", [(500, {}, b""), None], ids=["errors", "disconnects"])
def test_store_failure_leaves_the_live_site_complete(sandboxes, bucket, monkeypatch, fault):
    older, newer = sandboxes
    older.project.publish(to=bucket.address)
    puts = []

    def respond(request, body):
        puts.extend([1] * (request.command == "PUT"))
        return fault if len(puts) > 25 else forward_request(request, body, bucket.port)

    with serve_http(respond) as url, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        with pytest.raises(TransientPublishError):
            newer.project.publish(to=bucket.address)
    assert b"5 May 2031</time>" in bucket.crawl()["index.html"]
    newer.project.publish(to=bucket.address)
    assert bucket.crawl() == crawl_directory(newer.public)


def test_failed_rollback_can_be_retried(sandboxes, bucket, monkeypatch):
    older, newer = sandboxes
    newer.project.publish(to=bucket.address)
    with serve_http(lambda *_: (403, {}, b"")) as url, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        with pytest.raises(PublishError) as error:
            newer.project.rollback(to=bucket.address)
    assert not isinstance(error.value, TransientError)
    assert newer.project.rollback(to=bucket.address).decisions == [f"{LAST_DAY} withdrawn"]
    assert bucket.crawl() == crawl_directory(older.public)


def test_writes_carry_a_checksum_and_deletions_a_condition(sandboxes, bucket, monkeypatch):
    _, newer = sandboxes
    requests = []

    def respond(request, body):
        requests.append((request.command, request.headers, body))
        return forward_request(request, body, bucket.port)

    with serve_http(respond) as url, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        newer.project.publish(to=bucket.address)
        newer.project.rollback(to=bucket.address)
    puts, deletes = ([s[1:] for s in requests if s[0] == method] for method in ("PUT", "DELETE"))
    assert puts and all(b64decode(h["Content-MD5"]) == md5(body).digest() for h, body in puts)
    assert deletes and all(headers["If-Match"] for headers, _ in deletes)


def test_rollback_keeps_an_object_that_changes_at_the_last_moment(sandboxes, bucket, monkeypatch):
    _, newer = sandboxes
    newer.project.publish(to=bucket.address)
    conflicting_key, delete_object = f"{LAST_DAY}/index.html", S3Store.delete_object

    def delete_after_conflict(self, key, stored):
        if key == conflicting_key:
            bucket.write_object(key, b"foreign")
        delete_object(self, key, stored)

    monkeypatch.setattr(S3Store, "delete_object", delete_after_conflict)
    newer.project.rollback(to=bucket.address)
    assert [key for key in bucket.list() if key.startswith(str(LAST_DAY))] == [conflicting_key]
