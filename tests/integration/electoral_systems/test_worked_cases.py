"""Rules that no real election exercises, on cases small enough to verify by arithmetic."""

import re

import pytest

import forecast
from forecast.config import LAWS_DIRECTORY
from forecast.errors import InputError


@pytest.fixture
def count_seats(tmp_path):
    """Rows are area, party, votes and then `extra_columns`. `size` replaces a shipped law's seats."""

    def allocate_rows(law, rows, areas=None, extra_columns="", size=None, **options):
        text = law if "\n" in law else (LAWS_DIRECTORY / f"{law}.toml").read_text()
        text = re.sub(r"(?m)^seats = \d+", f"seats = {size}", text) if size else text
        (tmp_path / "law.toml").write_text(text)
        (tmp_path / "v.csv").write_text(
            "\n".join([f"area,party,votes{extra_columns}", *rows.split()])
        )
        if areas:
            header = "area,seats,region" if areas.split()[0].count(",") > 1 else "area,seats"
            (tmp_path / "a.csv").write_text("\n".join([header, *areas.split()]))
            options["areas"] = tmp_path / "a.csv"
        result = forecast.allocate(tmp_path / "v.csv", tmp_path / "law.toml", **options)
        result = result[result.seats > 0]
        keys = (
            result.party
            if options.get("totals")
            else (result.area + " " + result.party).str.strip()
        )
        return dict(zip(keys, result.seats, strict=True))

    return allocate_rows


def format_law(keys):
    return f'name = "L"\n[default]\n{keys}'


@pytest.mark.parametrize(
    ("local", "seats"), [(120, {"a": 11, "b": 8, "c": 1}), (119, {"a": 12, "b": 8})]
)
def test_twelve_percent_in_a_district_qualifies_only_there(count_seats, local, seats):
    # c has 1.2% nationally. In x its average of 100 beats a's third, 96, for the fifth seat.
    # The other 19 are then 11.3 and 7.7.
    rows = f"x,a,480 x,b,{520 - local} x,c,{local} y,a,5400 y,b,3600"
    assert count_seats("sweden", rows, "x,5 y,10", size=20, totals=True) == seats


def test_excess_seat_with_the_lowest_quotient_is_reallocated(count_seats):
    # a wins two of three in x (last with 200) and y (last with 170), but 1,110 of 3,000 votes
    # give it three of seven. Its seat in y goes to c, whose 190 / 1.2 beats b's 300 / 3.
    rows = "x,a,600 x,b,300 x,c,100 y,a,510 y,b,300 y,c,190 z,b,400 z,c,600"
    result = count_seats("sweden", rows, "x,3 y,3 z,1", size=7)
    assert result == {"x a": 2, "x b": 1, "y a": 1, "y b": 1, "y c": 1, "z c": 1}


def test_two_seat_district_is_exempt_from_reallocation(count_seats):
    # a is due two of five. Its weakest seat is in y, but y is too small, so one goes in x.
    rows = "x,a,600 x,b,300 x,c,230 y,a,100 y,b,90 y,c,20 z,b,400 z,c,200"
    result = count_seats("sweden", rows, "x,3 y,2 z,0", size=5)
    assert result == {"x a": 1, "x b": 1, "x c": 1, "y a": 1, "y b": 1}


def format_constituency_rows(*winners):
    return " ".join(f"k{n},{party},9,constituency" for n, party in enumerate(winners))


@pytest.mark.parametrize(
    ("wins", "seats"), [(3, {"a": 60, "b": 36, "c": 4}), (2, {"a": 63, "b": 37})]
)
def test_three_constituencies_lift_the_threshold_and_two_win_nothing(count_seats, wins, seats):
    rows = (
        f"all,a,601,list all,b,359,list all,c,40,list {format_constituency_rows('a', *'c' * wins)}"
    )
    assert count_seats("germany", rows, extra_columns=",ballot", size=100, totals=True) == seats


