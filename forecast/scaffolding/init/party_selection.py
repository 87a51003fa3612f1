"""Select the parties from the labels in all tables, and format them and the recodes to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forecast.config import PALETTE, POOLED_CODE, POOLED_COLOUR
from forecast.ingest.validation.result_labels import CONTENDER_SHARE
from forecast.runtime import find_similar_labels, normalize_label, strip_label
from forecast.scaffolding.init.label_matching import (
    find_replaced_party,
    is_pooled_label,
    pair_similar_labels,
)
from forecast.scaffolding.init.poll_detection import POLL_TOTAL_BOUNDS
from forecast.scaffolding.init.toml_lines import (
    MAX_LISTED_LABELS,
    format_recode,
    format_toml_key,
    format_toml_value,
)

MIN_UNPOLLED_SHARE = 0.02
"""The minimum previous share at which a party that no poll names is forecast separately."""


@dataclass
class PartySelection:
    parties: list[str] = field(default_factory=list)
    """Excluding the pooled party."""
    winners: set[str] = field(default_factory=set)
    """The result's labels that may have won a seat."""
    uncertain_matches: dict[str, str] = field(default_factory=dict)
    """The probable party of each poll label that has no exact match."""
    excluded_labels: list[str] = field(default_factory=list)
    """Poll labels whose figures would raise the total above 100."""
    notes: dict[str, str] = field(default_factory=dict)

    def find_party_code(self, label: str) -> str | None:
        """The party that `label` matches exactly, ignoring case, punctuation and units."""
        matches = (party for party in self.parties if strip_label(party) == strip_label(label))
        return POOLED_CODE if is_pooled_label(label) else next(matches, None)


def choose_parties(
    polls: pd.DataFrame,
    result: pd.DataFrame,
    seats: Mapping[str, float],
    standing: list[str],
    answers: list[str],
) -> PartySelection:
    """Select the polled or surveyed labels, and unpolled ones that were large or may have won a seat.

    `polls` has a column for each label, `result` is from `read_result_rows`, and `seats` is by area.
    `standing` and `answers` are the party labels of the candidates and of the survey.
    """
    votes = result.groupby("party")["votes"].sum().sort_values(ascending=False)
    previous_labels = [label for label in votes.index if not is_pooled_label(label)]
    known = _deduplicate_labels([*previous_labels, *standing, *answers])
    polled = [label for label in polls if not is_pooled_label(label)]
    pairs = pair_similar_labels(polled, known)
    unmatched = [label for label in polled if label not in pairs]
    selection = PartySelection(
        uncertain_matches={p: k for p, k in pairs.items() if strip_label(p) != strip_label(k)},
        winners=_find_possible_winners(result, seats),
        excluded_labels=_find_excess_labels(polls, unmatched),
    )
    new = [label for label in unmatched if label not in selection.excluded_labels]

    repeated_labels = set(result["party"][result.duplicated(["area", "ballot", "party"])])
    retired_labels = (
        set(previous_labels) - set(pair_similar_labels(previous_labels, standing))
        if standing
        else set()
    )
    measured_labels = {*map(strip_label, pairs.values()), *map(strip_label, answers)}
    notable = [
        x
        for x in previous_labels
        if x in selection.winners or votes[x] >= MIN_UNPOLLED_SHARE * votes.sum()
    ]
    unpolled = [
        x
        for x in notable
        if strip_label(x) not in measured_labels and x not in repeated_labels | retired_labels
    ]
    chosen = [*(x for x in known if strip_label(x) in measured_labels), *new]
    unpolled = _drop_misspellings(unpolled, chosen, result)
    selection.parties = [*chosen, *unpolled][: MAX_LISTED_LABELS - 1]
    for label in unpolled:
        selection.notes[label] = "no poll names it"
        if (share := votes[label] / votes.sum()) >= CONTENDER_SHARE:
            selection.notes[label] = (
                f"FIXME: it had {share:.0%}, but no poll names it. "
                "If it is not votes, delete this line and drop it from the previous result"
            )
    if previous_labels:
        question = f"FIXME: is it new, or one of {', '.join(unpolled)}?"
        selection.notes |= dict.fromkeys(new, question if unpolled else "it has no previous votes")
    return selection


def format_parties(selection: PartySelection, has_pooled_party: bool) -> list[str]:
    """The lines of `[parties]` for an election with polls. Notes are given only with a pooled party."""
    notes = selection.notes if has_pooled_party else {}
    lines = [
        _format_party(code, code, index) + (f"  # {notes[code]}" if code in notes else "")
        for index, code in enumerate(selection.parties)
    ]
    return [*lines, _format_party(POOLED_CODE, "Others", None)] if has_pooled_party else lines


