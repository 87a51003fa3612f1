"""The `[tables]` section of the election file."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from forecast.config.sources import (
    ConfigSection,
    CrosswalkSource,
    DownloadableSource,
    PersonalDataSource,
    PollSource,
    RespondentSource,
    TableSource,
)

FIRST_ROUND_KEY = "first_round"
LIST_LAYOUT_KEYS = {"polls", "lists", "constituencies"}
AREA_LAYOUT_KEYS = {"respondents", "toplines", "areas", "candidates", "unmodelled"}


class TableSources(ConfigSection):
    respondents: RespondentSource | None = None
    frame: TableSource = TableSource(path=Path("frame"))
    """If the file has `[[frame]]` steps, `ElectionConfig.replace_frame` sets this to their output."""
    turnout: PersonalDataSource | None = None
    toplines: PollSource | None = None

    areas: TableSource | None = None
    previous: CrosswalkSource | None = None
    candidates: TableSource | None = None
    unmodelled: TableSource | None = None
    holdovers: TableSource | None = None
    transfers: TableSource | None = None

    first_round: DownloadableSource | None = None
    """The votes of the first of two rounds. It is read only for days after `polling_day`."""
    runoff_polls: list[DownloadableSource] = []

    polls: PollSource | None = None
    lists: TableSource | None = None
    constituencies: TableSource | None = None

    boundaries: TableSource | None = None
    hexes: TableSource | None = None
    places: TableSource | None = None

    results: TableSource | None = None
    """Used for scoring, and on the site after the vote. A forecast never reads it."""
    peers: list[TableSource] = []
    """Other forecasters' figures, used only for scoring."""

    live_results: DownloadableSource | None = None
    """The count on election night. A daily forecast never reads it."""

    evidence: dict[str, DownloadableSource] = Field(default={}, exclude=True)
    """The tables of registered sources of evidence that have no field here, by their key."""

    @model_validator(mode="before")
    @classmethod
    def _collect_evidence(cls, tables: Any, info: ValidationInfo) -> Any:
        """Move the entries that the validation context's `evidence_keys` names into `evidence`."""
        keys = set((info.context or {}).get("evidence_keys", ())) - set(cls.model_fields)
        if not isinstance(tables, dict) or keys.isdisjoint(tables):
            return tables
        evidence = {key: source for key, source in tables.items() if key in keys}
        return {key: tables[key] for key in tables if key not in keys} | {"evidence": evidence}

    @field_validator("peers", "runoff_polls", mode="before")
    @classmethod
    def _wrap_single_source(cls, sources: Any) -> Any:
        return sources if isinstance(sources, list) else [sources]

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        given = self.model_fields_set
        if not given & {"respondents", "toplines", "polls", "live_results"}:
            raise ValueError("give respondents, toplines or both")
        required = LIST_LAYOUT_KEYS - {"polls"} if self.live_results else LIST_LAYOUT_KEYS
        if given & LIST_LAYOUT_KEYS and (missing := required - given):
            raise ValueError(
                f"polls, lists and constituencies go together, and {min(missing)} is missing. "
                "One file of polls for parties that stand by themselves is called toplines"
            )
        if given & LIST_LAYOUT_KEYS and (clash := given & AREA_LAYOUT_KEYS):
            raise ValueError(f"{min(clash)} cannot be used with lists and constituencies")
        if not self.respondents and (unused := given & {"frame", "turnout"}):
            raise ValueError(f"{min(unused)} can be used only with respondents")
        return self

    @property
    def published_polls(self) -> PollSource | None:
        """The source of published polls, which has one file for each race."""
        return self.toplines or self.polls

    @property
    def runoff_poll_sources(self) -> dict[str, DownloadableSource]:
        """Each table of `runoff_polls`, by the key under which its file is stored."""
        return {f"runoff_polls_{n}": source for n, source in enumerate(self.runoff_polls, 1)}

    @property
    def single_file_sources(self) -> dict[str, DownloadableSource]:
        """The tables whose downloads are in `InputFiles.evidence`, by their key there."""
        first_round = {FIRST_ROUND_KEY: self.first_round} if self.first_round else {}
        return self.evidence | self.runoff_poll_sources | first_round

    def get_results_source(self, path: Path) -> TableSource:
        """The `results` entry if it names `path`, and otherwise `path` with default keys."""
        return _find_source(path, [self.results] if self.results else [])

    def get_peer_source(self, path: Path) -> TableSource:
        """The `peers` entry that names `path`, or `path` with default keys if there is none."""
        return _find_source(path, self.peers)


def _find_source(path: Path, sources: list[TableSource]) -> TableSource:
    matches = (source for source in sources if source.path.resolve() == path.resolve())
    return next(matches, TableSource(path=path))
