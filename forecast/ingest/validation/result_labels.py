"""Map a result's party labels to the election's parties, and reject those that must not be pooled.

`entries` is described in `readers/results.py`.
"""

import numpy as np
import pandas as pd

from forecast.config import POOLED_CODE, POOLED_LABELS, ElectionConfig
from forecast.domain import INDEPENDENT_LABELS
from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.cell_problems import MAX_REPORTED_VALUES
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.total_rows import find_sum_column
from forecast.runtime import find_near_misses, normalize_label

MIN_SPELLING_RATIO, MIN_PREFIX_LENGTH = 0.8, 3
MIN_MISSPELT_RATIO = 0.2
"""A misspelt label has at least this fraction of the party's mean share."""
MIN_MISSPELT_SHARE = 0.01
CONTENDER_SHARE = 0.1
CONTENDER_WIN_COUNT, CONTENDER_WIN_FRACTION = 3, 0.02


def get_pooled_code(config: ElectionConfig | None) -> str:
    """Return the code of the pooled party, which the election must have."""
    if config is None or config.pooled_index is None:
        return POOLED_CODE
    return list(config.parties)[config.pooled_index]


def get_party_codes(config: ElectionConfig | None) -> dict[str, str]:
    """Return the party code of each normalised label that the election file defines."""
    codes = dict.fromkeys(POOLED_LABELS, get_pooled_code(config))
    if config:
        parties, indices = list(config.parties), config.party_indices_by_label
        codes |= {normalize_label(label): parties[index] for label, index in indices.items()}
    return codes


def reject_result_sums(entries: pd.DataFrame, table: Table, config: ElectionConfig | None) -> None:
    """Raise if an unknown label is the sum of the other parties, or an area of the other areas."""
    known, path = set(get_party_codes(config)), table.source.path
    is_named = entries["label"].map(normalize_label).isin(known - set(POOLED_LABELS))
    votes = entries.pivot_table("votes", "area", "raw_label", "sum", fill_value=0.0)
    label = find_sum_column(votes, min_part_count=2)
    if (
        label
        and label not in set(entries["raw_label"][is_named])
        and normalize_label(label) not in known
    ):
        remedy = format_exclusion(label, is_long="party" in table)
        raise InputError(f"{path}: {label!r} is the sum of the other parties. Set {remedy}.")
    if area := find_sum_column(votes.T, min_part_count=3):
        raise InputError(
            f'{path}: {area!r} is the sum of the other areas. Set drop.area = ["{area}"].'
        )


def match_parties(entries: pd.DataFrame, table: Table, config: ElectionConfig) -> pd.Series:
    """Return each entry's party code.

    A vote that elects no candidates may use another election's result, whose labels are kept.
    """
    pooled_code = get_pooled_code(config)
    parties = entries["label"].map(normalize_label).map(get_party_codes(config))
    is_unknown = parties.isna()
    if not is_unknown.any():
        return parties
    if (parties[~is_unknown] == pooled_code).all():
        if config.system.elects_candidates:
            label = entries["label"][is_unknown].iloc[0]
            raise InputError(
                f"{table.source.path}, column 'party': no label, such as {label!r}, is one of the "
                f"parties. {suggest_name(label, config.parties)} "
                f"Map them with {_format_recode(label, '...')}."
            )
        return parties.fillna(entries["label"])
    if any(party.takes_rest for party in config.parties.values()):
        shares = entries["votes"] / entries.groupby("area")["votes"].transform("sum")
        with_votes = entries.assign(party=parties, share=shares)[entries["votes"] > 0]
        _reject_misspellings(with_votes, table, config)
        _reject_contenders(with_votes, table)
    else:
        for key, rows in list(entries[is_unknown].groupby("label"))[:MAX_REPORTED_VALUES]:
            _reject_label(
                rows,
                table,
                f". {suggest_name(str(key), config.parties)} To pool it, set {_format_recode(str(key))}, "
                "or for all such parties, takes_rest = true on the pooled one.",
            )
    return parties.fillna(pooled_code)


def _reject_misspellings(entries: pd.DataFrame, table: Table, config: ElectionConfig) -> None:
    """Report a label that resembles a party's, and mostly occurs where that party has no votes."""
    pooled_code = get_pooled_code(config)
    codes = {name: code for name, code in get_party_codes(config).items() if code != pooled_code}
    for key, rows in entries[entries["party"].isna()].groupby("label"):
        names = find_near_misses(
            normalize_label(key), codes, MIN_SPELLING_RATIO, MIN_PREFIX_LENGTH, match_words=True
        )
        for code in sorted({codes[name] for name in names}):
            party_rows = entries[entries["party"] == code]
            substitutes = rows[~rows["area"].isin(party_rows["area"])]
            min_share = np.fmax(MIN_MISSPELT_SHARE, MIN_MISSPELT_RATIO * party_rows["share"].mean())
            if 2 * len(substitutes) > len(rows) and substitutes["share"].max() >= min_share:
                _reject_label(
                    substitutes,
                    table,
                    f", and {code!r} has no votes in that area. Did you mean {code!r}? Then set "
                    f"{_format_recode(str(key), code)}. If not, set {_format_recode(str(key))}.",
                )


def _reject_contenders(entries: pd.DataFrame, table: Table) -> None:
    """Report an unknown label that has a large share of all votes, or leads in several areas."""
    winners = entries["label"][entries.groupby("area")["votes"].idxmax()]
    min_win_count = max(CONTENDER_WIN_COUNT, CONTENDER_WIN_FRACTION * len(winners))
    win_counts, vote_count = winners.value_counts(), entries["votes"].sum()
    is_independent = entries["label"].map(normalize_label).isin(INDEPENDENT_LABELS)
    for key, rows in entries[entries["party"].isna() & ~is_independent].groupby("label"):
        share, win_count = rows["votes"].sum() / vote_count, win_counts.get(key, 0)
        if share >= CONTENDER_SHARE or win_count >= min_win_count:
            _reject_label(
                rows,
                table,
                f", but has {share:.0%} of the votes and leads in {win_count:,} of {len(winners):,} "
                f"areas. Add it to the parties, or map it with {_format_recode(str(key), '...')}, "
                f'where "{POOLED_CODE}" pools it. If it is not votes, set '
                f"{format_exclusion(str(key), is_long='party' in table)}.",
            )


def _reject_label(rows: pd.DataFrame, table: Table, cause: str) -> None:
    first_entry = rows.iloc[0]
    table.reject_rows(
        np.isin(np.arange(len(table)), rows["row"]),
        "party" if "party" in table else first_entry["raw_label"],
        f"{first_entry['label']!r} is not one of the parties{cause}",
    )


def _format_recode(label: str, code: str = POOLED_CODE) -> str:
    return f'recode.party = {{ "{label}" = "{code}" }}'


def format_exclusion(label: str, is_long: bool) -> str:
    """Return the source setting that excludes a party's rows, or in a wide table its column."""
    return f'{"drop.party" if is_long else "ignore"} = ["{label}"]'
