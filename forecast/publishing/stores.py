"""Destinations for the site. Each marks the objects that it writes, and writes conditionally."""

import json
import mimetypes
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError
from filelock import FileLock

from forecast.errors import PublishError, TransientPublishError
from forecast.publishing.digest_cache import DigestCache, compute_md5
from forecast.runtime import compute_hash, s3, write_atomically

CONTENT_TYPES = {
    "feed.xml": "application/atom+xml",
    ".gz": "application/gzip",
    ".js": "text/javascript",
    ".parquet": "application/vnd.apache.parquet",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
CACHE_CONTROLS = {"assets": "public, max-age=31536000, immutable", "live": "no-cache"}
"""By a key's top-level directory."""
SHORT_CACHE_CONTROL = "public, max-age=60, must-revalidate"
FALSE_CONDITIONS = {
    "If-None-Match": {"IfNoneMatch": "*"},
    "If-Match": {"IfMatch": f'"{"0" * 32}"'},
}
"""Neither holds for an object that exists."""
USE_ANOTHER_STORE = "Set publish.to to a directory, or to a store that supports conditional writes."


class WriteConflictError(Exception):
    """Another writer changed the object after its metadata was read."""


@dataclass(frozen=True)
class ObjectMetadata:
    etag: str
    """Changes whenever the object does."""
    digest: str | None
    """The MD5 of its content."""
    edition: str | None
    """Its edition marker. None for an object that forecast did not write."""


type Store = S3Store | DirectoryStore
"""A write or deletion raises WriteConflictError unless the object still matches `expected`.

An `expected` of None requires that the object does not exist.
"""


def open_store(destination: str) -> Store:
    """Open `s3://bucket/prefix`, or a directory."""
    return (
        S3Store(destination)
        if destination.startswith("s3://")
        else DirectoryStore(Path(destination))
    )


class S3Store:
    def __init__(self, address: str) -> None:
        self.address = address
        self._bucket, prefix = s3.parse_url(address)
        self._prefix = prefix.rstrip("/") + "/" if prefix else ""
        with self._translate_errors():
            self._client = s3.create_client()

    def list_etags(self) -> dict[str, str]:
        with self._translate_errors():
            etags = s3.list_etags(self._client, self._bucket, self._prefix)
        return {key.removeprefix(self._prefix): etag.strip('"') for key, etag in etags.items()}

    def read_metadata(self, key: str) -> ObjectMetadata | None:
        with self._translate_errors():
            try:
                head = self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)
            except ClientError as error:
                if s3.get_http_status(error) == 404:
                    return None
                raise
        fields = {name.lower(): value for name, value in head["Metadata"].items()}
        digest, edition = fields.get("forecast-digest"), fields.get("forecast-edition")
        return ObjectMetadata(head["ETag"], digest, edition)

    def read_object(self, key: str) -> bytes:
        with self._translate_errors():
            return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)[
                "Body"
            ].read()

    def write_object(
        self, key: str, content: bytes, edition: str, expected: ObjectMetadata | None
    ) -> None:
        condition = {"IfMatch": expected.etag} if expected else {"IfNoneMatch": "*"}
        self._put_object(key, content, edition, condition)

    def delete_object(self, key: str, expected: ObjectMetadata) -> None:
        with self._translate_errors():
            self._client.delete_object(
                Bucket=self._bucket, Key=self._prefix + key, IfMatch=expected.etag
            )

    def probe_conditions(
        self, key: str, content: bytes, edition: str, expected: ObjectMetadata | None
    ) -> ObjectMetadata | None:
        """Raise unless rewriting an object with its own `content` fails under each false condition.

        Returns the object's metadata, after creating it if `expected` is None. Deletions are not
        probed, as MinIO ignores their condition.
        """
        if expected is None:
            etag = self._put_object(key, content, edition, {"IfNoneMatch": "*"})
            expected = ObjectMetadata(etag, compute_md5(content), edition)
        for header, condition in FALSE_CONDITIONS.items():
            with suppress(WriteConflictError):
                self._put_object(key, content, edition, condition)
                raise PublishError(
                    f"{self.address}: the store ignores {header} on PUT, so an older forecast "
                    f"could replace a newer one, and nothing was published. {USE_ANOTHER_STORE}"
                )
        return expected

    def _put_object(self, key: str, content: bytes, edition: str, condition: dict[str, str]) -> str:
        """Returns the new ETag."""
        digest = compute_md5(content)
        with self._translate_errors():
            response = self._client.put_object(
                Bucket=self._bucket,
                Key=self._prefix + key,
                Body=content,
                ContentMD5=b64encode(bytes.fromhex(digest)).decode(),  # Object Lock requires it
                ContentType=_get_content_type(Path(key)),
                CacheControl=CACHE_CONTROLS.get(key.partition("/")[0], SHORT_CACHE_CONTROL),
                Metadata={"forecast-digest": digest, "forecast-edition": edition},
                **condition,
            )
        return response["ETag"]

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            status, cause = s3.get_http_status(error), s3.describe_failure(error)
            if status in (409, 412) or cause.endswith("NoSuchKey"):
                raise WriteConflictError from None
            if status == 501:
                raise PublishError(f"{self.address}: {cause}. {USE_ANOTHER_STORE}") from None
            error_type = TransientPublishError if s3.is_transient(error) else PublishError
            raise error_type(f"{self.address}: {cause}.") from None


