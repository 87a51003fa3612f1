"""The model of `prior.relative_margin`, on a small invented chamber."""

from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forecast.config import load_hyperparameters
from forecast.errors import InputError
from tests.support.random_elections import DAY, RandomElection
from tests.support.synthetic_country import compute_posteriors

AREAS = list("ABCDEFGH")
LEANS = [0, 0, 0, 0, -30, -10, 10, 30]
SANDBOX_NUMBERS = count()


@dataclass
class Chamber:
    """Races A to D have no lean. Every seat is open, and there is no previous result."""

    directory: Path
    tables: dict[str, pd.DataFrame]
    polls: list[dict] = field(default_factory=list)

    def add_poll(self, area="", **columns):
        pollster = f"Pollster {len(self.polls)}"
        self.polls.append({"pollster": pollster, "end": DAY, "area": area, **columns})

    def set_candidates(self, area, **incumbent_by_party):
        rows = [(area, *each) for each in incumbent_by_party.items()]
        others = self.tables["candidates"].query("area != @area")
        self.tables["candidates"] = pd.concat([others, pd.DataFrame(rows, columns=others.columns)])

    def write_sandbox(self, margin_parties=("red", "blue"), days_left=2):
        tables = self.tables | {"toplines": pd.DataFrame(self.polls)}
        election = RandomElection(
            ["red", "blue", "ind"], tables, {"kind": "plurality"}, None, list(margin_parties)
        )
        sandbox = election.write(self.directory / str(next(SANDBOX_NUMBERS)))
        sandbox.replace_setting(str(DAY + timedelta(2)), str(DAY + timedelta(days_left)))
        return sandbox

    def compute_distribution(self, **options):
        snapshot = self.write_sandbox(**options).load_snapshot(DAY)
        (posterior,) = compute_posteriors(snapshot).values()
        return posterior.main.distribution

    def compute_shares(self, **options):
        means = self.compute_distribution(**options).means
        return pd.DataFrame(100 * means, AREAS, ["red", "blue", "ind", "other"])

    def compute_margins(self, **options):
        return self.compute_shares(**options).eval("red - blue")


@pytest.fixture
def chamber(tmp_path):
    rows = [(area, party, 0) for area in AREAS for party in ("red", "blue", "other")]
    tables = {
        "areas": pd.DataFrame({"area": AREAS, "lean": LEANS}),
        "candidates": pd.DataFrame(rows, columns=["area", "party", "incumbent"]),
    }
    chamber = Chamber(tmp_path, tables)
    chamber.add_poll(red=48, blue=48, other=4)
    return chamber


def test_national_polls_do_not_constrain_the_total_of_the_voting_areas(chamber):
    chamber.tables["areas"]["lean"] = 20
    rows = [(area, *each) for area in AREAS for each in (("red", 700), ("blue", 300))]
    chamber.tables["previous"] = pd.DataFrame(rows, columns=["area", "party", "votes"])
    chamber.add_poll("A", red=57, blue=39, other=4)
    assert chamber.compute_margins().between(16, 21).all()


def test_order_of_the_two_parties_does_not_matter(chamber):
    chamber.set_candidates("A", red=1, blue=0)
    chamber.set_candidates("B", red=0, ind=0)
    chamber.add_poll(red=52, blue=44, other=4)
    chamber.add_poll("C", red=40, blue=50, partisan="blue")
    expected = chamber.compute_shares()
    chamber.tables["areas"]["lean"] *= -1
    assert np.allclose(chamber.compute_shares(margin_parties=("blue", "red")), expected)


def test_previous_result_is_weak_evidence_and_weaker_in_an_open_seat(chamber):
    for area in AREAS[:2]:
        chamber.set_candidates(area, red=1, blue=0, other=0)
    previous_margins = np.add(LEANS, [10, -10, 10, -10, 0, 0, 0, 0])
    votes = pd.DataFrame({"red": 100 + previous_margins, "blue": 100 - previous_margins}, AREAS)
    rows = (100 * votes).stack().rename_axis(["area", "party"]).reset_index(name="votes")
    chamber.tables["previous"] = rows.query("area != 'H'")
    margins = chamber.compute_margins()
    assert 0 < margins.C - margins.D < margins.A - margins.B < 20 * 0.6
    assert margins[["A", "B"]].mean() > 3
    assert pytest.approx(-margins.E, abs=0.5) == margins.H


def test_sponsored_poll_equals_a_neutral_poll_less_the_bias(chamber):
    odds = np.exp(load_hyperparameters().race_averages.sponsor_bias)
    assert odds > 1.02
    chamber.add_poll("A", red=90 * odds / (1 + odds), blue=90 / (1 + odds), partisan="red")
    chamber.add_poll("B", red=90 * odds / (1 + odds), blue=90 / (1 + odds))
    chamber.add_poll("C", red=45, blue=45)
    margins = chamber.compute_margins()
    assert pytest.approx(margins.C, abs=0.01) == margins.A
    assert margins.B > margins.C + 1


def test_independents_replace_an_absent_party_or_contend_as_a_third_candidate(chamber):
    chamber.set_candidates("A", red=0, other=0)
    chamber.set_candidates("B", blue=0)
    chamber.set_candidates("C", red=0, blue=0, ind=0)
    chamber.set_candidates("E", red=0, ind=0)
    for _ in range(3):
        chamber.add_poll("C", red=30, blue=12, ind=52)
    shares = chamber.compute_shares()
    assert 70 < shares.red.A < 90
    assert shares.blue.B == 100
    assert pytest.approx(100 * 52 / 94, abs=3) == shares.ind.C
    assert pytest.approx(64, abs=3) == shares.ind.E


def test_race_polls_set_the_national_level_without_a_generic_ballot(chamber):
    chamber.polls.clear()
    for area, lean in list(zip(AREAS, LEANS, strict=True))[1:]:
        chamber.add_poll(area, red=53 + lean / 2, blue=43 - lean / 2, other=4)
    assert 6 < chamber.compute_margins().A < 11


def test_polls_leave_a_shared_error_that_grows_with_the_horizon(chamber):
    for area, lean in zip(AREAS, LEANS, strict=True):
        chamber.add_poll(area, red=48 + lean / 2, blue=48 - lean / 2, sample_size=100_000)
    eve, earlier = (chamber.compute_distribution(days_left=days) for days in (1, 100))
    shared_sds = [
        np.sqrt(each.factor_loadings[0, 0] @ each.factor_loadings[0, 1]) for each in (eve, earlier)
    ]
    assert 0.015 < shared_sds[0] < shared_sds[1] / 1.3
    assert (earlier.idiosyncratic_sd[:, :2] > eve.idiosyncratic_sd[:, :2]).all()


def test_blank_lean_names_the_column_and_the_area(chamber):
    chamber.tables["areas"]["lean"] = [0, None, *LEANS[2:]]
    with pytest.raises(InputError, match=r"column 'lean'.* 'B', got a blank"):
        chamber.compute_distribution()
    assert "column 'lean'" in "".join(chamber.write_sandbox().project.check(DAY).problems)