def test_excess_winner_with_the_lowest_share_is_unseated(count_seats):
    rows = "all,a,50,list all,b,50,list x,a,60,constituency x,b,40,constituency"
    rows += " y,a,510,constituency y,b,490,constituency"
    assert count_seats("germany", rows, extra_columns=",ballot", size=2) == {"x a": 1, "b": 1}


@pytest.mark.parametrize("name", ["germany", "new_zealand"])
def test_independent_winner_is_deducted_from_the_apportioned_seats(count_seats, name):
    rows = "x,a,600,list,list x,b,400,list,list x,a,4,constituency,list"
    rows += " x,i,5,constituency,independent"
    result = count_seats(name, rows, extra_columns=",ballot,kind", size=11)
    assert result == {"x i": 1, "a": 6, "b": 4}


def test_overhang_enlarges_the_chamber(count_seats):
    rows = f"all,a,600,list all,b,300,list all,c,100,list {format_constituency_rows(*'ccc')}"
    result = count_seats("new_zealand", rows, extra_columns=",ballot", size=10, totals=True)
    assert result == {"a": 6, "b": 3, "c": 3}


@pytest.mark.parametrize(("blank", "seats"), [(0, 4), (1, 0)])
def test_list_exactly_on_the_threshold_qualifies(count_seats, blank, seats):
    rows = f"x,a,{96 * 70_001},list x,b,{4 * 70_001},list x,none,{blank},blank"
    assert count_seats("norway", rows, "x,1", ",kind", size=100, totals=True).get("b", 0) == seats


@pytest.mark.parametrize(
    ("keys", "winners"),
    [
        ("threshold = 20", {"x a", "x local", "y a"}),
        ("national_threshold = 10", {"x a", "x broad", "y a", "y broad"}),
        (
            "threshold = 20\nnational_threshold = 10",
            {"x a", "x local", "x broad", "y a", "y broad"},
        ),
    ],
)
def test_list_qualifies_by_district_or_national_threshold(count_seats, keys, winners):
    rows = "x,a,55 x,local,30 x,broad,15 y,a,340 y,broad,60"
    assert set(count_seats(format_law(keys), rows, "x,10 y,10")) == winners


@pytest.mark.parametrize(
    ("name", "rows", "size"),
    [
        ("norway", "x,a,50,list x,b,50,list", 3),
        ("new_zealand", "x,a,5,list x,b,5,list x,a,7,constituency x,b,7,constituency", 3),
    ],
)
def test_ties_are_broken_by_the_seed(count_seats, name, rows, size):
    def count_with_seed(seed):
        return count_seats(name, rows, "x,1", ",ballot", size, seed=seed)

    draws = [count_with_seed(seed) for seed in range(10)]
    assert {sum(result.values()) for result in draws} == {3}
    assert {"x a" in result for result in draws} == {True, False}
    assert {result.get("x a", 0) + result.get("a", 0) for result in draws} == {1, 2}
    assert [count_with_seed(seed) for seed in range(3)] == draws[:3]


@pytest.mark.parametrize("formula", ["dhondt", "sainte_lague", "largest_remainder"])
def test_exhausted_list_passes_its_seats_to_other_lists(count_seats, formula):
    result = count_seats(
        format_law(f'formula = "{formula}"'), "x,a,80,2 x,b,20,", "x,5", ",candidates"
    )
    assert result == {"x a": 2, "x b": 3}


def test_seats_stay_empty_when_every_list_is_exhausted(count_seats):
    assert count_seats("spain", "x,a,80,2 x,b,20,1", "x,5", ",candidates") == {"x a": 2, "x b": 1}


def test_exhausted_district_list_passes_national_seats_to_other_districts(count_seats):
    result = count_seats(
        format_law("seats = 10\nnational_first = true"),
        "x,a,70,2 y,a,10,9 y,b,21,9",
        extra_columns=",candidates",
    )
    assert result == {"x a": 2, "y a": 6, "y b": 2}


def test_constituency_winners_do_not_count_toward_list_length(count_seats):
    rows = "x,a,40,list,2 y,a,40,list,3 x,b,20,list, x,a,1,constituency,"
    result = count_seats("new_zealand", rows, extra_columns=",ballot,candidates", size=10)
    assert result == {"x a": 1, "a": 3, "b": 2}  # a is due eight, and four stay vacant.


