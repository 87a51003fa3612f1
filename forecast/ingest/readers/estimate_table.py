"""Read `tables.published_estimates`: other forecasters' shares by area and party."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import BallotId, ElectionConfig
from forecast.domain import Ballot, Election, EstimateRelease, Race
from forecast.errors import InputError, suggest_name
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.ballot_column import match_ballot_rows
from forecast.runtime import compute_hash, find_near_misses, normalize_label

TABLE_KEY = "published_estimates"
MAX_ROUNDED_TOTAL = 1.1
"""The upper bound on the sum of one area's rounded shares, as a fraction of the whole."""
MAX_UNKNOWN_PARTY_SHARE = 0.1
"""The upper bound on an unknown party's mean fraction over all the areas of a release."""
MAX_LISTED_LABELS = 3
NO_MATCH = -1
RELEASE_KEY = ["forecaster", "effective_date"]
AREA_KEY = ["ballot", "race", "area_index"]


@dataclass(frozen=True)
class EstimateTable:
    """Each forecaster's latest figures for each area as of one day, grouped by release."""

    releases: list[EstimateRelease]
    shares: dict[tuple[str, BallotId], np.ndarray]
    """By race id and ballot id, fractions with shape (releases, areas, candidates).

    They are NaN where unreported. A ballot has no entry if no release covers it, or if it has
    only one area.
    """
    notes: list[str]
    """The labels that the election does not have, and how they were read."""

    @classmethod
    def from_table(
        cls, table: Table, config: ElectionConfig, election: Election, day: date
    ) -> Self:
        """Consume `table`. Of a row dated after `day`, only the date is validated."""
        table.keep_rows(~(_read_dates(table, config) > pd.Timestamp(day)).to_numpy())
        rows = _drop_superseded_rows(table, _read_labels(table, config, election, day))
        is_known = (rows["area_index"] != NO_MATCH).to_numpy()
        _require_known_areas(table, rows, is_known)
        unknown_areas = rows["area"][~is_known]
        table.keep_rows(is_known)
        rows = _add_shares(table, rows[is_known].reset_index(drop=True))
        _reject_unknown_parties(table, rows, election)
        rows = rows.assign(release_index=rows.groupby(RELEASE_KEY).ngroup())
        releases = [_summarize_release(each) for _, each in rows.groupby("release_index")]
        shares = {
            (race.id, ballot.id): _pivot_shares(selected, len(releases), ballot)
            for race in election.modelled_races
            if len(race.areas) > 1
            for ballot in race.ballots.values()
            if len(selected := rows[(rows["race"] == race.id) & (rows["ballot"] == ballot.id)])
        }
        unknown_parties = rows["party"][rows["candidate_index"] == NO_MATCH]
        return cls(releases, shares, list(_describe_unknown_labels(unknown_areas, unknown_parties)))

    @property
    def fingerprint(self) -> str:
        """A hash that does not depend on the order of the file's rows."""
        return compute_hash(
            *(release.model_dump_json() for release in self.releases),
            *(f"{key}{shares.round(9).tolist()}" for key, shares in self.shares.items()),
        )


def read_estimate_table(
    config: ElectionConfig, election: Election, files: InputFiles, day: date
) -> EstimateTable | None:
    """Read the downloaded table as known on `day`; None if the election file has no such table."""
    if (source := config.tables.evidence.get(TABLE_KEY)) is None:
        return None
    source = source.replace_path(files.evidence[TABLE_KEY])
    table = Table(source, ["forecaster", "area", "party", "share"])
    return EstimateTable.from_table(table, config, election, day)


def _read_dates(table: Table, config: ElectionConfig) -> pd.Series:
    if "date" not in table:
        return pd.Series(pd.NaT, range(len(table)), "M8[s]")
    return pd.Series(table.read_dates("date", config.timezone), dtype="M8[s]")


