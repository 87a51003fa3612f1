"""The published index of the dated directories, which spares a restored workspace rendering them."""

import gzip
from typing import Self

from pydantic import BaseModel

from forecast.rendering.views.release_summary import ReleaseSummary
from forecast.storage import STATE_DIRECTORY

MANIFEST_KEY = f"{STATE_DIRECTORY}manifest.json.gz"
CHECKSUM_LENGTH = 8


class SiteManifest(BaseModel):
    """Each outer key is a cache key: a hash of everything that its value depends on."""

    checksums: dict[str, dict[str, str]] = {}
    """For each part, the first CHECKSUM_LENGTH digits of each file's MD5, by path."""
    recaps: dict[str, ReleaseSummary] = {}

    @classmethod
    def parse(cls, content: bytes) -> Self:
        return cls.model_validate_json(gzip.decompress(content))

    def serialize(self) -> bytes:
        """Return gzipped JSON that does not depend on the order in which parts were rendered."""
        ordered = SiteManifest(checksums=dict(sorted(self.checksums.items())), recaps=self.recaps)
        return gzip.compress(ordered.model_dump_json().encode(), 6, mtime=0)

    @property
    def paths(self) -> set[str]:
        return {path for files in self.checksums.values() for path in files}
