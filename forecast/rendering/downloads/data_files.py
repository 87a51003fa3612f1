"""The CSV, JSON, Parquet and Excel files of one forecast."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property

import numpy as np
import pandas as pd

from forecast.domain import SIMULATION_UNITS
from forecast.rendering.disclosure_control import GROUP_KEYS
from forecast.rendering.downloads.data_dictionary import (
    CODE_PLACEHOLDER,
    COMMON_COLUMNS,
    DATE_COLUMN,
    FILES,
    WORKBOOK,
)
from forecast.rendering.downloads.safe_csv import DECIMALS, render_safe_csv
from forecast.rendering.downloads.xlsx_workbook import count_filled_cells, render_workbook
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.credits import format_estimate_credits
from forecast.rendering.wording.formatting import format_long_date

NATION_NAME = "Overall"
SIMULATIONS, AREA_SIMULATIONS = "simulations.csv.gz", "area-simulations.parquet"
TABLE_NAMES = {file: file.removesuffix(".csv") for file in FILES if file.endswith(".csv")}
"""The name of the forecast's table that each CSV file holds."""
MAIN_TABLES = ("national", "seats", "areas", "regions", "lists")
POLL_COLUMNS = ["pollster", "end", "country", "area", "ballot"]
"""The columns of `polls` that are joined to `poll_shares`."""
MAX_WORKBOOK_CELLS = 36_000
"""Limits the time to write a workbook, which a backfill does for every day."""


