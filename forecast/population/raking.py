"""Raking (iterative proportional fitting) of every area at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecast.domain import Frame
from forecast.errors import InputError

MARGIN_TOLERANCE = 1e-3
"""The largest accepted relative difference between a fitted total and its target."""
CONVERGENCE_TOLERANCE = 2e-5
"""Raking stops when no factor in a sweep differs from 1 by this much."""
MAX_SWEEPS = 1_000
MAX_REPORTED_PROBLEMS = 8


@dataclass(frozen=True)
class RakingMargin:
    """Targets for classes of cells in each unit of one geography."""

    name: str
    units: pd.Categorical
    """The unit that contains each area."""
    levels: pd.DataFrame
    """One row per combination of level codes, with its index into `labels` in the column `class`."""
    labels: list[str]
    target: np.ndarray
    """Shape (units, classes). A unit whose targets are all NaN is unconstrained."""
    is_shares: bool
    """Whether `target` is rescaled to the frame's current total of these classes in each unit."""

    def index_cells(self, frame: Frame) -> np.ndarray:
        """Return each cell's index into the flattened `target`, or `target.size` if it has none."""
        variables = [name for name in self.levels.columns if name != "class"]
        classes = np.full([len(frame.get_levels(name)) for name in variables] or [1], -1)
        classes[tuple(self.levels[name].to_numpy() for name in variables)] = self.levels["class"]
        by_profile = classes[tuple(frame.get_codes(name) for name in variables)]
        cell_class = np.broadcast_to(by_profile, len(frame.profiles))[frame.profile]
        unit = self.units.codes.astype(np.intp)[frame.area]
        return np.where(cell_class < 0, self.target.size, unit * len(self.labels) + cell_class)

    def compute_totals(
        self, groups: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the fitted and the target totals, both of shape (units, classes)."""
        fitted = np.bincount(groups, weight, self.target.size + 1)[:-1].reshape(self.target.shape)
        target = self.target
        if self.is_shares:
            target = target * (fitted.sum(axis=1) / target.sum(axis=1).clip(1e-300))[:, None]
        return fitted, np.where(np.isnan(target), fitted, target)


def rake_frame(frame: Frame, margins: Sequence[RakingMargin]) -> Frame:
    """Rescale cell weights until they meet every margin or stop improving, and drop empty cells."""
    groups, weight = [margin.index_cells(frame) for margin in margins], frame.weight.copy()
    history = []
    for _ in range(MAX_SWEEPS):
        max_adjustment = 0.0
        for margin, group in zip(margins, groups, strict=True):
            fitted, target = margin.compute_totals(group, weight)
            factor = np.divide(target, fitted, out=np.ones(fitted.shape), where=fitted > 0)
            weight *= np.append(factor, 1.0)[group]
            max_adjustment = max(max_adjustment, np.abs(factor - 1).max())
        history.append(max_adjustment)
        has_stalled = len(history) > 30 and max_adjustment > 0.99 * history[-20]
        if max_adjustment < CONVERGENCE_TOLERANCE or has_stalled:
            break
    is_positive = weight > 0
    return replace(
        frame,
        area=frame.area[is_positive],
        profile=frame.profile[is_positive],
        weight=weight[is_positive],
    )


def tabulate_margin_fit(frame: Frame, margins: Sequence[RakingMargin]) -> pd.DataFrame:
    """Return one row per target, with its fitted total and their relative difference, `gap`."""
    tables = [pd.DataFrame(columns=["margin", "place", "level", "target", "fitted", "gap"])]
    for margin in margins:
        fitted, target = margin.compute_totals(margin.index_cells(frame), frame.weight)
        index = pd.MultiIndex.from_product(
            [[margin.name], margin.units.categories, margin.labels],
            names=["margin", "place", "level"],
        )
        gap = np.abs(fitted - target) / np.where(target > 0, target, 1)
        tables.append(
            pd.DataFrame(
                {"target": target.ravel(), "fitted": fitted.ravel(), "gap": gap.ravel()}, index
            ).reset_index()
        )
    return pd.concat(tables[1:] or tables, ignore_index=True)


def check_margin_fit(fit: pd.DataFrame) -> None:
    """Raise `InputError` if a `gap` in `fit` exceeds `MARGIN_TOLERANCE`."""
    missed = fit[fit["gap"] > MARGIN_TOLERANCE].sort_values("gap", ascending=False, kind="stable")
    raise_on_problems(
        "Some positive targets have no cell in the frame.",
        [
            f"{row.place}: {row.margin} requires {row.target:,.0f} of {row.level!r}."
            for row in missed[missed["fitted"] == 0].itertuples()
        ],
        "Start from a wider geography, merge levels, or look for a zero in another margin.",
    )
    raise_on_problems(
        "Raking did not converge, so these margins cannot all hold at once.",
        [
            f"{row.place}: {row.margin} requires {row.target:,.0f} of {row.level!r} and has {row.fitted:,.0f}."
            for row in missed.itertuples()
        ],
        "Look for margins that contradict each other there.",
    )


def raise_on_problems(heading: str, problems: list[str], advice: str) -> None:
    """Raise an `InputError` that lists the first `MAX_REPORTED_PROBLEMS`, if there are any."""
    if problems:
        lines = [heading, *problems[:MAX_REPORTED_PROBLEMS]]
        if len(problems) > MAX_REPORTED_PROBLEMS:
            lines.append(f"And {len(problems) - MAX_REPORTED_PROBLEMS:,} more.")
        raise InputError("\n".join([*lines, advice]))
