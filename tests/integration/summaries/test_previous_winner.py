"""The previous winner of a contest is its largest single candidate, and not a sum of pooled ones."""

import pandas as pd
import pytest

from forecast.ingest.readers.election import read_election
from tests.support.sandbox import build_config
from tests.support.seat_summaries import summarize_votes

LONG = "area,party,votes\nX,a,3000\nX,b,2500\nX,p,2400\nX,q,2100\nY,a,900\nY,b,800\nY,p,1000\nY,q,5"
WIDE = "area,a,b,p,q\nX,3000,2500,2400,2100\nY,900,800,1000,5"
SHARES = "area,a,b,p,q\nX,30,25,24,21\nY,33,30,36,1"
REPEATED = LONG.replace(",p,", ",rest,").replace(",q,", ",rest,")


def summarize_previous_result(tmp_path, text, system=None, pool="rest", **previous):
    """The ballot, the tables of a count, and each contest's previous winner."""
    (tmp_path / "areas.csv").write_text("area\nX\nY")
    (tmp_path / "previous.csv").write_text(text)
    previous |= {"path": tmp_path / "previous.csv", "recode": {"party": {"p": pool, "q": pool}}}
    sources = {"respondents": "r", "frame": "f", "areas": tmp_path / "areas.csv"}
    config = build_config(
        parties={"a": {}, "b": {}} | ({"rest": {"pooled": True}} if pool == "rest" else {}),
        tables=sources | {"previous": previous},
        system=system or {},
    )
    election = read_election(config)
    ballot = election.main_ballot
    votes = ballot.previous_votes[None].repeat(2, axis=0)
    tables = summarize_votes(config, election, votes).build_tables()
    return ballot, tables, [holder or None for holder in tables["contests"].holder]


def find_eligible_areas(tables):
    return tables["candidates"].query("party == 'rest' and can_win").area.tolist()


@pytest.mark.parametrize("text", [LONG, WIDE, SHARES, REPEATED])
def test_previous_winner_is_the_largest_single_candidate(tmp_path, text):
    ballot, tables, holders = summarize_previous_result(tmp_path, text)
    assert ballot.previous_votes[0] / ballot.previous_votes[0].sum() == pytest.approx(
        [0.3, 0.25, 0.45]
    )
    assert ballot.candidate_predictors["incumbent"].tolist() == [[1, 0, 0], [0, 0, 1]]
    assert tables["previous"].seats.tolist() == [1, 0, 1]
    assert (holders, find_eligible_areas(tables)) == (["a", "rest"], ["Y"])


def test_seat_won_by_no_current_party_has_no_holder(tmp_path):
    _, tables, holders = summarize_previous_result(tmp_path, LONG, pool="other")
    assert (holders, tables["previous"].seats.tolist()) == (["a", None], [1, 0])


@pytest.mark.parametrize(
    ("rows", "holders", "eligible"),
    [
        ("X,300,100,400,0\nY,300,100,0,400", ["rest", "rest", "a"], ["X", "Y"]),
        ("X,300,100,900,0\nY,300,100,200,0", ["rest", "a", "rest"], ["X", "XY"]),
    ],
    ids=["two local winners", "one winner overall"],
)
def test_at_large_contest_sums_each_candidate_separately(tmp_path, rows, holders, eligible):
    system = {"at_large": {"XY": {"areas": ["X", "Y"], "seats": 2}}}
    _, tables, actual = summarize_previous_result(tmp_path, f"area,a,b,p,q\n{rows}", system)
    assert (actual, find_eligible_areas(tables)) == (holders, eligible)
    assert tables["previous"].set_index("party").seats["a"] == (2 if holders[2] == "a" else 1)


def test_candidates_stay_separate_on_new_boundaries(tmp_path):
    # X gets a 3450, p 2900 and q 2102.5. Y gets a 450 and p 500.
    overlap = pd.DataFrame({"from": ["X", "Y", "Y"], "to": ["X", "X", "Y"], "weight": 1})
    overlap.to_csv(tmp_path / "overlap.csv", index=False)
    assert summarize_previous_result(tmp_path, LONG, overlap=tmp_path / "overlap.csv")[2] == [
        "a",
        "rest",
    ]
