"""The stored updates of election night, in WORKSPACE/archive/night/.

Every file is replaced atomically, and `index.json` is written last. An update that the index does
not list was interrupted, and the next one overwrites it. Writers hold `lock_for_edit`.
"""

import shutil
from collections.abc import Collection
from compression import zstd
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import AwareDatetime, BaseModel, TypeAdapter

from forecast.domain import ContestCall, FeedAnomaly, Forecast, LiveUpdate, NightDecisions
from forecast.runtime import compute_hash, write_atomically
from forecast.storage.feed_archive import FeedArchive
from forecast.storage.forecast_files import RUN_FILE, read_forecast, serialize_table, write_forecast
from forecast.storage.invariants import validate_forecast
from forecast.storage.versions import VersionState

RECENT_FORECAST_COUNT = 20
CHECKPOINT_INTERVAL = 25
"""Full tables are kept for the recent forecasts, and for one in this many of the earlier ones."""


class UpdateEntry(BaseModel):
    """One update in the index."""

    number: int
    state: VersionState
    as_of: AwareDatetime
    made: AwareDatetime
    forecast_number: int
    """The update that computed the forecast. An earlier one if only calls or staleness changed."""
    baseline_key: str
    inputs_hash: str
    """Identifies the baseline, counts and settings that the forecast was computed from."""


class UpdateDetails(BaseModel):
    """The fields of a `LiveUpdate` that are not tables."""

    calls: dict[str, ContestCall]
    last_report_time: AwareDatetime | None
    is_stale: bool
    is_complete: bool
    is_rehearsal: bool
    anomalies: list[FeedAnomaly]
    projections: list[tuple[str, ContestCall]]
    geography: str | None

    @classmethod
    def from_update(cls, update: LiveUpdate) -> Self:
        return cls(**{name: getattr(update, name) for name in cls.model_fields})


class FeedHealth(BaseModel):
    """What the live loop last reported to the editors."""

    anomalies: list[FeedAnomaly] = []
    accepted_ids: dict[str, list[str]] = {}
    """The ids of the reports that the count uses, by area code."""
    alerted: set[tuple[str, str]] = set()
    """The id and action of each anomaly that has had its alert."""
    failures: dict[str, str] = {}
    """The error of each step that is failing."""


INDEX_ADAPTER = TypeAdapter(list[UpdateEntry])


