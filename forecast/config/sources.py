"""The base class of configuration sections, and the keys that describe an input table."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator


def resolve_data_path(path: Path, info: ValidationInfo) -> Path:
    """Resolve a relative `path` against the data directory in the validation context."""
    return Path((info.context or {}).get("data", "")) / path.expanduser()


DataPath = Annotated[Path, AfterValidator(resolve_data_path)]


def validate_encoding(name: str) -> str:
    """Return `name` if it is a known text encoding, or raise `ValueError`."""
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'{name!r} is not an encoding such as "cp1252" or "utf-16"') from None
    return name


class ConfigSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class TableSource(ConfigSection):
    """A table's location, and the mapping of its columns and labels to the documented ones."""

    is_personal: ClassVar[bool] = False
    allows_na_error: ClassVar[bool] = False
    """True if a spreadsheet's `#N/A` is a missing value. Elsewhere it is an error, as it may mean zero."""

    path: DataPath
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(validate_encoding)] | None = None
    columns: dict[str, str] = {}
    ignore: list[str] = []
    recode: dict[str, dict[str, str]] = {}
    bands: dict[str, list[str]] = {}
    missing: dict[str, list[str]] = {}
    keep: dict[str, list[str]] = {}
    drop: dict[str, list[str]] = {}
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_path(cls, value: Any) -> Any:
        """Accept a bare path, and split a URL into `address` and a file name."""
        value = {"path": value} if isinstance(value, str | Path) else value
        if isinstance(value, dict) and re.match(r"(https?|s3)://", str(value.get("path"))):
            if "address" not in cls.model_fields:
                raise ValueError(
                    "only respondents, toplines and polls, or published_estimates, can be pulled from an address"
                )
            name = urlsplit(value["path"]).path.rpartition("/")[2]
            return value | {"address": value["path"], "path": name}
        return value

    def replace_path(self, path: Path) -> Self:
        return self.model_copy(update={"path": path})


class PersonalDataSource(TableSource):
    """A table whose rows may be people. Messages must not disclose its ids or individual answers."""

    is_personal: ClassVar[bool] = True
    allows_na_error: ClassVar[bool] = True


class DownloadableSource(TableSource):
    """Files that may be remote. If `address` is set, `path` is only the file name."""

    allows_na_error: ClassVar[bool] = True

    address: str | None = Field(default=None, repr=False, exclude=True)


class PollSource(DownloadableSource):
    """Files of published polls."""

    pool: list[str] = []
    """Columns or long-format labels to count in the pooled party, whatever their size."""


class CrosswalkSource(TableSource):
    """A table that may use other boundaries, with a crosswalk to the election's areas."""

    overlap: TableSource | None = None
    boundaries: TableSource | None = None

    @model_validator(mode="after")
    def _validate_crosswalk(self) -> Self:
        if self.overlap and self.boundaries:
            raise ValueError("give overlap or boundaries, not both")
        return self


class RespondentSource(PersonalDataSource, DownloadableSource):
    """Files of individual survey responses."""


class MicrodataSource(PersonalDataSource, CrosswalkSource):
    """Individual records, which may use other boundaries."""
