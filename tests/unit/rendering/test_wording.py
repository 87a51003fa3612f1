"""Headlines and phrases, from hand-written outlooks."""

import pytest

from forecast.rendering.view_models import PartyView
from forecast.rendering.wording.formatting import format_frequency
from forecast.rendering.wording.majoritarian import PluralityWording
from forecast.rendering.wording.outlook import Bloc, Outlook, Side
from forecast.rendering.wording.proportional import ListWording


def create_side(name, index, win_probability, majority_probability):
    return Side(
        PartyView(name, name, "#000000", index),
        40,
        30,
        50,
        members=[index],
        wins=win_probability,
        majority=majority_probability,
    )


@pytest.mark.parametrize(
    ("chance", "words"), [(0, "under 1 in 100"), (0.314, "31 in 100"), (1, "over 99 in 100")]
)
def test_frequency_is_never_certain(chance, words):
    assert format_frequency(chance) == words


@pytest.mark.parametrize(
    ("blocs", "headline"),
    [
        ({}, "A likely to come first"),
        ({"A and B": ([0, 1], 0.05)}, "Majority for A and B very unlikely"),
        ({"all": ([0, 1, 2], 1), "x": ([0], 0.2), "y": ([1, 2], 0.75)}, "Majority for y likely"),
        ({"x": ([0], 0.5), "y": ([1, 2], 0.45)}, "A close race for a majority"),
        ({"x": ([0], 0.1), "y": ([1], 0.1)}, "Both blocs likely to fall short"),
    ],
)
def test_proportional_headline_is_about_the_rival_blocs(blocs, headline):
    sides = [create_side("A", 0, 0.8, 0.1), create_side("B", 1, 0.2, 0)]
    named = [
        Bloc(name, members, 30 * len(members), 0, 99, chance)
        for name, (members, chance) in blocs.items()
    ]
    assert ListWording.format_headline(Outlook(sides, 51, 0, named)) == headline


def test_plurality_headline_is_in_the_balance_only_near_even_odds():
    def get_headline(first, second):
        sides = [create_side("a", 0, first, first), create_side("b", 1, second, second)]
        return PluralityWording.format_headline(Outlook(sides, 6, 1 - first - second))

    assert get_headline(0.5, 0.1) == "a majority in the balance"
    assert get_headline(0.25, 0.2) == "Too close to call"
