"""`allocate` keeps elections apart, and explains invalid input."""

import pytest

import forecast
from forecast import InputError


def test_totals_keep_elections_apart(tmp_path):
    (tmp_path / "v.csv").write_text("election,party,votes\n1,a,3\n1,b,2\n2,a,1\n2,b,2")
    totals = forecast.allocate(tmp_path / "v.csv", "plurality", totals=True)
    assert totals.to_numpy().tolist() == [["1", "a", 1], ["2", "b", 1]]


ONE_BALLOT, TWO_BALLOTS = (
    "area,party,votes\nx,a,5",
    "area,party,votes,ballot\nx,a,5,list\nx,a,5,constituency",
)


@pytest.mark.parametrize(
    ("law", "votes", "areas", "message"),
    [
        ("norway", ONE_BALLOT, None, "--areas: the law does not give the districts' seats"),
        ("spain", ONE_BALLOT, None, "--areas: the law does not give the districts' seats"),
        ("spain", ONE_BALLOT, "area,name\nx,X", r"a\.csv: there is no column 'seats'"),
        (
            "spain",
            ONE_BALLOT,
            "area,seats\ny,1",
            r"v\.csv, row 2, column 'area': 'x' is not an area",
        ),
        ("spain", ONE_BALLOT, "area,seats\nx,1\ny,1", r"v\.csv, column 'area': .* no votes in 'y'"),
        (
            "spain",
            ONE_BALLOT,
            "area,seats\nx,1.5",
            r"a\.csv, row 2, column 'seats': it must be whole",
        ),
        ("spain", ONE_BALLOT, "area,seats\nx,1\nx,2", r"a\.csv, row 3, column 'area': .* twice"),
        ("spain", TWO_BALLOTS, "area,seats\nx,1", r"v\.csv, column 'ballot': .* several ballots"),
        ("norway", ONE_BALLOT, "area,seats\nx,170", r"a\.csv: .*'seats'.* only 169"),
        ("scotland", TWO_BALLOTS, "area,seats\nx,1", r"a\.csv: there is no column 'region'"),
        (
            "germany",
            TWO_BALLOTS.replace("list", "lsit"),
            None,
            "column 'ballot': 'lsit' is not a ballot",
        ),
        (
            "germany",
            TWO_BALLOTS.rpartition("\n")[0],
            None,
            "'ballot': there are no constituency votes",
        ),
        (
            "germany",
            f"{TWO_BALLOTS}\ny,a,5,list",
            "area,seats\nx,1\ny,1",
            "no constituency votes in 'y'",
        ),
        (
            "scotland",
            f"{TWO_BALLOTS}\ny,a,5,constituency",
            "area,region\nx,N\ny,S",
            "list votes in 'S'",
        ),
        ("plurality", "party,votes,candidates\na,5,0.5", None, "column 'candidates': .* whole"),
    ],
)
def test_invalid_votes_or_areas_are_rejected(tmp_path, law, votes, areas, message):
    (tmp_path / "v.csv").write_text(votes)
    (tmp_path / "a.csv").write_text(areas or "")
    with pytest.raises(InputError, match=message):
        forecast.allocate(tmp_path / "v.csv", law, areas=areas and tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ('system = "mixed"\n[default]', "needs an upper_tier"),
        ("[default.upper_tier]\nseats = 9", "needs the system 'levelling' or 'mixed'"),
        ('system = "mixed"\n[default.upper_tier]', "either seats or added"),
        ('system = "mixed"\n[default.upper_tier]\nadded = 1\nexcess = "returned"', "excess is"),
        ('system = "mixed"\n[default]\nthreshold = 5\nupper_tier.added = 1', "only threshold"),
        ('system = "parallel"\n[default]', "needs a list_tier"),
        ("[default.list_tier]\nseats = 9", "the system 'parallel'"),
        ('system = "parallel"\n[default.list_tier]', "either seats or regions"),
        ("[default.bonus]\nseats = 9", "give the chamber's seats"),
        ("[default]\nseats = 9\nbonus.seats = 9", "under the 9 seats, got 9"),
        ("[default]\nseats = 9\nbonus = { seats = 2, step = 1 }", "both step and max_seats"),
        ('system = "list"\n[default]', "Did you mean 'lists'"),
    ],
)
def test_invalid_law_is_rejected(tmp_path, law, message):
    (tmp_path / "v.csv").write_text(ONE_BALLOT)
    (tmp_path / "law.toml").write_text(f'name = "L"\n{law}')
    with pytest.raises(InputError, match=rf"law\.toml.*{message}"):
        forecast.allocate(tmp_path / "v.csv", tmp_path / "law.toml")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("XX,national,a,5", "no country 'XX'"),
        ("BE,Walloon,a,5", "no constituency 'Walloon'"),
        ("FR,national,a,0", "no votes"),
        ("FR,national,a,1\nFR,national,A,1", "row 3"),
    ],
)
def test_invalid_country_rows_are_rejected(tmp_path, rows, message):
    (tmp_path / "v.csv").write_text(f"country,constituency,party,votes\n{rows}")
    with pytest.raises(InputError, match=message):
        forecast.allocate(tmp_path / "v.csv", "ep2024")
