"""Model terms as sparse design matrices, and the regression of a survey on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Literal

import numpy as np
from scipy import sparse

from forecast.domain import Ballot, Survey
from forecast.errors import InputError
from forecast.inference.regression import (
    FIXED_SCALE,
    AreaPredictorMatrix,
    CoefficientLayout,
    DesignTable,
    DesignTables,
    Regression,
)
from forecast.population.mrp.variables import ModelVariables, Variable
from forecast.runtime import group_rows, normalize_label

INTERCEPT_SD = 3.0
SLOPE_SD = 1.0
MAX_SHARED_COEFFICIENTS = 8_000
MAX_COEFFICIENTS = 500_000

type CodesByKey = Mapping[str, np.ndarray]
"""Integer codes of shape (rows,) for `area`, `day` and each person variable."""
type TableName = Literal["person", "time", "area", "context"]


@dataclass(frozen=True)
class Term:
    """A main effect or an interaction. The term with no `names` is the intercept."""

    names: tuple[str, ...]
    variables: tuple[Variable, ...]
    active_indices: np.ndarray
    """Flat indices into (columns, outcomes) of the pairs that affect some area and so are fitted."""

    @property
    def label(self) -> str:
        return ":".join(self.names) or "intercept"

    @property
    def keys(self) -> set[str]:
        return {variable.key for variable in self.variables}

    @property
    def table(self) -> TableName:
        """The design table that holds the term. `context` is for an area-by-person interaction."""
        if "day" in self.keys:
            return "time"
        if "area" in self.keys:
            return "area" if len(self.keys) == 1 else "context"
        return "person"

    @property
    def is_local(self) -> bool:
        """Whether each area has its own coefficients. If so, `names[0]` is `area`."""
        return "area" in self.names

    @property
    def is_area_predictor(self) -> bool:
        """Whether the term depends only on the area, with the same columns for every outcome."""
        return self.table == "area" and all(v.by_party is None for v in self.variables)

    @property
    def column_count(self) -> int:
        return int(np.prod([variable.basis.shape[1] for variable in self.variables]))

    def build_columns(self, keys: CodesByKey, row_count: int) -> sparse.csr_array:
        """Return the row-wise product of the variables' bases, shape (row_count, column_count)."""
        bases = [variable.basis[keys[variable.key]] for variable in self.variables]
        return reduce(_multiply_row_wise, bases or [sparse.csr_array(np.ones((row_count, 1)))])

    def build_matrix(
        self, keys: CodesByKey, row_count: int, standing: np.ndarray
    ) -> sparse.csr_array:
        """Return the term's design matrix, shape (row_count * outcomes, active coefficients)."""
        entries, party = self.build_columns(keys, row_count).tocoo(), np.arange(standing.shape[1])
        values = np.repeat(entries.data[:, None], len(party), axis=1)
        if "area" in self.keys:
            multipliers = [v.by_party for v in self.variables if v.by_party is not None]
            values *= reduce(np.multiply, multipliers, standing)[keys["area"][entries.row]]
        coefficient = np.full((self.column_count, len(party)), -1)
        coefficient.flat[self.active_indices] = np.arange(len(self.active_indices))
        row, column = entries.row[:, None] * len(party) + party, coefficient[entries.col]
        used = (column >= 0) & (values != 0)
        return sparse.csr_array(
            (values[used], (row[used], column[used])),
            shape=(row_count * len(party), len(self.active_indices)),
        )


