"""The summary that other sites embed in an iframe, and the height that the iframe needs."""

import textwrap
from dataclasses import dataclass
from typing import Any

from forecast.rendering.views.forecast_view import ForecastView

MAX_ROWS, MAX_CHANCES = 12, 3


@dataclass(frozen=True)
class TextMetrics:
    """A text style of embed.css, measured in a wide font in an iframe 288 pixels wide."""

    line_length: int
    """In characters. The other two are in pixels."""
    line_height: int
    padding: int

    def measure_height(self, *texts: str) -> int:
        line_count = sum(len(textwrap.wrap(text, self.line_length)) for text in texts)
        return self.padding * len(texts) + self.line_height * line_count


HEADLINE, CHANCE = TextMetrics(21, 24, 10), TextMetrics(20, 17, 14)
PARTY_NAME, SMALL_PRINT = TextMetrics(16, 17, 7), TextMetrics(38, 16, 4)
SISTER_INDENT = "  "
NOTICE_HEIGHT = 78
FIXED_HEIGHT = 82
"""The margins, the table's header and the date line."""


def build_embed_context(view: ForecastView) -> dict[str, Any]:
    """Build the template variable `embed`.

    Its `height`, in pixels, always allows for one notice, as any forecast may become stale.
    """
    site, wording = view.config.site, view.wording
    seats = [row for index, row in enumerate(view.ranking.seats) if row.high or index < 2]
    all_rows = seats or view.shares
    rows, chances = all_rows[:MAX_ROWS], view.headline_outcomes[:MAX_CHANCES]
    optional_notes = [
        wording.target_note if wording.projects_to_polling_day else None,
        wording.messages["short_range_note"],
        wording.messages["majority_note"],
        f"{len(all_rows) - MAX_ROWS} more not shown." if len(all_rows) > MAX_ROWS else None,
        site.credit,
    ]
    notes = [note for note in optional_notes if note]
    link = f"Full {wording.nouns.product.lower()}" + (
        f" from {site.publisher}" if site.publisher else ""
    )
    height = (
        FIXED_HEIGHT
        + NOTICE_HEIGHT * (1 + view.run.quick + wording.is_nowcast + wording.exceeds_fitted_horizon)
        + HEADLINE.measure_height(view.headline)
        + CHANCE.measure_height(*(outcome.label for outcome in chances))
        + PARTY_NAME.measure_height(
            *(SISTER_INDENT * row.party.is_sister + row.party.name for row in rows)
        )
        + SMALL_PRINT.measure_height(view.config.name, " ".join(notes), link)
    )
    return {"rows": rows, "chances": chances, "notes": notes, "link": link, "height": height}
