"""The vote model: its default terms, and one fit per value of `model.separate`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter
from scipy import sparse

from forecast.config import ElectionConfig
from forecast.domain import PAST_VOTE, SIZE_COLUMNS, Ballot, FitReport, Frame, Survey
from forecast.errors import FitError, InputError
from forecast.inference.deadline import FitDeadline
from forecast.models.survey.spatial import build_spatial_basis
from forecast.population.mrp.fitting import MrpFit, fit_mrp, restore_mrp_fit
from forecast.population.mrp.variables import SPATIAL, ModelVariables
from forecast.runtime import normalize_label

REPORTS_ADAPTER = TypeAdapter(dict[str, FitReport])


@dataclass(frozen=True)
class SurveyFit:
    """The posterior from the survey alone, before other evidence and non-sampling error."""

    fits: dict[str, MrpFit]
    """Keyed by the values of the column `model.separate`, or else by "all"."""
    area_votes: np.ndarray
    """Shape (draws, areas, parties), in voters."""
    timings: dict[str, float]
    """Seconds spent in each stage of the fit."""

    @property
    def reports(self) -> dict[str, FitReport]:
        return {name: fit.report for name, fit in self.fits.items()}

    @property
    def quick(self) -> bool:
        return any(report.quick for report in self.reports.values())

    def compute_profile_votes(self, draw_count: int) -> Iterator[np.ndarray]:
        """Yield votes of shape (profiles, parties) for each of the first `draw_count` draws."""
        parts = [
            fit.poststratifier.compute_profile_votes(fit.coefficients[:draw_count])
            for fit in self.fits.values()
        ]
        return (np.sum(votes, axis=0) for votes in zip(*parts, strict=True))

    def uses_variable(self, variable: str) -> bool:
        return any(fit.design.uses_variable(variable) for fit in self.fits.values())

    def serialize_draws(self) -> bytes:
        """Return a NumPy archive of the reports, as JSON, followed by each fit's coefficients.

        It can be passed to `fit_vote_model` as `saved_draws` to restore this fit.
        """
        reports = np.frombuffer(REPORTS_ADAPTER.dump_json(self.reports), np.uint8)
        file = BytesIO()
        np.savez(
            file, reports, *(fit.coefficients for fit in self.fits.values()), allow_pickle=False
        )
        return file.getvalue()


def list_area_predictors(ballot: Ballot) -> list[str]:
    """Return `region`, each complete numeric column, and the party-specific predictors."""
    numeric = ballot.areas.table.select_dtypes("number").dropna(axis="columns").columns
    return [
        *(["region"] if "region" in ballot.areas.table else []),
        *(name for name in numeric if name not in SIZE_COLUMNS),
        *ballot.candidate_predictors,
    ]


def describe_unused_predictors(ballot: Ballot) -> list[str]:
    """Return a note for each numeric column of the areas table that has a missing value."""
    is_missing = ballot.areas.table.select_dtypes("number").isna()
    return [
        f"The predictor {name} is not used: {is_missing[name].idxmax()} lacks it."
        for name in is_missing
        if is_missing[name].any()
    ]


def list_vote_terms(config: ElectionConfig, survey: Survey, ballot: Ballot) -> list[str]:
    """Return `model.terms` or the default terms, followed by `model.extra_terms`."""
    terms = config.model.terms
    if terms is None:
        terms = [*survey.variables, "area", *list_area_predictors(ballot), "day"]
        own_share = ["own_share"] if "own_share" in ballot.candidate_predictors else []
        terms += [f"{name}:{name}" for name in own_share]
        if PAST_VOTE in survey.variables:
            terms += [f"{slope}:{PAST_VOTE}" for slope in ["trend", *own_share]]
    return [*terms, *config.model.extra_terms]


def fit_vote_model(
    config: ElectionConfig,
    survey: Survey,
    voters: Frame,
    ballot: Ballot,
    neighbours: sparse.csr_array | None = None,
    quick: bool = False,
    terms: Sequence[str] | None = None,
    saved_draws: bytes | None = None,
) -> SurveyFit:
    """Fit `terms` to `survey` in each part of `partition_areas`, and post-stratify to `voters`.

    `saved_draws` replaces the fit, regardless of `quick`, and must come from the same inputs.
    """
    terms = list_vote_terms(config, survey, ballot) if terms is None else terms
    has_spatial_term = any(SPATIAL in map(normalize_label, term.split(":")) for term in terms)
    partition, deadline = partition_areas(config, ballot), FitDeadline(config.deadlines.fit)
    saved_fits = None if saved_draws is None else _deserialize_draws(saved_draws)
    if saved_fits is not None and saved_fits.keys() != partition.keys():
        raise FitError("The saved draws were fitted with a different model.separate.")
    fits, timings = {}, dict[str, float]()
    for seed, (name, area_indices) in enumerate(partition.items(), config.seed):
        sample = survey.select_areas(area_indices)
        frame = voters.select_areas(area_indices) if len(partition) > 1 else voters
        if len(partition) > 1 and sample.count.sum() < config.window.minimum:
            raise InputError(
                f"model.separate: {name} has {sample.count.sum():,.0f} usable answers, "
                f"but window.minimum is {config.window.minimum:,}."
            )
        basis = None
        if has_spatial_term and neighbours is not None:
            basis = build_spatial_basis(
                neighbours[area_indices][:, area_indices], config.model.spatial_rank
            )
        variables = ModelVariables(sample, frame, ballot.select_areas(area_indices), basis)
        if saved_fits is None:
            fits[name] = fit_mrp(terms, variables, config.sampler, seed, quick, timings, deadline)
        else:
            fits[name] = restore_mrp_fit(terms, variables, *saved_fits[name], timings)
    draw_count = min(len(fit.area_votes) for fit in fits.values())
    votes = np.zeros((draw_count, *ballot.standing.shape))
    for name, area_indices in partition.items():
        votes[:, area_indices] = fits[name].area_votes[:draw_count]
    return SurveyFit(fits, votes, timings)


def partition_areas(config: ElectionConfig, ballot: Ballot) -> dict[str, np.ndarray]:
    """Map each value of the column `model.separate` to its area indices; by default, "all"."""
    if config.model.separate is None:
        return {"all": np.arange(len(ballot))}
    column = ballot.areas.table.get(normalize_label(config.model.separate))
    if column is None or column.isna().any():
        raise InputError(f"model.separate: not every area has a {config.model.separate!r}.")
    return {str(name): np.flatnonzero(column == name) for name in sorted(column.unique())}


def _deserialize_draws(content: bytes) -> dict[str, tuple[np.ndarray, FitReport]]:
    """Invert `SurveyFit.serialize_draws`. Raises `FitError` if `content` is corrupt."""
    try:
        with np.load(BytesIO(content), allow_pickle=False) as archive:
            text, *draws = archive.values()
        reports = REPORTS_ADAPTER.validate_json(text.tobytes())
        return {
            name: (coefficients, reports[name])
            for name, coefficients in zip(reports, draws, strict=True)
        }
    except (BadZipFile, EOFError, ValueError) as error:
        raise FitError("The saved draws are corrupt.") from error
