import pytest

from forecast.config import PartySettings
from forecast.domain import StoredParty
from forecast.storage.party_codes import match_original_codes


@pytest.mark.parametrize(
    ("parties", "expected"),
    [
        ({"a": ("Renamed", "#333333"), "b": ("B", "#222222")}, {}),
        ({"b": ("A", "#333333"), "a": ("B", "#444444")}, {"b": "a", "a": "b"}),
        ({"x": ("X", "#111111"), "y": ("Y", "#333333")}, {"x": "a"}),
        ({"x": ("A", "#111111"), "a": ("New", "#333333")}, {"x": "a", "a": "a (reused)"}),
    ],
)
def test_parties_match_by_name_then_code_then_colour(parties, expected):
    previous = {
        code: StoredParty(name=code.upper(), colour=colour, pooled=False)
        for code, colour in (("a", "#111111"), ("b", "#222222"))
    }
    current = {
        code: PartySettings(name=name, colour=colour) for code, (name, colour) in parties.items()
    }
    assert match_original_codes(current, previous, {}) == expected
