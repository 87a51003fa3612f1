import pytest

from forecast.runtime import find_near_misses, find_similar_labels

PARTIES = ["Harbour", "Union", "Green Future Alliance"]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Harbor", ["Harbour"]),
        ("HARBOUR (%)", ["Harbour"]),
        ("Har", ["Harbour"]),
        ("GFA", ["Green Future Alliance"]),
        ("The Farmers and Workers Union", ["Union"]),
        ("Lantern", []),
    ],
)
def test_misspellings_abbreviations_and_shared_words_are_similar(label, expected):
    assert find_similar_labels(label, PARTIES) == expected


def test_most_similar_name_is_first():
    assert find_similar_labels("Gren", ["Grenadiers", "Green"]) == ["Green", "Grenadiers"]


@pytest.mark.parametrize(
    ("label", "options", "expected"),
    [
        ("harbor", {}, ["harbour"]),
        ("gfa", {"match_words": True}, []),
        ("ha", {}, ["harbour"]),
        ("ha", {"min_prefix_length": 3}, []),
        ("future", {}, []),
        ("future", {"match_words": True}, ["green_future_alliance"]),
    ],
)
def test_near_misses_exclude_acronyms_and_follow_options(label, options, expected):
    assert find_near_misses(label, ["harbour", "green_future_alliance"], **options) == expected
