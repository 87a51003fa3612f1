import gzip

import pytest

from forecast.config import DownloadableSource
from forecast.errors import PullError
from forecast.ingest.download import payloads
from forecast.ingest.download.feed_watcher import FeedWatcher
from tests.support.servers import serve_http, serve_slow_response

FIRST, SECOND = b"area,party,votes\nA,red,1\n", b"area,party,votes\nA,red,2\n"
MODIFIED = "Thu, 02 May 2019 22:00:00 GMT"


def create_watcher(path, **options):
    return FeedWatcher(DownloadableSource.model_validate(str(path)), **options)


def test_a_file_is_returned_once_for_each_change_and_again_after_a_failure(tmp_path):
    watcher = create_watcher(path := tmp_path / "feed.csv")
    for content, expected in (FIRST, FIRST), (FIRST, None), (SECOND, SECOND):
        path.write_bytes(content)
        assert watcher.download_if_changed() == expected
    path.unlink()
    with pytest.raises(PullError, match=r"feed\.csv: cannot be read"):
        watcher.download_if_changed()
    path.write_bytes(SECOND)
    assert watcher.download_if_changed() == SECOND


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_requests_are_conditional(validator, condition):
    replies = [(200, {validator: MODIFIED}, gzip.compress(FIRST)), *[(304, {}, b"")] * 2]
    conditions = []

    def respond(request, _):
        conditions.append(request.headers[condition])
        return replies.pop(0)

    with serve_http(respond) as url:
        watcher = create_watcher(f"{url}/results")
        assert [watcher.download_if_changed() for _ in range(3)] == [FIRST, None, None]
    assert conditions == [None, MODIFIED, MODIFIED]


@pytest.mark.parametrize(
    "reply",
    [
        (503, {}, b""),
        (200, {}, b"<html>"),
        (200, {"Content-Length": 99}, FIRST),
        (200, {}, FIRST * 9),
    ],
)
def test_a_failure_does_not_disclose_the_token(reply, monkeypatch):
    monkeypatch.setattr(payloads, "MAX_BYTES", 100)
    with serve_http(lambda *_: reply) as url, pytest.raises(PullError, match="feed") as error:
        create_watcher(f"{url}/secret/feed.csv?token=secret").download_if_changed()
    assert "secret" not in str(error.value)


def test_a_slow_response_times_out():
    with (
        serve_slow_response(b"HTTP/1.1 200 OK\r\n\r\n") as url,
        pytest.raises(PullError, match=r"exceeded 0\.2 s"),
    ):
        create_watcher(f"{url}/feed.csv", timeout_seconds=0.2).download_if_changed()
