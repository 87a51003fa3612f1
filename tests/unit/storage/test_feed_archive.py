from datetime import UTC, datetime, timedelta

import numpy as np

from forecast.storage.feed_archive import FeedArchive


def test_every_download_is_restored_from_a_small_archive(tmp_path):
    rng, archive = np.random.default_rng(1), FeedArchive(tmp_path)
    feed = rng.bytes(100_000)
    contents = [b"", b"a", *(feed := feed + rng.bytes(50) for _ in range(55))]
    times = [datetime(2031, 5, 8, tzinfo=UTC) + timedelta(seconds=n) for n in range(len(contents))]
    for content, time in zip(contents, times, strict=True):
        archive.add_download(content, time)
    archive.add_download(contents[-1], times[-1])
    assert archive.list_download_times() == times
    assert [archive.read_download(index) for index in range(len(contents))] == contents
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.zst")) < 250_000
