import pytest

import forecast


def count_seats(tmp_path, law, country, independent, *lists):
    rows = [f"{country},alone,{independent},independent"]
    rows += [f"{country},list {n},{votes},list" for n, votes in enumerate(lists)]
    (tmp_path / "v.csv").write_text("\n".join(["country,party,votes,kind", *rows]))
    return forecast.allocate(tmp_path / "v.csv", law).seats.tolist()


@pytest.mark.parametrize("law", ["ep2019", "ep2024"])
class TestShippedLaws:
    def test_cyprus_takes_its_quota_on_all_valid_votes(self, tmp_path, law):
        # The quota is 10,000. The last two seats go to remainders of 6,000 and 4,000.
        seats = count_seats(tmp_path, law, "CY", 18_000, 32_000, 6_000, 4_000)
        assert seats == [1, 3, 1, 1]

    def test_cyprus_rounds_the_quota_down(self, tmp_path, law):
        # 605 / 6 gives 100, so the remainders are 36, 35 and 34. At 100.83 the first is 32.7.
        assert count_seats(tmp_path, law, "CY", 100, 436, 35, 34) == [1, 5, 0, 0]

    def test_bulgaria_shares_the_other_seats_between_the_lists_alone(self, tmp_path, law):
        # 16 seats on 8,000 votes: 10.2, 3.6 and 2.2.
        assert count_seats(tmp_path, law, "BG", 4_000, 5_100, 1_800, 1_100) == [1, 10, 4, 2]