def format_answer_parties(answers: list[str]) -> list[str]:
    """The lines of `[parties]` for an election without polls, from the labels in `answers`."""
    lines = [
        _format_party(code, code, None if is_pooled_label(code) else index)
        for index, code in enumerate(answers[:MAX_LISTED_LABELS])
    ]
    return lines or ['# FIXME: list the parties, as in: red = { name = "Red Party" }']


def _format_party(code: str, name: str, index: int | None) -> str:
    """`index` selects a colour from `PALETTE`, and is None for the pooled party."""
    colour, pooled = (
        (POOLED_COLOUR, ", pooled = true") if index is None else (PALETTE[index % len(PALETTE)], "")
    )
    return f'{format_toml_key(code)} = {{ name = {format_toml_value(name)}, colour = "{colour}"{pooled} }}'


def _drop_misspellings(labels: list[str], parties: list[str], result: pd.DataFrame) -> list[str]:
    """Drop each of `labels`, given largest first, that is a variant of a party or an earlier label."""
    areas = result.groupby("party")["area"].agg(set).to_dict()
    party_areas = {party: areas[party] for party in parties if party in areas}
    for label in labels:
        if not find_replaced_party(label, areas[label], party_areas):
            party_areas[label] = areas[label]
    return [label for label in labels if label in party_areas]


def _deduplicate_labels(labels: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for label in labels:
        first.setdefault(strip_label(label), label)
    return [label for label in first.values() if not is_pooled_label(label)]


def _find_excess_labels(polls: pd.DataFrame, unmatched: list[str]) -> list[str]:
    total, excess_labels = polls.drop(columns=unmatched).sum(axis="columns"), []
    for label in unmatched:
        if (total + polls[label]).median() > POLL_TOTAL_BOUNDS[1] + 2:
            excess_labels.append(label)
        else:
            total += polls[label].fillna(0)
    return excess_labels


def _find_possible_winners(result: pd.DataFrame, seats: Mapping[str, float]) -> set[str]:
    """The labels that would win a seat under Sainte-Laguë with no threshold."""
    winners: set[str] = set()
    for (area, _), rows in result[result["votes"] > 0].groupby(["area", "ballot"]):
        seat_count = max(int(seats.get(normalize_label(str(area)), 1)), 1)
        averages = np.outer(rows["votes"], 1 / np.arange(1, 2 * seat_count, 2))
        winners |= set(rows["party"][rows["votes"] >= np.sort(averages, axis=None)[-seat_count]])
    return winners


def format_party_recodes(selection: PartySelection, rows: pd.DataFrame) -> list[str]:
    """The `recode.party` lines for `rows`, which has `area`, `party` and `votes` (0 for candidates).

    Every pooled label is listed, so that a new one is an error. A recode with a large possible
    effect is commented out, so runs fail until it is resolved.
    """
    votes = rows.groupby("party")["votes"].sum().sort_values(ascending=False, kind="stable")
    areas = rows.groupby("party")["area"].agg(set).to_dict()
    party_areas: dict[str, set[str]] = {party: set() for party in selection.parties}
    for label in votes.index:
        party_areas.get(selection.find_party_code(label) or POOLED_CODE, set()).update(areas[label])

    lines, pooled_lines = [], []
    for label, share in (votes / (votes.sum() or 1)).items():
        if code := selection.find_party_code(label):
            lines += (
                [format_recode(label, code)]
                if normalize_label(code) != normalize_label(label)
                else []
            )
        elif party := find_replaced_party(label, areas[label], party_areas):
            lines.append(
                f"# {format_recode(label, party)}  # FIXME: is this right? "
                f'If not, put "{POOLED_CODE}", or add it to the parties'
            )
        elif share >= CONTENDER_SHARE:
            lines.append(
                f"# {format_recode(label, POOLED_CODE)}  # FIXME: it had {share:.0%} of the votes. "
                "Pool it, recode it to its successor, or add it to the parties"
            )
        elif share and label in selection.winners:
            lines.append(f"{format_recode(label, POOLED_CODE)}  # FIXME: it may have won a seat")
        elif similar := find_similar_labels(label, selection.parties):
            lines.append(
                f"{format_recode(label, POOLED_CODE)}  # FIXME: or is it {format_toml_value(similar[0])}?"
            )
        else:
            pooled_lines.append(format_recode(label, POOLED_CODE))
    return lines + pooled_lines
