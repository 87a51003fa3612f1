"""Track a party across changes of its code. Its original code is the first that was archived."""

from collections.abc import Callable, Mapping, Sequence

from forecast.config import PartySettings
from forecast.domain import StoredParty
from forecast.runtime import normalize_label

type Matcher = Callable[[str, PartySettings | StoredParty], set[str]]

LABEL_MATCHERS: list[Matcher] = [
    lambda code, party: {normalize_label(party.name)},
    lambda code, party: {normalize_label(code), normalize_label(party.name)},
]
MATCHERS: list[Matcher] = [
    *LABEL_MATCHERS,
    lambda code, party: {"pooled" if party.pooled else party.colour.casefold()},
]
"""In order of precedence. Two parties match if their keys intersect."""


def match_codes(
    parties: Mapping[str, PartySettings],
    stored_parties: Mapping[str, StoredParty],
    matchers: Sequence[Matcher] = MATCHERS,
) -> dict[str, str]:
    """Map each code of `parties` to its code in `stored_parties`, omitting those with no match."""
    unmatched, stored_codes = dict(stored_parties), dict[str, str]()
    for get_keys in matchers:
        for code, party in parties.items():
            keys = get_keys(code, party)
            matches = [old for old, stored in unmatched.items() if keys & get_keys(old, stored)]
            if code not in stored_codes and (code in matches or len(matches) == 1):
                stored_codes[code] = code if code in matches else matches[0]
                del unmatched[stored_codes[code]]
    return stored_codes


def match_original_codes(
    parties: Mapping[str, PartySettings],
    previous_parties: Mapping[str, StoredParty],
    previous_original_codes: Mapping[str, str],
) -> dict[str, str]:
    """Map each code of `parties` to its original code, omitting those that are unchanged."""
    original_codes = {
        code: previous_original_codes.get(previous_code, previous_code)
        for code, previous_code in match_codes(parties, previous_parties).items()
    }
    for code in parties.keys() - original_codes.keys():
        if code in original_codes.values():  # a new party reuses a renamed party's code
            original_codes[code] = f"{code} (reused)"
    return {code: original for code, original in original_codes.items() if code != original}
