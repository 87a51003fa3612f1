"""Match the party labels of different tables."""

from collections.abc import Iterable, Mapping

from forecast.config import POOLED_LABELS
from forecast.runtime import MIN_SIMILARITY, compute_similarity, find_similar_labels, strip_label


def is_pooled_label(label: str) -> bool:
    """Return whether `label` means all remaining candidates, as in "Others"."""
    return strip_label(label) in map(strip_label, POOLED_LABELS)


def find_replaced_party(
    label: str, areas: set[str], party_areas: Mapping[str, set[str]]
) -> str | None:
    """The party that `label` probably misspells: a similar one that is absent from most of `areas`."""
    similar = find_similar_labels(label, party_areas)
    return next((p for p in similar if 2 * len(areas - party_areas[p]) > len(areas)), None)


def pair_similar_labels(labels: Iterable[str], others: list[str]) -> dict[str, str]:
    """Greedily match `labels` one-to-one with similar `others`, the most similar pair first."""
    scored = [
        (compute_similarity(label, other), label, other) for label in labels for other in others
    ]
    pairs: dict[str, str] = {}
    for score, label, other in sorted(scored, reverse=True):
        if score >= MIN_SIMILARITY and label not in pairs and other not in pairs.values():
            pairs[label] = other
    return pairs