def _drop_superseded_rows(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Drop from `table` and `rows` each area for which its forecaster has a later positive share."""
    has_figure = table.read_numbers("share", allow_blank=True, minimum=0) > 0
    dated = rows.assign(figure_date=rows["effective_date"].where(has_figure))
    latest = dated.groupby(["forecaster", *AREA_KEY])["figure_date"].transform("max")
    is_current = ~(rows["effective_date"] < latest).to_numpy()
    table.keep_rows(is_current)
    # The spelling of a name must not depend on superseded rows.
    return (
        rows[is_current].reset_index(drop=True).assign(forecaster=table.read_labels("forecaster"))
    )


def _read_labels(
    table: Table, config: ElectionConfig, election: Election, day: date
) -> pd.DataFrame:
    """Return each row's labels, and their indices in its race, which may be `NO_MATCH`.

    The column `effective_date` is `date`, or `day` for an undated row.
    """
    rows = pd.DataFrame({name: table.read_labels(name) for name in ("forecaster", "area", "party")})
    rows = rows.assign(date=_read_dates(table, config), ballot=_read_ballot_ids(table, config))
    rows = rows.assign(effective_date=rows["date"].fillna(pd.Timestamp(day)))
    rows = rows.join(_match_areas(table, rows["area"], election)).assign(candidate_index=NO_MATCH)
    for race in election.modelled_races:
        is_in_race = rows["race"] == race.id
        rows.loc[is_in_race, "candidate_index"] = _match_candidates(rows["party"][is_in_race], race)
    return rows


def _add_shares(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Add `share` as a fraction, and drop blank figures and areas in which all figures are zero."""
    area_ids = rows.groupby([*RELEASE_KEY, *AREA_KEY]).ngroup().to_numpy()
    table.reject_duplicates(
        [area_ids, table.read_raw_text("party")],  # `recode` may merge several parties
        "party",
        "the forecaster gives the party twice for one area and date.",
    )
    figures = pd.Series(table.read_numbers("share", allow_blank=True, minimum=0))
    totals = figures.groupby(area_ids).transform("sum")
    release_ids = rows.groupby(RELEASE_KEY).ngroup()
    typical_totals = totals.where(totals > 0).groupby(release_ids).transform("median")
    unit = np.where(typical_totals <= MAX_ROUNDED_TOTAL, 1, 100)
    table.reject_rows(
        (totals > MAX_ROUNDED_TOTAL * unit).to_numpy(),
        "share",
        f"the forecaster's shares for the area sum to more than {MAX_ROUNDED_TOTAL:.0%}.",
    )
    return rows.assign(share=figures / unit)[figures.notna() & (totals > 0)]


def _read_ballot_ids(table: Table, config: ElectionConfig) -> np.ndarray:
    """A row that names no ballot is of the one that decides each area."""
    *other_ids, local_id = config.system.ballot_ids
    ballot_ids = np.full(len(table), local_id.value, object)
    for ballot_id in other_ids:
        ballot_ids[match_ballot_rows(table, ballot_id, local_id)] = ballot_id.value
    return ballot_ids


def _match_areas(table: Table, labels: pd.Series, election: Election) -> pd.DataFrame:
    """Return each row's race id and area index. A code takes precedence over a unique name.

    The column `country` is read only if the election has several countries.
    """
    has_countries = len(election.countries) > 1 and "country" in table
    codes: dict[tuple[str, str], list[tuple[str, int]]] = {}
    names: dict[tuple[str, str], list[tuple[str, int]]] = {}
    for race in election.modelled_races:
        country = normalize_label(race.country) if has_countries else ""
        for index, (code, name) in enumerate(race.areas.table["name"].items()):
            for matches, label in ((codes, code), (names, name)):
                key = country, normalize_label(str(label))
                matches.setdefault(key, []).append((race.id, index))
    countries = table.read_text("country") if has_countries else [""] * len(labels)
    key_indices, keys = pd.MultiIndex.from_arrays([countries, labels]).factorize()
    normalized = ((normalize_label(country), normalize_label(label)) for country, label in keys)
    areas = [codes.get(key) or names.get(key) or [("", NO_MATCH)] for key in normalized]
    table.reject_rows(
        np.array([len(each) > 1 for each in areas], bool)[key_indices],
        "area",
        "it matches several areas. Give its code, and a column 'country' if countries share codes.",
    )
    matched = pd.DataFrame([each[0] for each in areas], columns=["race", "area_index"])
    return matched.iloc[key_indices].reset_index(drop=True)


def _match_candidates(labels: pd.Series, race: Race) -> np.ndarray:
    candidates = list(enumerate(race.candidates))
    indices = {label: index for index, each in candidates for label in each.poll_labels}
    indices |= {normalize_label(each.code): index for index, each in candidates}
    label_indices, distinct = labels.factorize()
    matches = [indices.get(normalize_label(label), NO_MATCH) for label in distinct]
    return np.array(matches, int)[label_indices]


def _require_known_areas(table: Table, rows: pd.DataFrame, is_known: np.ndarray) -> None:
    """Raise `InputError` for a forecaster that has none of the election's areas."""
    unmatched = rows[~rows["forecaster"].isin(rows["forecaster"][is_known].unique())]
    if len(unmatched):
        forecaster, area = unmatched[["forecaster", "area"]].iloc[0]
        raise InputError(
            f"{table.source.path}, column 'area': {forecaster!r} has none of the election's areas. "
            f"Its first is {area!r}."
        )


def _summarize_release(rows: pd.DataFrame) -> EstimateRelease:
    day = rows["date"].max()
    return EstimateRelease(
        forecaster=rows["forecaster"].iloc[0],
        day=None if pd.isna(day) else day.date(),
        areas=rows.groupby(["race", "area_index"]).ngroups,
    )


def _reject_unknown_parties(table: Table, rows: pd.DataFrame, election: Election) -> None:
    """Raise `InputError` for an unknown party that is large, or resembles one without a figure."""
    races = {race.id: race for race in election.races}
    for _, release in rows.groupby(["forecaster", "race", "ballot"]):
        candidates = races[release["race"].iloc[0]].candidates
        reported = set(release["candidate_index"])
        absent = [
            normalize_label(each.code)
            for index, each in enumerate(candidates)
            if index not in reported and not each.is_pooled
        ]
        unknown = release[release["candidate_index"] == NO_MATCH].groupby("party")["share"]
        for label, share in (unknown.sum() / release["area_index"].nunique()).items():
            is_misspelt = find_near_misses(normalize_label(str(label)), absent, 0.8, 3, True)
            if is_misspelt or share >= MAX_UNKNOWN_PARTY_SHARE:
                suggestion = suggest_name(str(label), [each.code for each in candidates])
                raise InputError(
                    f"{table.source.path}, column 'party': {label!r} is not one of the parties. "
                    f"{suggestion} Map it with recode.party, or exclude it with drop.party."
                )


def _pivot_shares(rows: pd.DataFrame, release_count: int, ballot: Ballot) -> np.ndarray:
    """Unknown parties are added to the pooled one. A party that is zero throughout is unreported."""
    if ballot.pooled_index is not None:
        rows = rows.replace({"candidate_index": {NO_MATCH: ballot.pooled_index}})
    rows = rows[rows["candidate_index"] != NO_MATCH]
    cells = (
        rows["release_index"].to_numpy(int),
        rows["area_index"].to_numpy(int),
        rows["candidate_index"].to_numpy(int),
    )
    shares = np.full((release_count, *ballot.standing.shape), np.nan)
    shares[cells] = 0
    np.add.at(shares, cells, rows["share"].to_numpy(float))
    return np.where((shares > 0).any(axis=1, keepdims=True), shares, np.nan)


def _describe_unknown_labels(areas: pd.Series, parties: pd.Series) -> Iterator[str]:
    if len(areas):
        yield (
            "The published estimates name places that we do not forecast, and those are left out: "
            f"{_format_labels(areas)}."
        )
    if len(parties):
        yield (
            "The published estimates name parties that we do not count separately: "
            f"{_format_labels(parties)}."
        )


def _format_labels(labels: pd.Series) -> str:
    distinct = sorted(labels.unique())
    omitted_count = len(distinct) - MAX_LISTED_LABELS
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(distinct[:MAX_LISTED_LABELS]) + suffix