class DataFiles:
    def __init__(self, view: ForecastView) -> None:
        self._view, self._stored = view, view.tables
        self._nouns = asdict(view.wording.nouns)

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """The description of each file that pages list, by file name."""
        source_tables = TABLE_NAMES | {AREA_SIMULATIONS: "simulated_areas"}
        absent = {file for file, table in source_tables.items() if table not in self._stored}
        if self._stored.regions["region"].nunique() < 2:
            absent.add("regions.csv")
        return {
            file: entry.description.format_map(self._nouns)
            for file, entry in FILES.items()
            if file not in absent
        }

    def columns(self, file: str) -> dict[str, str]:
        """Describe each column of `file`. Per-party columns share one entry."""
        if file not in self._tables:
            return {}
        meanings, names = COMMON_COLUMNS | FILES[file].columns, self._tables[file].columns
        if file not in TABLE_NAMES:
            names = names.str.replace("^(share|seats)_.*", rf"\1_{CODE_PLACEHOLDER}", regex=True)
        return {
            name: meanings.get(name, FILES[file].default_meaning).format_map(self._nouns)
            for name in names
        }

    def render_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield each file's name and content."""
        tables, run = self._tables, self._view.forecast.run
        for file in TABLE_NAMES:
            if file in tables:
                yield file, render_safe_csv(tables[file])
        yield WORKBOOK, self._render_workbook()
        main = {
            name: json.loads(tables[file].to_json(orient="records", double_precision=DECIMALS))
            for file, name in TABLE_NAMES.items()
            if name in MAIN_TABLES and file in tables
        }
        about = {key: run[key] for key in ("election", "day", "polling_day", "target", "quick")}
        yield "forecast.json", json.dumps(about | main, separators=(",", ":")).encode()
        yield SIMULATIONS, gzip.compress(render_safe_csv(tables[SIMULATIONS]), 4, mtime=0)
        if AREA_SIMULATIONS in tables:
            yield AREA_SIMULATIONS, tables[AREA_SIMULATIONS].to_parquet(index=False)
        yield "run.json", json.dumps(run, indent=2).encode()

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        stored = self._stored
        tables = {file: stored[name] for file, name in TABLE_NAMES.items() if name in stored}
        for file in tables:
            if TABLE_NAMES[file] in MAIN_TABLES:
                tables[file] = tables[file].assign(target=self._view.run.target)
        if "groups.csv" in tables:
            tables["groups.csv"] = tables["groups.csv"].dropna(subset="share")
        if "poll_shares.csv" in tables:
            polls = stored["polls"]
            tables["polls.csv"] = polls.assign(poll=polls.index)
            tables["poll_shares.csv"] = stored["poll_shares"].join(polls[POLL_COLUMNS], on="poll")
        tables[SIMULATIONS] = self._build_simulations_table()
        if "simulated_areas" in stored:
            tables[AREA_SIMULATIONS] = self._build_area_simulations_table()
        return {file: _add_name_columns(self._view, table) for file, table in tables.items()}

    def _build_simulations_table(self) -> pd.DataFrame:
        totals = [
            self._stored[f"simulated_{name}"].astype(dtype).round(2).add_prefix(prefix)
            for name, prefix, dtype in (("shares", "share_", float), ("seats", "seats_", int))
            if f"simulated_{name}" in self._stored
        ]
        return pd.concat(totals, axis="columns")

    def _build_area_simulations_table(self) -> pd.DataFrame:
        codes, units = self._stored.contests["area"], self._stored.simulated_areas
        simulation, area = np.divmod(np.arange(len(units), dtype=np.int32), len(codes))
        table = (units.astype(np.float32) / (SIMULATION_UNITS // 100)).add_prefix("share_")
        table.insert(0, "area", pd.Categorical.from_codes(area, codes))
        table.insert(0, "simulation", simulation + 1)
        return table

    def _render_workbook(self) -> bytes:
        view, site, sheets = self._view, self._view.config.site, self._select_sheets()
        about = {
            "Election": view.config.name + " (fictional)" * view.config.fictional,
            view.as_of: format_long_date(view.day),
            "Timing": view.wording.target_note,
            "Fit": "A quick approximation, not the full model fit" * view.run.quick,
            "Publisher": site.publisher,
            "Address": site.address,
            "Credit": site.credit,
            "Published estimates used": format_estimate_credits(view.run),
            "Sheet: columns": "What each column of each file means",
        }
        for file, description in self.descriptions.items():
            if file != WORKBOOK:
                location = (
                    f"Sheet: {TABLE_NAMES[file]}" if file in sheets else f"Separate file: {file}"
                )
                about[location] = description
        meanings = [
            (file, *item) for file in self.descriptions for item in self.columns(file).items()
        ]
        guide = {
            "about": pd.DataFrame([r for r in about.items() if r[1]], columns=["item", "detail"]),
            "columns": pd.DataFrame(meanings, columns=["file", "column", "meaning"]),
        }
        tables = {TABLE_NAMES[file]: self._tables[file] for file in sheets}
        return render_workbook(guide | tables, view.config.name, view.day)

    def _select_sheets(self) -> list[str]:
        """Select the main tables, then the smallest others up to MAX_WORKBOOK_CELLS."""
        cells = {
            file: count_filled_cells(self._tables[file])
            for file in self.descriptions
            if file in TABLE_NAMES
        }
        remaining_cells, selected = MAX_WORKBOOK_CELLS, set()
        for file in sorted(
            cells, key=lambda file: (TABLE_NAMES[file] not in MAIN_TABLES, cells[file])
        ):
            remaining_cells -= cells[file]
            if remaining_cells >= 0 or TABLE_NAMES[file] in MAIN_TABLES:
                selected.add(file)
        return [file for file in cells if file in selected]


def _add_name_columns(view: ForecastView, table: pd.DataFrame) -> pd.DataFrame:
    """Append a name column for each code column, and the date. An unknown code is its own name."""
    contests = view.tables.contests
    areas = dict(zip(contests["area"], contests["name"], strict=True))
    parties = {code: party.name for code, party in view.parties.items()}
    lookups = {
        "country": areas,
        "area": areas | {"": NATION_NAME},
        "party": parties,
        "list": {} if view.forecast.countries else parties,
    }
    added = {
        f"{column}_name": table[column].map(
            {code: names.get(code, code) for code in table[column].unique()}
        )
        for column, names in lookups.items()
        if column in table
    }
    if "group" in table:
        added["group_name"] = table["group"].map(
            lambda codes: "|".join(parties.get(code, code) for code in codes.split("|"))
        )
    if "variable" in table:
        groups = zip(*(table[key].tolist() for key in GROUP_KEYS), strict=True)
        added["description"] = [_describe_group(view, *group) for group in groups]
    return table.assign(**added, **{DATE_COLUMN: view.day.isoformat()})


def _describe_group(
    view: ForecastView, variable: str, level: str, variable_2: str, level_2: str
) -> str:
    get_label, pairs = view.get_label, [(variable, level), (variable_2, level_2)]
    return "; ".join(
        f"{get_label(name)}: {get_label(name, value)}" for name, value in pairs if name
    )
