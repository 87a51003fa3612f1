"""The favourite, lead and rating of one contest."""

import pytest

from forecast.rendering.wording.rating_scales import BY_CHANCE
from tests.support.pages import create_contest


@pytest.mark.parametrize(
    ("rows", "challenger", "lead"),
    [
        ([(65, 0.99, True), (20, 0, True), (12.5, 0, True), (2.5, 0.01, True)], "b", 45),
        ([(40, 0.2, True), (31, 0.3, True), (29, 0.5, True)], "a", -11),
        ([(50, 1, True), (30, 0, False), (20, 0, True)], "c", 30),
        ([(70, 1, True), (30, 0, False)], "b", 40),
    ],
)
def test_lead_is_over_the_largest_rival_by_share(rows, challenger, lead):
    contest = create_contest(*rows)
    assert (contest.challenger.party.code, contest.lead) == (challenger, lead)


@pytest.mark.parametrize(
    ("chance", "word"), [(0.5949, "Toss-up"), (0.596, "Lean"), (0.946, "Safe")]
)
def test_rating_follows_the_rounded_probability(chance, word):
    contest = create_contest((50, chance, True))
    assert BY_CHANCE.words[contest.rating] == word
