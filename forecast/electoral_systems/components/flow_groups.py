"""Match parties, lists and rows of official votes to the groups of a table of transfers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import INDEPENDENT_LABELS, Race, Transfers
from forecast.electoral_systems.components.transfer_flows import TransferFlows
from forecast.errors import InputError, suggest_name
from forecast.ingest.readers.vote_returns import UNSEATED_KINDS, VoteReturns

UNLISTED_GROUP = ""
"""The group of pooled candidates that the table does not name."""
MISSING_FLOWS_ADVICE = "Add them, or give the party a `group` that has some."


def build_party_flows(
    config: ElectionConfig, transfers: Transfers, codes: list[str], independent_flow: float
) -> TransferFlows:
    """The flows between candidates of the parties `codes`, which may repeat or be unknown.

    Of the configured parties, only a pooled one with no `group` may be missing from the table.
    Flows to the pooled party's group or to independents describe minor candidates, so a contender
    in those groups gets the percentage `independent_flow`.
    """
    groups = {
        code: _find_group(
            transfers, _get_party_labels(config, code), party.pooled and not party.group
        )
        for code, party in config.parties.items()
    }
    labels = [groups.get(code, UNLISTED_GROUP) for code in codes]
    pooled = [groups[code] for code, party in config.parties.items() if party.pooled]
    is_independent = np.isin(labels, [UNLISTED_GROUP, *pooled, *INDEPENDENT_LABELS])
    odds = is_independent * independent_flow / (100 - independent_flow)
    flows = TransferFlows.from_groups(labels, transfers)
    return replace(flows, contender_odds=odds) if odds.any() else flows


def build_race_flows(
    config: ElectionConfig, races: Sequence[Race], transfers: Transfers
) -> dict[str, TransferFlows]:
    """The flows between each race's lists, by race id.

    A country none of whose lists is in the table is omitted, unless that is true of every country.
    """
    labels = {race.id: _get_list_labels(config, race) for race in races}
    countries = {
        race.country
        for race in races
        for names, is_pooled in labels[race.id]
        if not is_pooled and transfers.find_group(names)
    }
    return {
        race.id: TransferFlows.from_groups(
            [_find_group(transfers, *list_labels) for list_labels in labels[race.id]], transfers
        )
        for race in races
        if race.country in countries or not countries
    }


def build_row_flows(
    returns: VoteReturns, rows: pd.DataFrame, transfers: Transfers
) -> TransferFlows:
    """The flows between `rows` of `returns`. A row's label is its `group`, or else its party."""
    advice = f"Add them, or give the party a group in {returns.table.source.path}."
    groups = [
        _find_group(transfers, [group or party], kind in UNSEATED_KINDS, advice)
        for group, party, kind in rows[["group", "party", "kind"]].to_numpy()
    ]
    return TransferFlows.from_groups(groups, transfers)


def _find_group(
    transfers: Transfers, labels: list[str], is_optional: bool, advice: str = MISSING_FLOWS_ADVICE
) -> str:
    """The group of the first of `labels` that has flows. Raises if none has, unless `is_optional`."""
    if (group := transfers.find_group(labels)) is None and not is_optional:
        raise InputError(
            f"{transfers.file}, column 'from': there are no flows from {labels[0]!r}. "
            f"{suggest_name(labels[0], transfers.shares.index)} {advice}"
        )
    return group or UNLISTED_GROUP


def _get_party_labels(config: ElectionConfig, code: str) -> list[str]:
    party = config.parties[code]
    return [party.group] if party.group else [code, party.name]


def _get_list_labels(config: ElectionConfig, race: Race) -> list[tuple[list[str], bool]]:
    """Each list's labels, and whether it is pooled. A list in a group tries its own name first."""
    codes = list(config.parties)
    return [
        (
            ([] if candidate.party else [candidate.code])
            + _get_party_labels(config, codes[candidate.party_indices[0]]),
            candidate.is_pooled,
        )
        for candidate in race.candidates
    ]
