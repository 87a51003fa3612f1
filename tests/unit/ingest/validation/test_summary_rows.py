"""The rules for unlabelled sums, which list tables and vote returns share."""

import numpy as np
import pandas as pd
import pytest

from forecast.ingest.validation.summary_rows import find_area_sums, find_party_sums


def build_rows(*votes_by_area):
    rows = [
        (0, f"area{area}", f"party{party}", float(count))
        for area, votes in enumerate(votes_by_area)
        for party, count in enumerate(votes)
    ]
    return pd.DataFrame(rows, columns=["count", "area", "party", "votes"])


@pytest.mark.parametrize(
    ("votes_by_area", "expected"),
    [
        ([[611, 407, 1018], [305, 512, 817]], {"party2"}),
        ([[611, 407, 1018, 93]], {"party2"}),
        ([[611, 407, 1018], [305, 512, 816]], set()),
        ([[600, 400, 200]], set()),
        ([[611, 611], [305, 305]], set()),
    ],
    ids=["total", "subtotal", "one contest only", "round numbers", "ties"],
)
def test_party_is_a_sum_only_beyond_coincidence(votes_by_area, expected):
    rows = build_rows(*votes_by_area)
    assert (
        set(rows.party[find_party_sums(rows, np.array([]), np.zeros(len(rows), bool))]) == expected
    )


@pytest.mark.parametrize(
    ("votes_by_area", "expected"),
    [
        ([[611, 407], [305, 512], [916, 919]], {"area2"}),
        ([[600, 400], [300, 500], [900, 900]], set()),
    ],
)
def test_area_is_a_sum_unless_numbers_are_round(votes_by_area, expected):
    rows = build_rows(*votes_by_area)
    assert set(rows.area[find_area_sums(rows)]) == expected