def test_national_seats_are_divided_between_districts(tmp_path):
    (tmp_path / "v.csv").write_text(
        "country;constituency;party;votes\nPL;N;a;700\nPL;S;a;300\nPL;N;b;30\nPL;S;b;30\nPL;S;c;20"
    )
    assert forecast.allocate(tmp_path / "v.csv", "ep2024").seats.tolist()[:2] == [35, 15]


@pytest.mark.parametrize(
    ("votes", "expected"), [(24, {"a": 106, "b": 67, "c": 2}), (23, {"a": 107, "b": 68})]
)
def test_one_seat_of_votes_in_two_regions_lifts_the_threshold(count_seats, votes, expected):
    # c has 1% and no district seat. The regions N and M have 200 votes and 4 seats, so it needs 50.
    rows = "v,a,74 v,c,26 w,a,74 w,c,26 x,a,74 x,c,26 z,a,6000 z,b,4000"
    rows += f" y,a,{100 - votes} y,c,{votes}"
    assert count_seats("denmark", rows, "v,2,N w,2,N x,2,M y,2,M z,4,S", totals=True) == expected


@pytest.mark.parametrize(("votes", "expected"), [(501, 6), (500, 5)])
def test_majority_of_qualifying_votes_gains_a_majority_of_seats(count_seats, votes, expected):
    # d is under 5%. Sainte-Laguë gives 5, 3 and 2 of 10 seats.
    rows = f"x,a,{votes} x,b,251 x,c,249 x,d,40"
    assert count_seats("germany", rows, size=10, totals=True) == {"a": expected, "b": 3, "c": 2}


def test_exhausted_regional_list_leaves_its_seats_vacant(count_seats):
    # a is due six seats in N, where it has a winner and one more candidate, and two in S.
    rows = "x,a,600,1 y,a,200,9 y,b,210,9"
    result = count_seats("germany", rows, "x,1,N y,1,S", ",candidates", size=10, totals=True)
    assert result == {"a": 4, "b": 2}


@pytest.mark.parametrize(
    ("transfer", "votes", "expected"),
    [
        ("none", 101, {"a": 5, "b": 2}),
        ("losers", 103, {"a": 4, "b": 3}),
        ("losers_and_surplus", 101, {"a": 4, "b": 3}),
        ("losers_and_surplus", 103, {"a": 5, "b": 2}),
    ],
)
def test_parallel_list_seats_follow_list_and_transferred_votes(
    count_seats, transfer, votes, expected
):
    # a wins both constituencies, with a surplus of 29 + 9. b's losers raise it from 70 to 140.
    # c's 8 + 39 would take a seat, but its list alone is under 5%.
    law = format_law(f'threshold = 5\nlist_tier = {{ seats = 5, vote_transfer = "{transfer}" }}')
    rows = f"x,a,{votes},list x,b,70,list x,c,8,list x,a,60,constituency x,b,30,constituency"
    rows += " y,a,50,constituency y,b,40,constituency y,c,39,constituency"
    law = f'system = "parallel"\n{law}'
    assert count_seats(law, rows, extra_columns=",ballot", totals=True) == expected


def test_parallel_list_seats_are_reported_by_region(count_seats):
    law = 'system = "parallel"\n' + format_law("list_tier.regions = { S = 1, N = 3 }")
    result = count_seats(law, "x,a,70 x,b,30 y,a,40 y,b,60", "x,1,N y,1,S")
    assert result == {"x a": 1, "y b": 1, "N a": 2, "N b": 1, "S b": 1}
    with pytest.raises(InputError, match=r"a\.csv.*'region'.*has no 'E'"):
        count_seats(law, "x,a,70 y,a,40", "x,1,N y,1,E")


def test_law_with_several_seats_in_a_district_needs_the_areas_table(count_seats):
    with pytest.raises(InputError, match="--areas: the law does not give the districts' seats"):
        count_seats("portugal", "x,a,70 x,b,30")