class Design:
    """The terms of one model and their priors. Terms with per-area coefficients come last."""

    def __init__(self, terms: Sequence[str], variables: ModelVariables) -> None:
        self.standing = variables.ballot.standing
        self.outcome_count = self.standing.shape[1]
        self.terms = sorted(_parse_terms(terms, variables), key=lambda term: term.is_local)
        self.coefficients = _build_coefficient_layout(self.terms, variables.ballot)
        size, shared = self.coefficients.size, self.coefficients.shared_count
        if shared > MAX_SHARED_COEFFICIENTS or size > MAX_COEFFICIENTS:
            raise InputError(
                f"the terms have {size:,} coefficients, {shared:,} of them shared between "
                f"areas. The limits are {MAX_COEFFICIENTS:,} and {MAX_SHARED_COEFFICIENTS:,}."
            )

    @property
    def labels(self) -> list[str]:
        return [term.label for term in self.terms]

    def uses_variable(self, variable: str) -> bool:
        """Return whether `variable` is in any main effect or interaction."""
        return any(variable in term.names for term in self.terms)

    def has_main_effect(self, variable: str) -> bool:
        return any(term.names == (variable,) for term in self.terms)

    def select_terms(self, *tables: TableName) -> list[Term]:
        return [term for term in self.terms if term.table in tables]

    def build_table(
        self, terms: Sequence[Term], keys: CodesByKey, row_count: int, by_area: bool = False
    ) -> DesignTable:
        """Build the design matrix of `terms` over the distinct rows of `keys`.

        Other terms' columns are zero. With `by_area`, rows of different areas are always distinct.
        """
        names = sorted({*collect_keys(terms), *["area"] * by_area})
        row_index, representative = group_rows([keys[name] for name in names], row_count)
        distinct_keys = {name: keys[name][representative] for name in names}
        selected = {term.names for term in terms}
        blocks = [
            term.build_matrix(distinct_keys, len(representative), self.standing)
            if term.names in selected
            else sparse.csr_array(
                (len(representative) * self.outcome_count, len(term.active_indices))
            )
            for term in self.terms
        ]
        return DesignTable(sparse.hstack(blocks, format="csr"), row_index)

    def build_area_predictors(self, area_indices: np.ndarray) -> AreaPredictorMatrix:
        """Collect the area predictors that are nonzero in more than half of their entries."""
        values, slope_index, start = [np.zeros((len(area_indices), 0))], [np.zeros(0, int)], 0
        for term in self.terms:
            if term.is_area_predictor and not term.is_local:
                columns = term.build_columns({"area": area_indices}, len(area_indices))
                if columns.nnz > len(area_indices) * term.column_count / 2:
                    slopes = np.full(term.column_count * self.outcome_count, -1)
                    slopes[term.active_indices] = start + np.arange(len(term.active_indices))
                    values.append(columns.toarray())
                    slope_index.append(slopes)
            start += len(term.active_indices)
        return AreaPredictorMatrix(
            np.hstack(values), np.concatenate(slope_index).reshape(-1, self.outcome_count)
        )


def collect_keys(terms: Sequence[Term]) -> list[str]:
    """Return the sorted survey columns that `terms` depend on."""
    return sorted({key for term in terms for key in term.keys})


