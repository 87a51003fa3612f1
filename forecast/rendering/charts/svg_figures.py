"""Matplotlib figures as inline SVG that inherits the page's font and colour scheme."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from scipy import optimize

# Placeholder colours, which render_inline_svg replaces by CSS variables.
INK, MUTED, RULE = "#1a1a1b", "#5c5f66", "#d9d7d0"
CSS_VARIABLES = {INK: "ink", MUTED: "muted", RULE: "rule"}
WIDTH = 360

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "forecast",
    "text.parse_math": False,
    "font.size": 11,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
    "xtick.major.width": 0.6,
}


@contextmanager
def create_figure(height: float, width: float = WIDTH) -> Iterator[Figure]:
    """Yield a figure in the site's style. `height` and `width` are in CSS pixels on a phone."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        yield Figure(figsize=(width / 72, height / 72), dpi=72)


def render_inline_svg(figure: Figure, description: str) -> Markup:
    """Return a minified <svg> element whose accessible name is `description`."""
    figure.savefig(buffer := io.StringIO(), format="svg", transparent=True)
    text = buffer.getvalue()
    view_box = re.findall('viewBox="([^"]*)"', text)[0]
    body = re.sub(r"<style.*?</style>", "", text.partition("</metadata>")[2], count=1, flags=re.S)
    body = re.sub(r'<g id="[^"]*"', "<g", re.sub(r">\s+<", "><", body))
    body = re.sub(
        r"<(?:path|use)[^>]*>", lambda tag: re.sub(r"(\.\d\d)\d+|\s*(\s)", r"\1\2", tag[0]), body
    )
    for colour, name in CSS_VARIABLES.items():
        body = body.replace(f": {colour}", f": var(--{name})")
    opening = Markup('<svg class="chart" viewBox="{}" role="img" aria-label="{}">')
    return opening.format(view_box, description) + Markup(body)


def truncate_label(name: str, length: int = 17) -> str:
    """Shorten `name` to at most `length` characters, ending with an ellipsis."""
    return name if len(name) <= length else name[: length - 1].rstrip() + "…"


def separate_labels(positions: list[float], gap: float) -> list[float]:
    """Return the least-squares adjustment of `positions` that keeps them `gap` apart."""
    order = np.argsort(positions, kind="stable")
    steps = gap * np.arange(len(positions))
    moved = optimize.isotonic_regression(np.array(positions)[order] - steps).x + steps
    return moved[np.argsort(order)].round(2).tolist()
