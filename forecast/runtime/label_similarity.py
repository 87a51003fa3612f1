"""Decide whether two labels may denote the same thing: a misspelling, abbreviation or acronym."""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache

from forecast.runtime.labels import normalize_label

UNIT_SUFFIX = re.compile(r"_?(\(?%\)?|_pct|_percent|_share|_votes?)$")
MIN_SIMILARITY = 0.75


@lru_cache(maxsize=2**14)
def strip_label(label: str) -> str:
    """Normalise `label`, and remove its punctuation and any unit suffix such as `%` or `votes`."""
    return re.sub(r"[^\w+]|_", "", UNIT_SUFFIX.sub("", normalize_label(label))) or label


def compute_similarity(label: str, other_label: str) -> float:
    """Return a score from 0 to 1. A prefix or an acronym scores at least `MIN_SIMILARITY`."""
    shorter, longer = sorted((label, other_label), key=lambda text: len(strip_label(text)))
    acronym = "".join(word[0] for word in re.findall(r"[^\W_]+", normalize_label(longer)))
    shorter, longer = strip_label(shorter), strip_label(longer)
    ratio = SequenceMatcher(None, shorter, longer).ratio()
    is_abbreviation = shorter == acronym or longer.startswith(shorter)
    return max(ratio, MIN_SIMILARITY + ratio / 5 if is_abbreviation else 0)


def find_similar_labels(label: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that `label` resembles or contains as whole words, most similar first."""
    scores = {name: compute_similarity(label, name) for name in names}
    similar = [n for n in scores if scores[n] >= MIN_SIMILARITY or _contains_words(label, n)]
    return sorted(similar, key=scores.__getitem__, reverse=True)


def find_near_misses(
    label: str,
    names: Collection[str],
    min_ratio: float = MIN_SIMILARITY,
    min_prefix_length: int = 0,
    match_words: bool = False,
) -> list[str]:
    """Return the `names` that `label` may misspell, closest spelling first. All are normalised.

    Readers stop a run on these, so unlike in `find_similar_labels`, acronyms do not count. A name
    matches by its `difflib` ratio, if one is a prefix of the other, or with `match_words`, if one
    contains the other as whole words.
    """
    matches = get_close_matches(label, names, max(len(names), 1), min_ratio)
    for name in names:
        shorter, longer = sorted((label, name), key=len)
        is_prefix = len(shorter) >= min_prefix_length and longer.startswith(shorter)
        if name not in matches and (
            is_prefix or (match_words and _contains_words(longer, shorter))
        ):
            matches.append(name)
    return matches


def _contains_words(label: str, words: str) -> bool:
    return f"_{normalize_label(words)}_" in f"_{normalize_label(label)}_"