class NightArchive:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._index_file = directory / "index.json"
        self._history_file = directory / "history.parquet"
        self._decisions_file = directory / "decisions.json"
        self._health_file = directory / "health.json"
        self.feed = FeedArchive(directory)

    def list_entries(self) -> list[UpdateEntry]:
        """Return every update, in order of creation."""
        file = self._index_file
        return INDEX_ADAPTER.validate_json(file.read_bytes()) if file.exists() else []

    def find_release(self) -> UpdateEntry | None:
        """Return the update that readers are to see."""
        return next((e for e in reversed(self.list_entries()) if e.state == "released"), None)

    def find_latest_forecast(self) -> UpdateEntry | None:
        """Return the last update of the most recently computed forecast, whatever its state."""
        return max(self.list_entries(), key=lambda e: (e.forecast_number, e.number), default=None)

    def read_release(self) -> LiveUpdate | None:
        """Read the update that readers are to see. None means that the site is not live."""
        return self.read_update(entry) if (entry := self.find_release()) else None

    def read_update(self, entry: UpdateEntry) -> LiveUpdate:
        """Read an update for which `has_forecast` is true. Its tables are loaded on first use."""
        return LiveUpdate(
            number=entry.number,
            forecast=self.read_forecast(entry),
            baseline=read_forecast(self._get_baseline_directory(entry)),
            history=self._read_history_until(entry),
            **dict(self.read_details(entry)),
        )

    def read_forecast(self, entry: UpdateEntry) -> Forecast:
        return read_forecast(self._get_forecast_directory(entry))

    def read_details(self, entry: UpdateEntry) -> UpdateDetails:
        content = zstd.decompress(self._get_details_path(entry).read_bytes())
        return UpdateDetails.model_validate_json(content)

    def read_history(self) -> pd.DataFrame:
        """Return the headline figures of every update, in the columns of `LiveUpdate.history`."""
        return pd.read_parquet(self._history_file)

    def has_forecast(self, entry: UpdateEntry) -> bool:
        return (self._get_forecast_directory(entry) / RUN_FILE).exists()

    def add_update(
        self,
        update: LiveUpdate,
        state: VersionState = "released",
        inputs_hash: str = "",
        revises: UpdateEntry | None = None,
    ) -> UpdateEntry:
        """Store `update`, whose number must follow the last, with its own rows of `history`.

        If it `revises` another update, it shares that one's forecast.
        """
        entries = self.list_entries()
        entry = UpdateEntry(
            number=update.number,
            state=state,
            as_of=update.forecast.as_of,
            made=datetime.now(UTC),
            forecast_number=revises.forecast_number if revises else update.number,
            baseline_key=revises.baseline_key if revises else _hash_forecast(update.baseline),
            inputs_hash=revises.inputs_hash if revises else inputs_hash,
        )
        if not revises:
            self._write_forecasts(update, entry)
        details = UpdateDetails.from_update(update)
        content = zstd.compress(details.model_dump_json().encode())
        write_atomically(self._get_details_path(entry), content, durable=True)
        history = update.history[update.history["number"] == entry.number]
        if entries:
            stored = self.read_history()
            history = pd.concat([stored[stored["number"] < entry.number], history])
        write_atomically(self._history_file, serialize_table(history), durable=True)
        self._write_index([*entries, entry])
        self._prune_forecasts([*entries, entry])
        return entry

    def set_state(self, numbers: Collection[int], state: VersionState) -> None:
        self._write_index(
            [
                entry.model_copy(update={"state": state}) if entry.number in numbers else entry
                for entry in self.list_entries()
            ]
        )

    def read_decisions(self) -> NightDecisions:
        return _read_model(NightDecisions, self._decisions_file)

    def write_decisions(self, decisions: NightDecisions) -> None:
        write_atomically(self._decisions_file, decisions.model_dump_json().encode(), durable=True)

    def read_health(self) -> FeedHealth:
        return _read_model(FeedHealth, self._health_file)

    def write_health(self, health: FeedHealth) -> None:
        write_atomically(self._health_file, health.model_dump_json().encode(), durable=True)

    def _read_history_until(self, entry: UpdateEntry) -> pd.DataFrame:
        """Keep one update for each `as_of`: the first release of its latest forecast."""
        by_time: dict[datetime, UpdateEntry] = {}
        releases = [e for e in self.list_entries()[: entry.number] if e.state == "released"]
        for each in [*releases, entry]:
            if by_time.setdefault(each.as_of, each).forecast_number != each.forecast_number:
                by_time[each.as_of] = each
        history = self.read_history()
        numbers = [each.number for each in by_time.values()]
        return history[history["number"].isin(numbers)].reset_index(drop=True)

    def _write_forecasts(self, update: LiveUpdate, entry: UpdateEntry) -> None:
        validate_forecast(forecast := update.forecast)
        if not ((directory := self._get_baseline_directory(entry)) / RUN_FILE).exists():
            write_forecast(update.baseline, directory)
        shutil.rmtree(directory := self._get_forecast_directory(entry), ignore_errors=True)
        no_rows = pd.DataFrame(columns=forecast.parties)
        write_forecast(forecast.replace_table("simulated_areas", lambda: no_rows), directory)

    def _write_index(self, entries: list[UpdateEntry]) -> None:
        write_atomically(self._index_file, INDEX_ADAPTER.dump_json(entries), durable=True)

    def _prune_forecasts(self, entries: list[UpdateEntry]) -> None:
        """Keep the latest forecast, and those that a rollback can return to."""
        released = list(dict.fromkeys(e.forecast_number for e in entries if e.state == "released"))
        retained = {
            max(entry.forecast_number for entry in entries),
            *released[-RECENT_FORECAST_COUNT:],
            *released[::CHECKPOINT_INTERVAL],
        }
        for directory in (self.directory / "forecasts").iterdir():
            if directory.name not in map(str, retained):
                (directory / RUN_FILE).unlink(missing_ok=True)
                shutil.rmtree(directory)

    def _get_details_path(self, entry: UpdateEntry) -> Path:
        return self.directory / "updates" / f"{entry.number}.json.zst"

    def _get_forecast_directory(self, entry: UpdateEntry) -> Path:
        return self.directory / "forecasts" / str(entry.forecast_number)

    def _get_baseline_directory(self, entry: UpdateEntry) -> Path:
        return self.directory / "baselines" / entry.baseline_key


def _read_model[T: BaseModel](model: type[T], file: Path) -> T:
    return model.model_validate_json(file.read_bytes()) if file.exists() else model()


def _hash_forecast(forecast: Forecast) -> str:
    record = forecast.record.model_dump_json(exclude={"seconds"})
    return compute_hash(record, forecast.national.to_csv())
