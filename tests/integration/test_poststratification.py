from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.population.mrp.design import Design
from forecast.population.mrp.poststratification import Poststratifier
from tests.support.survey_model import load_model_variables

CELL_BY_CELL = """
WITH odds AS (
    SELECT cell, area, profile, weight, party,
           exp(intercept.value + past.value + local.value + density * slope.value + cross_.value) AS odds
    FROM cells JOIN standing USING (area) JOIN intercept USING (party)
    JOIN past USING (past_vote, party) JOIN local USING (area, party)
    JOIN slope USING (education, party) JOIN cross_ USING (area, sex, party)
), shares AS (SELECT *, odds / sum(odds) OVER (PARTITION BY cell) AS share FROM odds)
SELECT {by} AS row, party, sum(weight * share) AS votes FROM shares GROUP BY ALL
"""


@pytest.mark.parametrize("cell_fraction", [1, 0.03], ids=["dense frame", "sparse frame"])
def test_votes_equal_a_cell_by_cell_sum_in_sql(sandbox, cell_fraction):
    variables, rng = load_model_variables(sandbox), np.random.default_rng(0)
    frame, ballot = variables.frame, variables.ballot
    rows = rng.random(len(frame.area)) < cell_fraction
    profiles = frame.profiles.assign(education=frame.profiles.education.cat.as_unordered())
    frame = replace(
        frame,
        profiles=profiles,
        area=frame.area[rows],
        profile=frame.profile[rows],
        weight=frame.weight[rows],
    )
    layout = {
        "intercept": ("intercept", {}),
        "past_vote": ("past", {"past_vote": 6}),
        "education:log_density": ("slope", {"education": 3}),
        "area": ("local", {"area": len(ballot)}),
        "area:sex": ("cross_", {"area": len(ballot), "sex": 2}),
    }
    design = Design(list(layout)[1:], replace(variables, frame=frame))
    draws = rng.normal(0, 0.7, (20, design.coefficients.size))
    poststratifier = Poststratifier(design, frame)
    actual = {
        "area": poststratifier.compute_area_votes(draws)[-1],
        "profile": list(poststratifier.compute_profile_votes(draws))[-1],
    }

    connection, start = duckdb.connect(), 0
    for term in design.terms:
        name, sizes = layout[term.label]
        keys = dict(
            zip(
                [*sizes, "party"],
                np.unravel_index(term.active_indices, [*sizes.values(), 5]),
                strict=True,
            )
        )
        connection.register(
            name,
            pd.DataFrame(keys | {"value": draws[-1, start : start + len(term.active_indices)]}),
        )
        start += len(term.active_indices)
    density = ballot.areas.table["log_density"].to_numpy()
    cells = {name: frame.get_codes(name)[frame.profile] for name in frame.variables} | {
        "area": frame.area,
        "profile": frame.profile,
        "weight": frame.weight,
        "density": ((density - density.mean()) / density.std())[frame.area],
    }
    connection.register("cells", pd.DataFrame(cells).reset_index(names="cell"))
    connection.register(
        "standing", pd.DataFrame(np.argwhere(ballot.standing), columns=["area", "party"])
    )
    for by, votes in actual.items():
        sums, expected = connection.sql(CELL_BY_CELL.format(by=by)).df(), np.zeros(votes.shape)
        expected[sums.row, sums.party] = sums.votes
        assert votes == pytest.approx(expected, rel=1e-5)


def test_unknown_term_error_suggests_a_name(sandbox):
    variables = load_model_variables(sandbox)
    with pytest.raises(InputError, match=r"'agee:sex'.*Did you mean 'age'"):
        Design(["agee:sex"], variables)
