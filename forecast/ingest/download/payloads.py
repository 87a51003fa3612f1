"""Decompress and validate a response body before it is stored."""

import gzip
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from forecast.config import TableSource
from forecast.errors import InputError, PullError
from forecast.ingest.formats.table_file import MAX_BYTES, TableFile
from forecast.runtime import normalize_label, scratch_directory, write_atomically

CHUNK_BYTES = 2**20
GZIP_MAGIC = b"\x1f\x8b"
NON_TABLE_PATTERNS = {
    "empty": re.compile(rb"\s*\Z"),
    "a web page": re.compile(rb"(\xef\xbb\xbf)?\s*<"),
    "JSON": re.compile(rb'(\xef\xbb\xbf)?\s*(\{|\[\s*[]{"[])'),
}


def check_size(byte_count: int, origin: str) -> None:
    """Raise `InputError` if `byte_count` exceeds the size limit of an input file."""
    if byte_count > MAX_BYTES:
        raise InputError(f"{origin}: larger than the limit of {MAX_BYTES / 2**30:g} GB.")


def join_chunks(chunks: Iterable[bytes], origin: str) -> bytes:
    """Concatenate `chunks`, raising `InputError` as soon as they exceed the size limit."""
    content = BytesIO()
    for chunk in chunks:
        content.write(chunk)
        check_size(content.tell(), origin)
    return content.getvalue()


def normalize_compression(payload: bytes, name: str, origin: str) -> bytes:
    """Return `payload` gzipped once if `name` ends in `.gz`, and otherwise uncompressed.

    `Content-Encoding` may describe the file's own gzip layer or a second one, so layers are
    detected from the content. An empty, HTML or JSON payload raises `PullError`.
    """
    compressed, decompressed = None, payload
    for _ in range(2):
        if decompressed.startswith(GZIP_MAGIC):
            compressed, decompressed = decompressed, _decompress_gzip(decompressed, origin)
    for description, pattern in NON_TABLE_PATTERNS.items():
        if pattern.match(decompressed):
            raise _build_rejection_error(origin, f"it is {description}.")
    if name.lower().endswith(".gz"):
        return compressed or gzip.compress(decompressed, compresslevel=1, mtime=0)
    return decompressed


def check_table(
    content: bytes, name: str, origin: str, source: TableSource, headers: Sequence[Sequence[str]]
) -> None:
    """Raise `PullError` unless `content` is a readable table with all the columns of one of `headers`.

    The message never quotes `content`, which may contain a secret or respondents' rows.
    """
    source_names = {
        normalize_label(canonical_name): column for canonical_name, column in source.columns.items()
    }
    accepted_headers = [
        [source_names.get(column, column) for column in header] for header in headers
    ]
    with TemporaryDirectory(dir=scratch_directory.get()) as directory:
        path = Path(directory, name)
        write_atomically(path, content)
        expected = [*chain(*accepted_headers), *source_names.values()]
        try:
            actual_header = TableFile(path, expected, source.sheet, source.encoding).header
        except InputError as error:
            raise _build_rejection_error(origin, str(error).removeprefix(f"{path}: ")) from None
    if not any(
        {*map(normalize_label, header)} <= {*map(normalize_label, actual_header)}
        for header in accepted_headers
    ):
        raise _build_rejection_error(
            origin,
            f"it needs the columns {' and '.join(map(repr, accepted_headers[0]))}. "
            "If they have other names, set the table's `columns`.",
        )


def _decompress_gzip(compressed: bytes, origin: str) -> bytes:
    try:
        with gzip.open(BytesIO(compressed)) as file:
            return join_chunks(iter(partial(file.read, CHUNK_BYTES), b""), origin)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise _build_rejection_error(origin, "its gzip stream is truncated or corrupt.") from None


def _build_rejection_error(origin: str, cause: str) -> PullError:
    return PullError(f"{origin}: the response is not the table, and was not stored: {cause}")
