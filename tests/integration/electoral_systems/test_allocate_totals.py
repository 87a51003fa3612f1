"""`allocate` gives no seat to a total, a statistic or the pool of other candidates."""

import pytest

from forecast import InputError, allocate
from tests.support.sandbox import ELECTIONS

CASE = ELECTIONS / "allocate-total-row"
VOTES = "party,votes\nAmber,5000\nSlate,4400\nFern,300\n"
BY_AREA = (
    "area,party,votes\nN,Amber,510\nN,Slate,333\nN,Fern,91\nS,Amber,207\nS,Slate,640\nS,Fern,88\n"
)
AREAS = "area,seats\nN,4\nS,5\n"


@pytest.fixture
def count_seats(tmp_path):
    def allocate_text(votes, law=CASE / "law.toml", **tables):
        for name, text in {"votes": votes, **tables}.items():
            (tmp_path / f"{name}.csv").write_text(text)
        files = {name: tmp_path / f"{name}.csv" for name in tables}
        return dict(allocate(tmp_path / "votes.csv", law, totals=True, **files).to_numpy())

    return allocate_text


@pytest.mark.parametrize(
    ("file", "expected"), [("votes.csv", [18, 16, 1, 0]), ("votes-others.csv", [19, 15, 1, 0])]
)
def test_total_or_pooled_row_is_returned_with_no_seats(file, expected):
    assert allocate(CASE / file, CASE / "law.toml").seats.tolist() == expected


@pytest.mark.parametrize(
    "row", ["TOTAL:,9700", "Electorate,15000", "Rejected ballots,900", "Turnout,64.7%"]
)
def test_statistic_row_changes_neither_seats_nor_thresholds(count_seats, row):
    assert count_seats(VOTES + row) == {"Amber": 18, "Slate": 16, "Fern": 1}


@pytest.mark.parametrize("label", ["Others", "Sonstige", "Other candidates"])
def test_pooled_votes_count_toward_the_threshold_and_win_nothing(count_seats, label):
    assert count_seats(f"{VOTES}{label},2000") == {"Amber": 19, "Slate": 16}


@pytest.mark.parametrize(
    ("votes", "row"),
    [
        (f"{VOTES}Yhteensä,9700", 5),
        (VOTES.replace("votes\n", "votes\nYhteensä,9700\n"), 2),
        (f"{VOTES}Rejected,123\nYhteensä,9823", 6),
        (f"{VOTES}Hyväksytyt,9700\nHylätyt,123", 5),
        ("party,votes\nAmber,600\nSlate,400\nYhteensä,1000", 4),
    ],
)
def test_sum_row_with_an_unknown_label_is_rejected(count_seats, votes, row):
    with pytest.raises(InputError, match=rf"votes\.csv, row {row}, column 'party': .* sum"):
        count_seats(votes)


@pytest.mark.parametrize(
    "votes",
    [
        "party,votes\nAmber,50\nSlate,27\nFern,23",
        "party,votes\nAmber,600\nSlate,400\nFern,200",
        "party,votes,kind\nAmber,4701,list\nSlate,4400,list\nFern,301,list",
    ],
)
def test_list_with_half_of_the_votes_is_not_a_total(count_seats, votes):
    assert count_seats(votes)["Amber"] >= 17


def test_total_areas_are_excluded_from_both_tables(count_seats):
    votes = f"{BY_AREA}Total,Amber,717\nTotal,Slate,973\nTotal,Fern,179"
    expected = count_seats(BY_AREA, "spain", areas=AREAS)
    assert count_seats(votes, "spain", areas=f"{AREAS}Total,9") == expected
    with pytest.raises(InputError, match=r"row 8.*column 'area': this area is the sum"):
        count_seats(votes.replace("Total", "Spain"), "spain", areas=f"{AREAS}Spain,9")


@pytest.mark.parametrize("law", ["plurality", "australia", "new_zealand"])
def test_pooled_row_wins_no_single_member_area(count_seats, law):
    votes = "area,party,votes\nN,other,450\nN,Amber,310\nN,Slate,240\nN,Electorate,2000"
    tables = (
        {"transfers": "from,to,share\nAmber,Slate,1\nSlate,Amber,1"} if law == "australia" else {}
    )
    seats = count_seats(votes, law, **tables)
    assert "Amber" in seats and set(seats) <= {"Amber", "Slate"}
