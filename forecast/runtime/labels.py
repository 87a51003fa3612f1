"""Normalise labels, and interpret those that denote a missing value or a numeric band."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

MISSING_LABELS = frozenset(
    {
        *("", "-", "–", "—", ".", "nan", "null", "tbc", "tba"),
        *("na", "n/a", "#n/a", "n.a", "n.a.", "n.a%", "not available", "not_available"),
    }
)
BAND = re.compile(
    r"(<_?|under_?)(?P<under>\d+)|(?P<first>\d+)((-|_to_)(?P<last>\d+)|_?\+|_(and|or)_(over|older)|_?plus)"
)


@lru_cache(maxsize=2**14)
def normalize_label(label: str) -> str:
    """Remove differences of case, spacing and typography: `Don’t Know` becomes `dont_know`."""
    text = unicodedata.normalize("NFKC", label).casefold().strip().removesuffix(".")
    text = re.sub(r"\s*[-–—]\s*", "-", re.sub("['’]", "", text))
    return re.sub(r"[\s_]+", "_", text)


@lru_cache(maxsize=2**14)
def fold_label(label: str) -> str:
    """Also remove accents, punctuation and spaces: `Trois--Rivières` becomes `troisrivieres`."""
    text = unicodedata.normalize("NFKD", normalize_label(label))
    return re.sub(r"[\W_\u02bb\u02bc]", "", text) or text


def parse_band_limits(label: str) -> tuple[float, float] | None:
    """Return the half-open interval of a band such as `18-24`, `75+` or `under 18`, or None."""
    band = BAND.fullmatch(normalize_label(label))
    if band is None:
        return None
    if band["under"]:
        return 0, float(band["under"])
    return float(band["first"]), float(band["last"] or "inf") + 1


def build_band_matcher(labels: Sequence[str]) -> Callable[[str], str | None] | None:
    """Return a function from a number's text to its band, or None unless all `labels` are bands."""
    intervals = {label: limits for label in labels if (limits := parse_band_limits(label))}
    if not intervals or len(intervals) < len(labels):
        return None

    def find_band(text: str) -> str | None:
        if not re.fullmatch(r"[0-9]{1,3}([.,][0-9]+)?", text):
            return None
        value = float(text.replace(",", "."))
        return next((band for band, (low, high) in intervals.items() if low <= value < high), None)

    return find_band
