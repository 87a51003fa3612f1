"""What a voter can choose on a ballot: a person, a list, an answer, or the pool of all others."""

from collections.abc import Iterable
from dataclasses import dataclass

from forecast.config import POOLED_LABELS, ElectionConfig
from forecast.runtime import normalize_label

POOLED_KIND = "pooled"
INDEPENDENT_LABELS = (
    *("independent", "independents", "ind", "unaffiliated", "no_affiliation", "no_party"),
    *("nonpartisan", "non-partisan", "none"),
)
"""Labels that unrelated candidates share, so that their sum is not one contender."""


@dataclass(frozen=True)
class Candidate:
    """One column of a ballot's arrays. A party's nominees in all areas share one column."""

    code: str
    party_indices: tuple[int, ...]
    """The parties that its seats count for, in the order in which it fills them, cyclically."""
    party: str | None = None
    """The code of the party that it is identical to; None for a list that only sits in groups."""
    poll_labels: tuple[str, ...] = ()
    """The normalised column names or labels that poll files use for it."""
    kind: str = "list"
    """`list`, `independent`, `minority` or `POOLED_KIND`."""
    alliance: str = ""
    """Lists with the same non-empty value pool their votes before seats are allocated."""
    member_count: float = 1
    """The number of parties on a joint list."""

    @property
    def is_pooled(self) -> bool:
        return self.kind == POOLED_KIND

    @property
    def is_independent(self) -> bool:
        """Whether its kind, code or name says that its nominees belong to no party."""
        return any(label in INDEPENDENT_LABELS for label in (self.kind, *self.poll_labels))


def build_candidates(config: ElectionConfig) -> tuple[Candidate, ...]:
    """One candidate for each entry of `[parties]`, in order."""
    pooled_labels = set(POOLED_LABELS) - set(map(normalize_label, config.party_indices_by_label))
    return tuple(
        Candidate(
            code,
            party_indices=(index,),
            party=code,
            poll_labels=tuple(
                sorted(
                    {normalize_label(code), normalize_label(party.name)}
                    | (pooled_labels if party.pooled else set())
                )
            ),
            kind=POOLED_KIND if party.pooled else party.kind,
            alliance=party.alliance,
            member_count=party.members,
        )
        for index, (code, party) in enumerate(config.parties.items())
    )


def build_plain_candidates(
    codes: Iterable[str], pooled_index: int | None = None
) -> tuple[Candidate, ...]:
    """One candidate for each party code, with no poll labels or special status under a law."""
    return tuple(
        Candidate(code, (index,), code, kind=POOLED_KIND if index == pooled_index else "list")
        for index, code in enumerate(codes)
    )
