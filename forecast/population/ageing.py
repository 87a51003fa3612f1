"""Project a frame forward in time: ageing, mortality and new voters."""

import numpy as np
import pandas as pd

from forecast.config import AgeStep, TableSource
from forecast.domain import Frame
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.runtime import group_rows, normalize_label, parse_band_limits


def age_frame(frame: Frame, step: AgeStep, nonvoter_labels: list[str]) -> Frame:
    """Advance `frame` by `step.years`.

    Ages are assumed uniform within each band, and other variables constant. New voters get the
    level in `nonvoter_labels` for each past vote or turnout.
    """
    name = normalize_label(step.variable)
    limits = (
        [parse_band_limits(level) for level in frame.get_levels(name)]
        if name in frame.variables
        else [None]
    )
    if None in limits or len(limits) < 2:
        raise InputError(
            f"the frame needs a variable {step.variable!r} in bands such as '18-24' and '75+'."
        )
    low, high = np.array(limits).T
    start = low[:, None] + step.years
    end = np.where(np.isinf(high), low + 1, high)[:, None] + step.years
    next_low = np.append(low[1:], np.inf)
    transitions = (np.minimum(end, next_low) - np.maximum(start, low)).clip(0) / (end - start)

    band, profiles = frame.get_codes(name), frame.profiles
    survival = (
        _read_survival_rates(step.survival, frame) ** step.years
        if step.survival
        else np.ones(len(band))
    )
    parts = [
        (profiles, new_band, survival * transitions[band, new_band]) for new_band in range(len(low))
    ]
    # Each new cohort resembles one year of the youngest band, but has no past vote.
    new_voters = profiles.copy()
    for column in (column for column in frame.variables if column.endswith(("_vote", "_turnout"))):
        nonvoter_keys = {*map(normalize_label, nonvoter_labels), "0", "no", "did_not_vote"}
        if levels := [
            level for level in frame.get_levels(column) if normalize_label(level) in nonvoter_keys
        ]:
            new_voters.loc[:, column] = levels[0]
    cohorts_by_band = (np.minimum(next_low, low[0] + step.years) - low).clip(0)
    cohort_size = step.new_voters * (band == 0) / (high[0] - low[0])
    parts += [
        (new_voters, new_band, cohort_size * count)
        for new_band, count in enumerate(cohorts_by_band)
    ]

    band_type = profiles[name].dtype
    stacked = pd.concat(
        table.assign(**{name: pd.Categorical.from_codes([new_band] * len(band), dtype=band_type)})
        for table, new_band, _ in parts
    )
    profile_index, representative = group_rows(
        [stacked[column].cat.codes.to_numpy() for column in stacked], len(stacked)
    )
    cells = []
    for renumbered, (_, _, factor) in zip(
        profile_index.reshape(len(parts), -1), parts, strict=True
    ):
        rows = factor[frame.profile] > 0
        profile = frame.profile[rows]
        cells.append((frame.area[rows], renumbered[profile], frame.weight[rows] * factor[profile]))
    area, profile, weight = map(np.concatenate, zip(*cells, strict=True))
    return Frame.from_cells(
        stacked.iloc[representative].reset_index(drop=True), area, profile, weight
    )


def _read_survival_rates(source: TableSource, frame: Frame) -> np.ndarray:
    """Return each profile's probability of surviving one year, shape (profiles,)."""
    table = Table(source, ["survival"])
    names = [name for name in frame.variables if name in table]
    rates = table.read_numbers("survival", minimum=0)
    table.reject_rows(
        rates > 1, "survival", "give the probability of surviving one year, from 0 to 1."
    )
    codes = [
        table.read_codes(name, frame.get_levels(name), "a level in the frame") for name in names
    ]
    rate_table = pd.DataFrame({"all": 0, **dict(zip(names, codes, strict=True)), "rate": rates})
    profile_codes = pd.DataFrame(
        {"all": 0, **{name: frame.get_codes(name) for name in names}}, frame.profiles.index
    )
    rate = profile_codes.merge(
        rate_table.groupby(["all", *names], as_index=False).mean(), how="left"
    )["rate"]
    if rate.isna().any():
        group = ", ".join(frame.profiles.loc[rate.isna().idxmax(), names])
        raise InputError(f"{source.path}: there is no survival rate for {group}.")
    return rate.to_numpy()
