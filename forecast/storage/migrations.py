"""Convert what earlier releases stored or published to the current format.

Every conversion is made in memory, as a file is read. The only write that an upgrade needs is the
atomic replacement of workspace.json, so an interrupted upgrade loses nothing, and a read-only
workspace or an old backup opens as it is. A mutable file takes the current format when it is next
written.

| Format | Lacks |
|---|---|
| 2 | `as_of`; possibly the last three columns of `moves`; at a destination, possibly snapshots |
| 1 | Also several keys of run.json and columns of `contests` and `polls`; possibly a ledger |
"""

import gzip
import json
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from io import BytesIO
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd

from forecast.domain import (
    NATIONAL_ONLY,
    STORAGE_FORMAT,
    TABLE_COLUMNS,
    ActualResult,
    Forecast,
    ForecastTables,
    RunRecord,
    get_end_of_day,
)
from forecast.errors import InputError
from forecast.storage.origin import Origin
from forecast.storage.versions import MIN_TIMESTAMP, DayRecord, Version

type JsonObject = dict[str, Any]

FORMAT_1_METHOD_HASHES = ("code", "lists")
"""Keys of `RunRecord.hashes` that only format 1 has, and that count as part of the method."""
MIN_BACKFILL_AGE = timedelta(days=2)
MISSING_COLUMN_VALUES = {"moves": 0.0, "polls": ""}
TEXT_COLUMNS = ("area", "area_name", "party", "country", "list", "group", "poll_file")


def parse_run_record(content: bytes) -> RunRecord:
    """Parse a run.json of any format. Its `format` is kept, as it describes the stored tables."""
    run = json.loads(content)
    error = run["error"]
    if run["format"] == 1:
        run = {
            "id": run["election"],
            "fictional": None,
            "evidence": ["polls" if "law" in run else "survey"],
            "national_error": error.get("national"),
        } | run
    if error.pop("sampling_only", False):
        run["method"] = "europe_elects"
    if (area_error := error.pop("constituency", None)) is not None and error.get("area") is None:
        error["area"] = area_error
    return RunRecord.model_validate(_add_as_of(run))


def parse_day_record(content: bytes) -> DayRecord:
    """Parse a day.json of any format."""
    record = json.loads(content)
    return DayRecord.model_validate(record | {"versions": [*map(_add_as_of, record["versions"])]})


