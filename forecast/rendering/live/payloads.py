"""The files from which site/live.js updates an open page.

They are stored gzipped, because an object store does not compress its responses.
"""

import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from forecast.rendering.urls import LIVE_DIRECTORY
from forecast.runtime import compute_hash

VERSION_LENGTH = 8


@dataclass(frozen=True)
class Payload:
    """The whole variable content of one page, or of a shard of the area pages."""

    name: str
    layout: str
    """A hash of what the pages have besides `content`. A page with another one reloads."""
    content: dict[str, Any]
    """Optionally `regions` (HTML by element id), `title`, `map` and `rows`."""

    @property
    def path(self) -> str:
        return f"{LIVE_DIRECTORY}{self.name}.json.gz"

    @cached_property
    def version(self) -> str:
        return compute_hash(self.layout, _encode_json(self.content))[:VERSION_LENGTH]

    def serialize(self) -> bytes:
        document = {"version": self.version, "layout": self.layout, **self.content}
        return gzip.compress(_encode_json(document).encode(), 6, mtime=0)


def _encode_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
