"""The Open Graph images of a forecast and of the result."""

import io
import textwrap
from typing import cast

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from forecast.config import ElectionConfig
from forecast.rendering.charts.svg_figures import INK, MUTED, create_figure, truncate_label
from forecast.rendering.view_models import PartyView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.party_ranking import exclude_sisters
from forecast.rendering.views.result_view import ResultView
from forecast.rendering.wording.formatting import format_long_date

BAR_LEFT, BAR_HEIGHT, MAX_BAR_WIDTH = 0.28, 0.075, 0.42
"""As fractions of the image's size."""
MAX_BARS = 4


def render_share_image(view: ForecastView) -> bytes:
    """Draw the headline and the largest parties' intervals as a PNG of 1200 by 630 pixels."""
    wording = view.wording
    seats = [row for row in view.ranking.seats if row.modelled and row.high]
    rows = exclude_sisters(seats or view.shares)[:MAX_BARS]
    with create_figure(315, 600) as figure:
        scale = MAX_BAR_WIDTH / max(row.high for row in rows)
        for index, row in enumerate(rows):
            y = _draw_bar(figure, index, row.party, scale * row.central, scale * row.high)
            ends = [BAR_LEFT + scale * row.low, BAR_LEFT + scale * row.high]
            figure.add_artist(Line2D(ends, [y, y], marker="|", color=INK, linewidth=1))
            if sisters := [each for each in seats if each.party in row.party.members]:
                caption = ", ".join(f"{each.party.name} {each.central}" for each in sisters)
                caption_y = y - BAR_HEIGHT / 2 - 0.006
                figure.text(BAR_LEFT, caption_y, truncate_label(caption, 70), va="top", fontsize=8)
            interval = f"  {wording.format_interval(row)}{wording.format_unit()}"
            figure.text(ends[1], y, interval, va="center", fontsize=12)
        if wording.is_nowcast:
            nowcast = f"If the {wording.nouns.election} were held now"
            figure.text(0.05, 0.11, nowcast, fontweight="bold")
        elif wording.polling_day:
            distance = ", over a year away" if wording.exceeds_fitted_horizon else ""
            figure.text(
                0.05, 0.11, f"For polling day, {format_long_date(wording.polling_day)}{distance}"
            )
        quick = " Quick approximation." if view.run.quick else ""
        footer = f"95% ranges. {view.as_of} {format_long_date(view.day)}.{quick}"
        return _encode_image(figure, view.config, view.headline, footer)


def render_result_image(result: ResultView) -> bytes:
    """Draw the result's headline and the largest parties' totals, in the same format."""
    wording = result.view.wording
    values = exclude_sisters(result.ranked_seats or result.ranked_shares)[:MAX_BARS]
    with create_figure(315, 600) as figure:
        for index, value in enumerate(values):
            width = MAX_BAR_WIDTH * value.real / values[0].real
            y = _draw_bar(figure, index, cast(PartyView, value.party), width, width)
            total = f"{wording.format_total(value.real)}{wording.format_unit(value.real)}"
            figure.text(BAR_LEFT + width, y, f"  {total}", va="center", fontsize=12)
        footer = "A rehearsal, not a real result." if result.source == "rehearsal" else ""
        return _encode_image(figure, result.view.config, result.headline, footer)


def _draw_bar(figure: Figure, index: int, party: PartyView, width: float, extent: float) -> float:
    """Draw a named bar of `width`, continued in a lighter colour to `extent`. Return its y."""
    y = 0.5775 - 0.125 * index
    for length, alpha in ((extent, 0.3), (width, 1)):
        corner = BAR_LEFT, y - BAR_HEIGHT / 2
        figure.add_artist(Rectangle(corner, length, BAR_HEIGHT, facecolor=(party.colour, alpha)))
    figure.text(
        BAR_LEFT, y, f"{truncate_label(party.name)}  ", ha="right", va="center", fontsize=13
    )
    return y


def _encode_image(figure: Figure, config: ElectionConfig, headline: str, footer: str) -> bytes:
    """Add the election's name, `headline`, the publisher and `footer`, and return the PNG."""
    kicker = f"{'Fictional: ' if config.fictional else ''}{config.name}"
    figure.text(0.05, 0.9, truncate_label(kicker, 70), color=MUTED, fontsize=13)
    title = textwrap.fill(headline, 40, max_lines=2, placeholder="…")
    figure.text(0.05, 0.85, title, fontsize=22, fontweight="bold", family="serif", va="top")
    credit = f"{config.site.publisher}. " if config.site.publisher else ""
    figure.text(0.05, 0.055, credit + footer, color=MUTED)
    figure.savefig(
        buffer := io.BytesIO(),
        format="png",
        dpi=144,
        facecolor="#fbfaf7",
        metadata={"Software": None},
    )
    return buffer.getvalue()