def _get_content_type(path: Path) -> str:
    known = CONTENT_TYPES.get(path.name) or CONTENT_TYPES.get(path.suffix)
    content_type = known or mimetypes.guess_file_type(path)[0] or "application/octet-stream"
    return f"{content_type}; charset=utf-8" if content_type.startswith("text/") else content_type


class DirectoryStore:
    """Files carry no metadata, so their edition markers are stored in the subdirectory `.forecast`."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._marker_directory = directory, directory / ".forecast"
        self.address = str(directory.resolve())
        self._unsaved_digests: DigestCache | None = None
        """Saved at the next write, as a dry run must not change the directory."""

    def list_etags(self) -> dict[str, str]:
        keys = (json.loads(p.read_bytes())["key"] for p in self._marker_directory.glob("*.json"))
        digests = DigestCache(self._directory, self._marker_directory / "digests")
        self._unsaved_digests = digests
        return {key: digests.get_digest(key) for key in keys if (self._directory / key).exists()}

    def read_metadata(self, key: str) -> ObjectMetadata | None:
        if not (self._directory / key).exists():
            return None
        digest, marker_path = compute_md5(self.read_object(key)), self._get_marker_path(key)
        editions = json.loads(marker_path.read_bytes())["editions"] if marker_path.exists() else {}
        return ObjectMetadata(digest, digest, editions.get(digest))

    def read_object(self, key: str) -> bytes:
        return (self._directory / key).read_bytes()

    def write_object(
        self, key: str, content: bytes, edition: str, expected: ObjectMetadata | None
    ) -> None:
        with self._lock_object(key, expected):
            # The marker lists both contents, so the file stays recognized after a crash at any point.
            editions = {expected.etag: expected.edition} if expected else {}
            marker = {"key": key, "editions": editions | {compute_md5(content): edition}}
            write_atomically(self._get_marker_path(key), json.dumps(marker).encode())
            write_atomically(self._directory / key, content)

    def delete_object(self, key: str, expected: ObjectMetadata) -> None:
        with self._lock_object(key, expected):
            (self._directory / key).unlink()
            self._get_marker_path(key).unlink()
            for parent in Path(key).parents[:-1]:
                with suppress(OSError):  # it is not empty
                    (self._directory / parent).rmdir()

    def probe_conditions(
        self, key: str, content: bytes, edition: str, expected: ObjectMetadata | None
    ) -> ObjectMetadata | None:
        """There is nothing to probe, as `write_object` checks its own condition under a lock."""
        return expected

    @contextmanager
    def _lock_object(self, key: str, expected: ObjectMetadata | None) -> Iterator[None]:
        self._marker_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(self._marker_directory / "lock", poll_interval=0.002):
            if self.read_metadata(key) != expected:
                raise WriteConflictError
            if self._unsaved_digests:
                self._unsaved_digests.save_entries()
                self._unsaved_digests = None
            yield

    def _get_marker_path(self, key: str) -> Path:
        return self._marker_directory / f"{compute_hash(key)}.json"
