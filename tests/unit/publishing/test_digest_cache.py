import os
import time

import pytest

from forecast.publishing import digest_cache
from forecast.publishing.digest_cache import DigestCache, compute_md5


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page").write_bytes(b"old")
    return tmp_path / "page"


def get_cached_digest(page):
    cache = DigestCache(page.parent, page.with_name("cache"))
    digest = cache.get_digest(page.name)
    cache.save_entries()
    return digest


def test_unchanged_file_is_read_once(page, monkeypatch):
    monkeypatch.setattr(digest_cache, "MIN_FILE_AGE_SECONDS", -1)
    get_cached_digest(page)
    monkeypatch.setattr(digest_cache, "compute_md5", None)
    assert get_cached_digest(page) == compute_md5(b"old")


def test_edit_with_the_same_size_and_mtime_is_detected(page, monkeypatch):
    monkeypatch.setattr(digest_cache, "MIN_FILE_AGE_SECONDS", -1)
    stat = page.stat()
    get_cached_digest(page)
    time.sleep(0.02)
    page.write_bytes(b"new")
    os.utime(page, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert get_cached_digest(page) == compute_md5(b"new")


def test_recently_changed_file_is_not_cached(page):
    get_cached_digest(page)
    assert not page.with_name("cache").exists()


def test_corrupt_cache_file_is_ignored(page):
    page.with_name("cache").write_text("[1")
    assert get_cached_digest(page) == compute_md5(b"old")