def upgrade_table(
    name: str, table: pd.DataFrame, record: RunRecord, tables: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Add the columns that `record.format` lacks. `tables` are those of the same forecast."""
    if name == "moves" and record.kind == "mixed" and "candidacy" not in table:
        table.attrs[NATIONAL_ONLY] = True  # its area rows are of the list vote
    if record.format < STORAGE_FORMAT and name in MISSING_COLUMN_VALUES:
        return table.reindex(columns=TABLE_COLUMNS[name], fill_value=MISSING_COLUMN_VALUES[name])
    if record.format == 1 and name == "contests":
        candidates = tables["candidates"]
        previous = candidates[candidates["previous_share"] > 0].set_index("party")
        holders = previous.groupby("area")["previous_share"].idxmax()
        return table.assign(
            holder=table["area"].map(holders).astype("str").fillna(""),
            modelled=table["at_large"] | table["electors"].notna() | ("polls" in tables),
        )[TABLE_COLUMNS[name]]
    return table


def predates_result_review(result: ActualResult) -> bool:
    """Return whether a release that did not hold implausible results stored `result`, and so showed it."""
    return result.changed is None


def upgrade_ledger(content: bytes) -> JsonObject:
    """Convert a releases.json of any format."""
    ledger = json.loads(content)
    for key in ("entries", "holds"):
        ledger[key] = [_upgrade_ledger_entry(entry) for entry in ledger.get(key, [])]
    return ledger


def infer_ledger(feed_content: bytes) -> JsonObject:
    """Infer the election and the latest release of a format 1 site from its Atom feed."""
    feed = ElementTree.fromstring(feed_content)
    days = [link.attrib["href"].split("/")[-2] for link in feed.iterfind("{*}entry/{*}link")]
    entry = {"state": "released", "made": MIN_TIMESTAMP, "changed": MIN_TIMESTAMP}
    return {
        "election": {"id": unquote(feed.findtext("{*}id", "").removeprefix("urn:forecast:"))},
        "entries": [_add_as_of(entry | {"day": day}) for day in days[:1]],
    }


def upgrade_edition_marker(marker: str) -> str:
    """Convert format 1's `DAY TIME`, which identifies no version, to `nEDITION DAY MADE`."""
    return marker if marker.startswith("n") else f"n0 {marker[:10]} {MIN_TIMESTAMP.isoformat()}"


def get_run_key(version: Version) -> str:
    """Return the destination's key for the version's published run.json."""
    return f"{version.day}/data/run.json"


def reconstruct_forecast(origin: Origin, version: Version) -> Forecast:
    """Rebuild a version that was published with no snapshot from its public data files.

    The result has the figures that the history and the jump check need, but cannot be rendered.
    """
    record = parse_run_record(origin.download(get_run_key(version)))
    directory, parties = f"{version.day}/data", list(record.parties)
    tables = {
        name: _parse_public_table(content)
        for name in ("national", "areas", "seats", "lists")
        if (content := origin.download_if_exists(f"{directory}/{name}.csv"))
    }
    content = origin.download(f"{directory}/simulations.csv.gz")
    simulations = pd.read_csv(BytesIO(gzip.decompress(content)))
    for name, prefix in (("simulated_shares", "share_"), ("simulated_seats", "seats_")):
        if (columns := [prefix + code for code in parties])[0] in simulations:
            tables[name] = simulations[columns].set_axis(parties, axis="columns")
    areas = tables["areas"]
    names = areas.drop_duplicates("area").rename(columns={"area_name": "name"})
    contests = names.assign(seats=0, region="", at_large=False, holder="", modelled=True)
    tables |= {
        "contests": contests.reindex(columns=TABLE_COLUMNS["contests"]),
        "candidates": areas.assign(candidate="").reindex(columns=TABLE_COLUMNS["candidates"]),
        "previous": pd.DataFrame(columns=TABLE_COLUMNS["previous"]),
        "simulated_areas": pd.DataFrame(columns=parties),
    }
    return Forecast(record, ForecastTables(tables))


def complete_forecast(partial: Forecast, complete: Forecast) -> Forecast:
    """Fill a reconstructed forecast's unpublished tables from another day of the same election."""
    areas, expected_areas = (each.tables.contests["area"].tolist() for each in (partial, complete))
    if (areas, partial.parties) != (expected_areas, complete.parties):
        raise InputError(
            f"The forecast of {partial.day} has other areas or parties than that of {complete.day}. "
            f"Use `forecast run --date {partial.day}` to make it again."
        )
    shared = {name: complete.tables[name] for name in ("contests", "candidates", "previous")}
    return Forecast(partial.record, ForecastTables({**partial.tables, **shared}))


def _add_as_of(fields: JsonObject) -> JsonObject:
    return {"as_of": get_end_of_day(date.fromisoformat(fields["day"]))} | fields


def _upgrade_ledger_entry(entry: JsonObject) -> JsonObject:
    """An entry that was published with no snapshot has only `day`, `made`, `state` and `changed`."""
    if "number" not in entry:
        age = datetime.fromisoformat(entry["made"]).date() - date.fromisoformat(entry["day"])
        entry = {"released": entry["changed"], "backfilled": age > MIN_BACKFILL_AGE} | entry
    return _add_as_of(entry)


def _parse_public_table(content: bytes) -> pd.DataFrame:
    """Remove from text columns the apostrophe that stops a spreadsheet from evaluating them."""
    converters = dict.fromkeys(TEXT_COLUMNS, lambda text: text.removeprefix("'"))
    return pd.read_csv(BytesIO(content), converters=converters)
