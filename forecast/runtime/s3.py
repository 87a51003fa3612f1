"""The S3 client for downloads and publishing, and the classification of its errors."""

from typing import Any

MAX_CONNECTIONS = 16
ARCHIVE_STORAGE_CLASSES = ("GLACIER", "DEEP_ARCHIVE")
"""The storage classes whose objects must be restored before they can be read."""


def create_client() -> Any:
    """Create a boto3 client, with the credentials and endpoint from boto3's standard sources."""
    import boto3  # slow to import, and many runs need no bucket
    from botocore.config import Config

    config = Config(
        connect_timeout=10,
        read_timeout=60,
        retries={"mode": "standard", "total_max_attempts": 4},
        max_pool_connections=MAX_CONNECTIONS,
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return boto3.session.Session().client("s3", config=config)


def parse_url(url: str) -> tuple[str, str]:
    """Split an `s3://` URL into its bucket and its key or prefix."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return bucket, key


def list_objects(client: Any, bucket: str, prefix: str) -> list[dict[str, Any]]:
    """Return the listing entry of every object under `prefix`, from all pages."""
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    return [item for page in pages for item in page.get("Contents", [])]


def list_etags(client: Any, bucket: str, prefix: str) -> dict[str, str]:
    """Map each key under `prefix` to its ETag."""
    return {item["Key"]: item["ETag"] for item in list_objects(client, bucket, prefix)}


def get_http_status(error: Exception) -> int | None:
    """Return the HTTP status of a botocore error, or None if there was no response."""
    return (
        (getattr(error, "response", None) or {}).get("ResponseMetadata", {}).get("HTTPStatusCode")
    )


def get_error_code(error: Exception) -> str | None:
    """Return S3's error code, such as `NoSuchKey`, or None if there was no response."""
    return (getattr(error, "response", None) or {}).get("Error", {}).get("Code")


def is_transient(error: Exception) -> bool:
    """Return whether the store was unreachable or overloaded, so that a retry may succeed."""
    from botocore.exceptions import ConnectionError, HTTPClientError, IncompleteReadError

    is_unreachable = isinstance(error, ConnectionError | HTTPClientError | IncompleteReadError)
    return is_unreachable or is_transient_status(get_http_status(error) or 0)


def is_transient_status(http_status: int) -> bool:
    """Return whether `http_status` is a server error, a request timeout or a rate limit."""
    return http_status >= 500 or http_status in (408, 429)


def describe_failure(error: Exception) -> str:
    """Describe why a request failed, omitting the request, which may contain a signature."""
    error_code = get_error_code(error)
    return (
        f"the store answered {get_http_status(error)} {error_code}"
        if error_code
        else type(error).__name__
    )
