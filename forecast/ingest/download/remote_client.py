"""HTTP and S3 requests with retries and a deadline. No error message contains a full HTTP URL."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from botocore.exceptions import BotoCoreError, ClientError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from forecast.errors import PullError, TransientPullError
from forecast.ingest.download.payloads import CHUNK_BYTES, check_size, join_chunks
from forecast.runtime import Deadline, call_with_timeout, s3

HTTP_TIMEOUT = httpx.Timeout(60, connect=10)
MAX_ATTEMPTS = 4


class NotFoundError(PullError):
    """The source reports no such file. Some servers also report this for invalid credentials."""


class AccessDeniedError(NotFoundError):
    """The credentials are invalid, or the file is missing from a source that cannot be listed."""


NOT_FOUND_ERRORS: dict[int | str | None, type[NotFoundError]] = {
    403: AccessDeniedError,
    404: NotFoundError,
    410: NotFoundError,
    "AccessDenied": AccessDeniedError,
    "InvalidObjectState": AccessDeniedError,
    "NoSuchKey": NotFoundError,
}
"""Keyed by HTTP status or S3 error code."""


class RemoteFile(NamedTuple):
    content: bytes
    """The raw response body, which may be gzipped."""
    conditions: dict[str, str]
    """The request headers with which the server answers 304 until the content changes."""


class RemoteClient:
    """Reads URLs and S3 listings. Every failure is raised as a `PullError`."""

    def fetch_bytes(self, url: str, deadline: Deadline) -> bytes:
        """Return the raw response body, which may be gzipped, retrying transient failures."""
        origin = redact_url(url)
        retrying = Retrying(
            retry=retry_if_exception(_is_retryable),
            stop=stop_after_attempt(MAX_ATTEMPTS),
            wait=_compute_backoff_seconds,
            sleep=partial(_sleep_before_retry, deadline=deadline, origin=origin),
            reraise=True,
        )
        with _translate_errors(origin, _describe_deadline(deadline)):
            return retrying(lambda: self._fetch_file(url, {}, deadline.remaining_seconds)).content

    def fetch_if_modified(
        self, url: str, conditions: dict[str, str], timeout_seconds: float
    ) -> RemoteFile | None:
        """Make one request with the `conditions` of an earlier response. None if not modified."""
        with _translate_errors(redact_url(url), f"{timeout_seconds:g} s"):
            try:
                return self._fetch_file(url, conditions, timeout_seconds)
            except httpx.HTTPStatusError as error:
                if error.response.status_code != HTTPStatus.NOT_MODIFIED:
                    raise
            except ClientError as error:
                if s3.get_http_status(error) != HTTPStatus.NOT_MODIFIED:
                    raise
        return None

    def list_keys(self, url: str, deadline: Deadline) -> dict[str, bool]:
        """Map each key under a prefix, relative to it, to whether it is readable without a restore."""
        bucket, prefix = s3.parse_url(url)
        with _translate_errors(url, _describe_deadline(deadline)):
            items = call_with_timeout(
                lambda: s3.list_objects(self._s3_client, bucket, prefix), deadline.remaining_seconds
            )
        return {
            item["Key"].removeprefix(prefix): item.get("StorageClass")
            not in s3.ARCHIVE_STORAGE_CLASSES
            for item in items
        }

    @cached_property
    def _s3_client(self) -> Any:
        return s3.create_client()

    def _fetch_file(
        self, url: str, conditions: dict[str, str], timeout_seconds: float
    ) -> RemoteFile:
        fetch = self._fetch_s3_object if url.startswith("s3:") else _fetch_http_file
        return call_with_timeout(partial(fetch, url, conditions), timeout_seconds)

    def _fetch_s3_object(self, url: str, conditions: dict[str, str]) -> RemoteFile:
        bucket, key = s3.parse_url(url)
        parameters = {header.replace("-", ""): value for header, value in conditions.items()}
        response = self._s3_client.get_object(Bucket=bucket, Key=key, **parameters)
        with response["Body"]:
            check_size(response.get("ContentLength", 0), url)
            content = join_chunks(response["Body"].iter_chunks(CHUNK_BYTES), url)
        etag = response.get("ETag")
        return RemoteFile(content, {"If-None-Match": etag} if etag else {})


def redact_url(url: str) -> str:
    """Keep only the host and file name of an HTTP URL, as any other part may be a secret."""
    parts = urlsplit(url)
    host, name = parts.netloc.rpartition("@")[2], PurePosixPath(parts.path).name
    return url if parts.scheme == "s3" else f"{parts.scheme}://{host}/.../{name}"


def _fetch_http_file(url: str, conditions: dict[str, str]) -> RemoteFile:
    token, user = os.environ.get("FORECAST_PULL_TOKEN"), os.environ.get("FORECAST_PULL_USER")
    headers = {"Accept-Encoding": "gzip"} | ({"Authorization": f"Bearer {token}"} if token else {})
    auth = (user, os.environ.get("FORECAST_PULL_PASSWORD", "")) if user else None
    with httpx.stream(
        "GET",
        url,
        headers=headers | conditions,
        auth=auth,
        timeout=HTTP_TIMEOUT,
        follow_redirects=True,
    ) as response:
        content = join_chunks(response.raise_for_status().iter_raw(), redact_url(url))
    return RemoteFile(content, _build_conditions(response.headers))


def _build_conditions(headers: httpx.Headers) -> dict[str, str]:
    """`Last-Modified` has whole seconds, so it is a validator only once its second has passed."""
    if etag := headers.get("ETag"):
        return {"If-None-Match": etag}
    with suppress(KeyError, ValueError, TypeError):
        if parsedate_to_datetime(headers["Last-Modified"]) < parsedate_to_datetime(headers["Date"]):
            return {"If-Modified-Since": headers["Last-Modified"]}
    return {}


def _is_retryable(error: BaseException) -> bool:
    """Only HTTP errors qualify, because boto3 does its own retries."""
    if isinstance(error, httpx.HTTPStatusError):
        return s3.is_transient_status(error.response.status_code)
    return isinstance(error, httpx.TransportError)


def _compute_backoff_seconds(state: RetryCallState) -> float:
    """Back off exponentially from 0.5 seconds, or wait longer if `Retry-After` requires it."""
    backoff_seconds = 2**state.attempt_number / 4
    if state.outcome and isinstance(error := state.outcome.exception(), httpx.HTTPStatusError):
        return max(
            backoff_seconds, _parse_retry_after(error.response.headers.get("Retry-After", ""))
        )
    return backoff_seconds


def _parse_retry_after(header: str) -> float:
    with suppress(ValueError, OverflowError):
        if header.isdecimal():
            return float(header)
        retry_time = parsedate_to_datetime(header)
        return retry_time.replace(tzinfo=retry_time.tzinfo or UTC).timestamp() - time.time()
    return 0


def _sleep_before_retry(seconds: float, deadline: Deadline, origin: str) -> None:
    if seconds > deadline.remaining_seconds:
        raise PullError(
            f"{origin}: the request cannot be retried for {seconds:,.0f} s, "
            f"which exceeds {_describe_deadline(deadline)}."
        )
    time.sleep(seconds)


def _describe_deadline(deadline: Deadline) -> str:
    return f"deadlines.pull ({deadline.minutes:g} minutes)"


@contextmanager
def _translate_errors(origin: str, time_limit: str) -> Iterator[None]:
    """Raise `PullError`s in place of library errors, whose messages contain the full URL."""
    try:
        yield
    except TimeoutError:
        raise PullError(f"{origin}: the download exceeded {time_limit}.") from None
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        # A task-level retry would come sooner than Retry-After allows.
        is_transient = _is_retryable(error) and "Retry-After" not in error.response.headers
        error_type = TransientPullError if is_transient else NOT_FOUND_ERRORS.get(status, PullError)
        raise error_type(f"{origin}: the server answered {status}.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        error_type = TransientPullError if _is_retryable(error) else PullError
        raise error_type(f"{origin}: the download failed ({type(error).__name__}).") from None
    except (BotoCoreError, ClientError) as error:
        permanent_type = NOT_FOUND_ERRORS.get(s3.get_error_code(error), PullError)
        error_type = TransientPullError if s3.is_transient(error) else permanent_type
        raise error_type(f"{origin}: {s3.describe_failure(error)}.") from None
