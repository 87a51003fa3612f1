"""The hemicycle of seats and the quantile dot plot of outcomes. Lengths are in SVG units."""

from typing import Any

import numpy as np

from forecast.domain import NO_WINNER
from forecast.rendering.rounding import round_to_percent
from forecast.rendering.view_models import OutcomeView, PartyView, SeatRow

WIDTH, RADIUS, MAX_HEIGHT, BIN_COUNT = 360, 170, 190, 28


def build_hemicycle(rows: list[SeatRow], majority: int) -> dict[str, Any]:
    """Seat the parties of `rows` from left to right, around an origin at the centre of the arcs.

    `benches` pairs each party with a path of points, and `dot` is their diameter.
    `majority_angle` is in degrees, clockwise from vertical.
    """
    edges = np.cumsum([0, *(row["seats"] for row in rows)])
    radii, angles, spacing = _compute_seat_positions(edges[-1])
    xs, ys = RADIUS * radii * np.cos(angles), -RADIUS * radii * np.sin(angles)
    points = [f"M{x:.1f} {y:.1f}h0" for x, y in zip(xs, ys, strict=True)]
    angle = angles[np.clip([majority - 2, majority - 1], 0, len(angles) - 1)].mean()
    return {
        "benches": [
            (row["party"], "".join(points[start:end]))
            for row, start, end in zip(rows, edges, edges[1:], strict=False)
        ],
        "dot": 0.84 * spacing * RADIUS,
        "majority_angle": 90 - np.degrees(angle),
        "seats": len(points),
    }


def build_dot_plot(
    totals: np.ndarray, winners: np.ndarray, outcomes: list[OutcomeView], winning_line: float | None
) -> dict[str, Any]:
    """Plot 100 quantiles of `totals`, coloured by `winners`, both of shape (simulations,).

    Each outcome has as many dots as its displayed percentage. Integer totals get bins of integer
    width, and `winning_line` is the edge of a bin. `ticks` and `line` are x coordinates.
    """
    values, dot_winners = _compute_outcome_quantiles(totals, winners, outcomes)
    is_integer = np.issubdtype(totals.dtype, np.integer)
    plotted = np.append(values, [] if winning_line is None else [winning_line])
    step = np.ptp(plotted) / (BIN_COUNT - 1)
    step = max(1, np.ceil(step)) if is_integer else max(step, 0.01)
    origin = -0.5 * is_integer if winning_line is None else winning_line
    bins = np.floor((values - origin) / step)
    levels = np.arange(len(values)) - np.searchsorted(bins, bins)
    centre, half_range = (plotted.min() + plotted.max()) / 2, step * BIN_COUNT / 2

    def compute_x(value: Any) -> Any:
        return WIDTH / 2 + (value - centre) / step * WIDTH / (BIN_COUNT + 3)

    size = min(WIDTH / (BIN_COUNT + 3), MAX_HEIGHT / (levels.max() + 1))
    xs, ys = compute_x(origin + (bins + 0.5) * step), -(levels + 0.6) * size
    ticks = _choose_ticks(max(0, centre - half_range), centre + half_range, is_integer)
    return {
        "dots": [
            {"x": x, "y": y, "winner": w} for x, y, w in zip(xs, ys, dot_winners, strict=True)
        ],
        "size": size,
        "height": size * (levels.max() + 1),
        "ticks": {tick: compute_x(tick) for tick in ticks},
        "line": None if winning_line is None else compute_x(winning_line),
    }


def _compute_seat_positions(seat_count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each seat's radius and angle from left to right, and their spacing, in a unit circle."""
    row_count = max(1, round(np.sqrt(seat_count / 3.7) + 0.3))
    radii = np.linspace(1, 0.42, row_count)
    counts = np.diff(np.round(np.cumsum([0, *radii]) * seat_count / radii.sum())).astype(int)
    angles = np.concatenate([np.linspace(np.pi, 0, count) for count in counts])
    order = np.argsort(-angles, kind="stable")
    spacing = min(0.58 / max(1, row_count - 1), np.pi / max(1, counts[0] - 1), 0.14)
    return np.repeat(radii, counts)[order], angles[order], spacing


def _compute_outcome_quantiles(
    totals: np.ndarray, winners: np.ndarray, outcomes: list[OutcomeView]
) -> tuple[np.ndarray, list[PartyView | None]]:
    """Return evenly spaced quantiles of `totals` within each outcome, ascending, and their winners."""
    dots = []
    for outcome in outcomes:
        if count := round_to_percent(outcome.chance):
            matching = totals[winners == (outcome.party.number if outcome.party else NO_WINNER)]
            quantiles = np.quantile(
                matching, (np.arange(count) + 0.5) / count, method="inverted_cdf"
            )
            dots += [(value, outcome.party) for value in quantiles]
    dots.sort(key=lambda dot: dot[0])
    return np.array([value for value, _ in dots], float), [party for _, party in dots]


def _choose_ticks(low: float, high: float, is_integer: bool) -> list[float]:
    """Choose at most seven round numbers between `low` and `high`."""
    steps = np.outer(10.0 ** np.arange(0 if is_integer else -2, 6), [1, 2, 5]).ravel()
    step = steps[steps * 7 > high - low][0]
    return (step * np.arange(np.ceil(low / step), high / step)).round(2).tolist()
