"""Content hashes for cache keys and change detection."""

import hashlib
from pathlib import Path


def compute_hash(*parts: Path | str | bytes) -> str:
    """Return 20 hexadecimal digits of a SHA-256 of `parts`. A `Path` contributes its file's content."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:20]
