"""Add a variable to a frame from a model that is fitted to a survey."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from forecast.config import ImputeStep
from forecast.domain import Ballot, Frame, Survey
from forecast.errors import FitError, InputError
from forecast.inference.newton import fit_laplace_approximation
from forecast.inference.regression import Likelihood
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.source_files import find_all_files
from forecast.ingest.readers.survey_table import (
    build_survey_geography,
    check_coverage,
    read_optional_numbers,
    read_survey_keys,
)
from forecast.population.mrp.design import Design, build_regression
from forecast.population.mrp.poststratification import Poststratifier
from forecast.population.mrp.variables import ModelVariables
from forecast.runtime import MISSING_LABELS, normalize_label

MAX_OUTCOMES = 30
MAX_CELLS = 200_000_000


def impute_variable(frame: Frame, step: ImputeStep, ballot: Ballot) -> Frame:
    """Split each cell by the levels of `step.variable`, with probabilities at the posterior mode."""
    name, path = normalize_label(step.variable), step.survey.path
    if name in frame.variables:
        raise InputError(f"the frame already has {name!r}.")
    tables = [
        Table(step.survey.replace_path(file), [name]) for file in find_all_files(path) or [path]
    ]
    spellings = {
        normalize_label(level): level
        for table in reversed(tables)
        for level in table.get_levels(name)
    }
    levels = [spellings[key] for key in sorted(spellings) if key not in MISSING_LABELS]
    if not 2 <= len(levels) <= MAX_OUTCOMES or len(levels) * len(frame.weight) > MAX_CELLS:
        raise InputError(
            f"{path}, column {name!r}: it has {len(levels):,} levels. A variable needs 2 to "
            f"{MAX_OUTCOMES}, and a frame may have up to {MAX_CELLS:,} cells."
        )
    level, units, unit_index = build_survey_geography(tables[0], ballot, levels)
    survey = Survey(
        pd.concat([read_survey_keys(table, frame, level, units) for table in tables])
        .fillna(-1)
        .astype(int),
        np.concatenate(
            [table.read_codes(name, levels, "a level", allow_blank=True) for table in tables]
        ),
        np.concatenate([read_optional_numbers(table, "count") for table in tables]),
        np.concatenate([read_optional_numbers(table, "weight") for table in tables]),
    )
    survey = survey.select_rows(np.flatnonzero((survey.outcome >= 0) & (survey.keys["area"] >= 0)))
    check_coverage(survey, frame, path)
    unit_frame = replace(frame, area=unit_index[frame.area])
    default_terms = [
        *survey.variables,
        "area",
        *(["region"] if "region" in units.areas.table else []),
    ]
    design = Design(
        default_terms if step.terms is None else step.terms,
        ModelVariables(survey, unit_frame, units),
    )
    with threadpool_limits(1):
        approximation = fit_laplace_approximation(Likelihood(build_regression(design, survey)))
    if not approximation.converged:
        raise FitError(f"The model of {name} did not converge. Give the step fewer terms.")
    probabilities = softmax(
        Poststratifier(design, unit_frame).compute_cell_log_odds(approximation.mode), axis=1
    )

    profiles = frame.profiles.merge(
        pd.DataFrame({name: pd.Categorical(levels, levels)}), how="cross"
    )
    profile = frame.profile[:, None] * len(levels) + np.arange(len(levels), dtype=np.int32)
    return Frame(
        profiles,
        frame.area.repeat(len(levels)),
        profile.ravel(),
        (frame.weight[:, None] * probabilities).ravel(),
    )
