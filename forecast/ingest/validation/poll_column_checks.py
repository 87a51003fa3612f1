"""Plausibility checks of a poll file's columns."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, combinations

import numpy as np
import pandas as pd

from forecast.config import POOLED_LABELS, ElectionConfig
from forecast.domain import SURVEY_KEY_COLUMNS, Race
from forecast.ingest.formats.percentages import MAX_ROUNDED_TOTAL
from forecast.ingest.readers.poll_columns import (
    AREA_COLUMN,
    get_joint_columns,
    map_columns_to_lists,
)
from forecast.ingest.readers.poll_file import PollFile
from forecast.ingest.validation.result_labels import format_exclusion
from forecast.runtime import find_near_misses, normalize_label

MAX_REPORTED_ROWS = 20
MAX_TYPICAL_TOTAL = 101.5
"""The largest sum of rounded percentages in a typical poll."""
TOTAL_TOLERANCE = 7.5
"""In points: how far a total may be from a total that nearly all the other polls share."""
CONTENDER_SHARE = 5
LARGE_CONTENDER_SHARE = 15
"""The limit in a local poll, and where lists sit in groups, as polls name parties that do not stand."""
NON_AREA_LABELS = {"", "national", "nationwide", "nation", "all", "yes", "no", "true", "false", "-"}


class ColumnValidator:
    """Checks the polls in `mask`. `find_*` methods give errors, and `describe_*` methods notes."""

    def __init__(
        self, file: PollFile, config: ElectionConfig, race: Race, mask: np.ndarray
    ) -> None:
        self.file, self.config, self.race, self.mask = file, config, race, mask
        self.details = file.polls.details[mask]
        self.figures = file.figures[mask].dropna(axis="columns", how="all")
        self.totals = np.nansum(file.polls.shares.to_numpy(float)[mask], axis=1)
        self.is_national = (self.details["area"] == "").to_numpy()
        self.row_numbers = file.row_numbers[mask]
        self.list_codes = map_columns_to_lists(race)
        self.party_codes = {c.code for c in race.candidates if c.party and not c.is_pooled}
        """The named lists that are entries of `[parties]`."""

    def find_area_columns(self) -> Iterator[str]:
        """Yield an error for each unused column that assigns an area to a national poll."""
        for label, column in self.file.unused_text.items():
            texts = column[self.mask][self.is_national]
            if areas := self._find_area_labels(label, set(texts)):
                index = np.isin(texts, list(areas)).argmax()
                yield (
                    f"row {self.row_numbers[self.is_national][index]}, column {label!r}: "
                    f"{texts[index]!r} names an area or a group of areas, but the poll would count "
                    f'as national. Set columns = {{ area = "{label}" }} for this table, with a blank '
                    f'cell for a national poll. If all are national, set ignore = ["{label}"].'
                )

    def find_unknown_parties(self) -> Iterator[str]:
        """Yield an error for each unclaimed column that is not plausibly a minor party's."""
        known = {
            *self.list_codes,
            *get_joint_columns(self.race),
            *POOLED_LABELS,
            *map(normalize_label, self.file.pooled_labels),
        }
        for column in (name for name in self.figures if name not in known):
            shares = self.figures[column].to_numpy()
            is_given, label = ~np.isnan(shares), self.file.header_names[column]
            total, index = np.median(self.totals[is_given]), is_given.argmax()
            pool_setting = f'pool = ["{label}"]'
            if party := self._find_similar_party(column, is_given):
                cause = (
                    f"and no column gives {party!r} beside it. Did you mean {party!r}? Then rename it, "
                    f"or set {self._suggest_renaming(label, party)}. If not, add it to the parties, "
                    f"or set {pool_setting}"
                )
            elif total > MAX_TYPICAL_TOTAL:
                cause = f"and with it the polls add up to {total:.0f}"
            elif (contender_index := self._find_contending_poll(shares)) is not None:
                index, area = contender_index, self.details["area"].iat[contender_index]
                cause = (
                    f"but has {shares[index]:.0f}%{f' in {area!r}' if area else ''}. "
                    f"{self._suggest_addition()}; or to count it among the others, set {pool_setting}"
                )
            else:
                continue
            yield (
                f"{self._format_location(label, index)}: it is not one of the parties, {cause}. "
                f"If it is not votes, set {format_exclusion(label, self.file.is_long)} for this table."
            )

    def find_alliance_columns(self) -> list[str]:
        """Return an error for the first column that exceeds the total by repeating others' votes."""
        if not (exceeds_total := self.totals > MAX_ROUNDED_TOTAL).any():
            return []
        figures = self.figures.drop(columns=list(get_joint_columns(self.race)), errors="ignore")
        for column in figures:
            rows = figures[column].notna().to_numpy() & exceeds_total
            remainders = self.totals[rows] - figures[column].to_numpy()[rows]
            if not rows.any() or remainders.max() > MAX_ROUNDED_TOTAL:
                continue
            if parts := _find_addends(figures[column], figures.drop(columns=column), rows):
                label, *names = (self.file.header_names[name] for name in (column, *parts))
                return [
                    f"{self._format_location(label, rows.argmax())}: it is the sum of "
                    f"{', '.join(map(repr, names))}, so those votes count twice. Set "
                    f"{format_exclusion(label, self.file.is_long)} for this table, or exclude its parts."
                ]
        return []

    def describe_duplicates(self) -> Iterator[str]:
        """Yield a note for rows that repeat a survey, or its figures under another pollster."""
        pollsters, *key_columns = (
            self.details[name].to_numpy()
            for name in (*SURVEY_KEY_COLUMNS, "ballot", "population", "scope")
        )
        numbers = np.column_stack([self.details["sample_size"], self.figures.to_numpy(float)])
        by_survey: dict[tuple, list[int]] = defaultdict(list)
        by_figures: dict[tuple, list[int]] = defaultdict(list)
        for row, pollster, values, *key in zip(
            self.row_numbers, pollsters, numbers, *key_columns, strict=True
        ):
            by_survey[pollster, *key].append(row)
            if len(by_survey[pollster, *key]) == 1:
                by_figures[np.nan_to_num(values).tobytes(), *key].append(row)
        for groups, description in (
            (by_survey, "are variants of one survey, and only one is used"),
            (by_figures, "have the same dates, sample size and figures, but different pollsters"),
        ):
            for rows in groups.values():
                if len(rows) > 1:
                    yield f"Rows {', '.join(map(str, rows))} {description}."

    def describe_unusual_totals(self) -> Iterator[str]:
        """Yield a note for each complete national poll that is far from a total that most share."""
        rows = self.is_national & self.figures.notna().to_numpy().all(axis=1)
        totals = (self.totals + np.nan_to_num(self.details["undecided"].to_numpy()))[rows]
        if len(totals) < 5:
            return
        deviations = np.abs(totals - (median := np.median(totals)))
        if np.quantile(deviations, 0.7) <= MAX_TYPICAL_TOTAL - 100:
            for index in np.flatnonzero(deviations > TOTAL_TOLERANCE)[:MAX_REPORTED_ROWS]:
                yield (
                    f"Row {self.row_numbers[rows][index]} adds up to {totals[index]:.0f}, where "
                    f"most polls add up to {median:.0f}."
                )

    @cached_property
    def _area_labels(self) -> set[str]:
        """The normalised codes, names and group labels that cover only part of the race."""
        table, groups = self.race.areas.table, self.race.areas.label_columns
        columns = [table.index, table["name"], *(groups[name] for name in groups)]
        labels = {str(x) for column in columns if column.nunique() > 1 for x in column.dropna()}
        labels |= set(self.config.system.find_joint_contests(table))
        return set(map(normalize_label, labels)) - set(self.list_codes)

    def _find_area_labels(self, column: str, texts: set[str]) -> set[str]:
        """A number or a short code may match by chance, so those need further evidence."""
        labels = {text for text in texts if normalize_label(text) not in NON_AREA_LABELS}
        is_area_column = bool(AREA_COLUMN.fullmatch(normalize_label(column)))
        matches = {
            label
            for label in labels
            if normalize_label(label) in self._area_labels
            and (is_area_column or not label.isdigit())
        }
        if 2 * len(matches) < len(labels):
            matches = {label for label in matches if len(label) > 3}
        return matches or (labels if is_area_column and len(texts) > 1 else set())

    def _find_similar_party(self, column: str, is_given: np.ndarray) -> str | None:
        """Return a party that resembles `column`, and has no figure in the polls that give it."""
        shares = self.file.polls.shares[self.mask][is_given].dropna(axis="columns", how="all")
        absent = self.party_codes - {self.list_codes.get(name) for name in shares}
        labels = [label for label, code in self.list_codes.items() if code in absent]
        return next((self.list_codes[label] for label in find_near_misses(column, labels)), None)

    def _find_contending_poll(self, shares: np.ndarray) -> int | None:
        """Return the newest poll of an area whose median, of all or of the newest three, is large."""
        if np.nanmax(shares) < CONTENDER_SHARE:
            return None
        polls = self.details[["area", "end"]].reset_index(drop=True).assign(share=shares).dropna()
        for area, history in polls.sort_values("end").groupby("area")["share"]:
            limit = CONTENDER_SHARE if self.party_codes and not area else LARGE_CONTENDER_SHARE
            if max(history.median(), history.tail(3).median()) >= limit:
                return int(history.index[history >= limit][-1])
        return None

    def _format_location(self, label: str, poll_index: int | np.integer) -> str:
        noun = "party" if self.file.is_long else "column"
        return f"{noun} {label!r}, in the poll at row {self.row_numbers[poll_index]}"

    def _suggest_addition(self) -> str:
        if not self.party_codes:
            return "Add it to a list's poll_columns"
        return (
            "Add it to [parties], and to tables.candidates if it stands in only some areas; or name "
            "it under system.sisters, if it is several of them"
        )

    def _suggest_renaming(self, label: str, party: str) -> str:
        if self.file.is_long:
            return f'recode.party = {{ "{label}" = "{party}" }}'
        return f'columns = {{ "{party}" = "{label}" }}'


def _find_addends(total: pd.Series, figures: pd.DataFrame, rows: np.ndarray) -> list[str]:
    """Return two or three columns that sum to `total` in `rows`, and wherever all are given.

    With fewer than three such polls, sums match by chance, so only an exact pair counts.
    """
    values, totals = figures.to_numpy(), total.to_numpy()
    smaller = np.flatnonzero((values[rows] <= totals[rows, None]).all(axis=0))
    for indices in map(list, chain(combinations(smaller, 2), combinations(smaller, 3))):
        residuals = np.abs(values[:, indices].sum(axis=1) - totals)
        residuals = residuals[~np.isnan(residuals)]
        is_exact_pair = len(indices) == 2 and np.allclose(residuals, 0)
        if is_exact_pair or (len(residuals) >= 3 and residuals.max() <= 1):
            return list(figures.columns[indices])
    return []
