"""Read-only access to the destination that a version was restored from."""

from functools import cached_property
from pathlib import Path
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from forecast.errors import PublishError, TransientPublishError
from forecast.runtime import s3


class Origin:
    """A destination to download from: a directory, or `s3://bucket/prefix`."""

    def __init__(self, address: str) -> None:
        self._address = address.rstrip("/")

    def download(self, *keys: str) -> bytes:
        """Return the content of the first of `keys` that exists."""
        for key in keys:
            if (content := self.download_if_exists(key)) is not None:
                return content
        raise PublishError(
            f"{self._address}: {keys[-1]} is missing, and this workspace was restored from there. "
            "Restore the file, or use a new workspace."
        )

    def download_if_exists(self, key: str) -> bytes | None:
        address = f"{self._address}/{key}"
        if not address.startswith("s3://"):
            return Path(address).read_bytes() if Path(address).exists() else None
        bucket, key = s3.parse_url(address)
        try:
            return self._client.get_object(Bucket=bucket, Key=key)["Body"].read()
        except (BotoCoreError, ClientError) as error:
            if s3.get_http_status(error) == 404:
                return None
            error_type = TransientPublishError if s3.is_transient(error) else PublishError
            raise error_type(f"{self._address}: {s3.describe_failure(error)}.") from None

    @cached_property
    def _client(self) -> Any:
        return s3.create_client()
