"""Conditional requests for a live feed, against a real S3 server."""

from forecast.config import DownloadableSource
from forecast.ingest.download.feed_watcher import FeedWatcher
from forecast.ingest.download.remote_client import RemoteClient


def test_an_object_is_downloaded_once_for_each_change(bucket):
    address, client = bucket.address + "feed.csv", RemoteClient()
    watcher = FeedWatcher(DownloadableSource.model_validate(address))
    for content in b"area,party,votes\nA,red,1\n", b"area,party,votes\nA,red,2\n":
        bucket.write_object("feed.csv", content)
        assert [watcher.download_if_changed() for _ in range(2)] == [content, None]
    conditions = client.fetch_if_modified(address, {}, 20).conditions
    assert client.fetch_if_modified(address, conditions, 20) is None