def _build_coefficient_layout(terms: list[Term], ballot: Ballot) -> CoefficientLayout:
    scale_names = [
        name for term in terms for name in _get_scale_names(term, ballot.candidate_codes)
    ]
    sampled = list(dict.fromkeys(filter(None, scale_names)))
    scale_index = np.array(
        [sampled.index(name) if name else FIXED_SCALE for name in scale_names], int
    )
    fixed_sd = [
        np.full(len(t.active_indices), SLOPE_SD if t.names else INTERCEPT_SD) for t in terms
    ]
    local_area_index = [np.zeros(0, int)]
    for term in terms:
        if term.is_local:
            per_area = term.column_count * len(ballot.candidate_codes) // len(ballot)
            local_area_index.append(term.active_indices // per_area)
    return CoefficientLayout(
        sampled, scale_index, np.concatenate(fixed_sd), np.concatenate(local_area_index)
    )


def _get_scale_names(term: Term, parties: list[str]) -> Sequence[str | None]:
    """Return the name of each coefficient's scale, or None where its prior sd is fixed.

    Area effects have one scale per party, and all single-column area predictors share one.
    """
    if term.names == ("area",) and len(parties) > 2:
        return [f"area ({parties[k]})" for k in term.active_indices % len(parties)]
    if term.column_count > 1 or term.table == "time":
        return [term.label] * len(term.active_indices)
    return ["area predictors" if term.is_area_predictor else None] * len(term.active_indices)


def _parse_terms(texts: Sequence[str], variables: ModelVariables) -> list[Term]:
    terms: dict[tuple[str, ...], Term] = {(): _build_term((), variables)}
    for text in texts:
        names = tuple(
            sorted(map(normalize_label, text.split(":")), key=lambda name: (name != "area", name))
        )
        try:
            terms[names] = _build_term(names, variables)
        except InputError as error:
            raise InputError(f"the term {text!r}: {error}") from None
    return [term for term in terms.values() if len(term.active_indices)]


def _build_term(names: tuple[str, ...], variables: ModelVariables) -> Term:
    """Build a term, omitting the coefficients of parties that stand nowhere that they apply."""
    parts = tuple(variables.build_variable(name, is_main_effect=len(names) == 1) for name in names)
    standing = variables.ballot.standing
    full_term = Term(names, parts, np.zeros(0, int))
    if full_term.column_count * standing.shape[1] > 4 * MAX_COEFFICIENTS:
        raise InputError(f"it has more than the limit of {MAX_COEFFICIENTS:,} coefficients.")
    if full_term.column_count == 0:
        return full_term
    summed_over_people = tuple(
        part
        if part.key == "area"
        else replace(part, basis=sparse.csr_array([abs(part.basis).sum(0)]))
        for part in parts
    )
    area_indices = np.arange(len(standing))
    keys = {part.key: area_indices * (part.key == "area") for part in parts}
    columns = np.arange(full_term.column_count * standing.shape[1])
    affects_an_area = (
        abs(
            Term(names, summed_over_people, columns).build_matrix(keys, len(area_indices), standing)
        ).sum(axis=0)
        > 0
    )
    # With two outcomes only their difference matters, so the second needs no coefficients.
    needed = columns % 2 == 0 if standing.shape[1] == 2 else True
    return replace(full_term, active_indices=np.flatnonzero(affects_an_area & needed))


def _multiply_row_wise(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """Return the row-wise Kronecker product: each column of `left` times each of `right`."""
    entries = left.tocoo()
    products = right[entries.row].tocoo()
    source = products.row
    column = entries.col[source].astype(np.int64) * right.shape[1] + products.col
    return sparse.csr_array(
        (entries.data[source] * products.data, (entries.row[source], column)),
        shape=(left.shape[0], left.shape[1] * right.shape[1]),
    )


def build_regression(design: Design, survey: Survey) -> Regression:
    """Pool respondents with identical covariates, and factor the design into four tables."""
    answers = {name: survey.keys[name].to_numpy() for name in ["area", *collect_keys(design.terms)]}
    cell_index, representative = group_rows(list(answers.values()), len(survey))
    cell_count = len(representative)
    keys = {name: codes[representative] for name, codes in answers.items()}
    counts = np.zeros((cell_count, design.outcome_count))
    np.add.at(counts, (cell_index, survey.outcome), survey.likelihood_weights)
    first, second = _partition_terms(design.select_terms("person", "time"), keys)
    return Regression(
        terms=design.labels,
        coefficients=design.coefficients,
        standing=design.standing,
        counts=counts,
        cell_area_index=keys["area"],
        tables=DesignTables(
            first=design.build_table(first, keys, cell_count),
            second=design.build_table(second, keys, cell_count),
            area=design.build_table(design.select_terms("area"), keys, cell_count, by_area=True),
            context=design.build_table(
                design.select_terms("context"), keys, cell_count, by_area=True
            ),
        ),
        predictors=design.build_area_predictors(np.unique(keys["area"])),
    )


def _partition_terms(terms: list[Term], keys: CodesByKey) -> list[list[Term]]:
    """Assign each term, largest first, to whichever of two tables gains fewer rows from it."""

    def count_rows(terms: list[Term]) -> int:
        return prod(int(np.ptp(keys[name])) + 1 for name in collect_keys(terms))

    halves: list[list[Term]] = [[], []]
    for term in sorted(terms, key=lambda term: -count_rows([term])):
        chosen_half = min(halves, key=lambda half: count_rows([*half, term]) - count_rows(half))
        chosen_half.append(term)
    return halves
