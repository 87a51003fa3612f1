"""The numbers of each version of the method. If they change, raise METHOD and record new ones."""

from io import StringIO

import pandas as pd
import pytest

from tests.support.golden import CASES, GOLDEN_DIRECTORY, compute_outputs, format_outputs


@pytest.mark.parametrize("case", CASES)
def test_tables_match_golden_outputs(case, tmp_path):
    expected = pd.read_json(GOLDEN_DIRECTORY / f"{case}.json.xz", typ="series").to_dict()
    actual = format_outputs(compute_outputs(case, tmp_path))
    assert set(actual) == set(expected)
    for name in expected:
        tables = (pd.read_csv(StringIO(texts[name])) for texts in (actual, expected))
        pd.testing.assert_frame_equal(*tables, check_dtype=False, rtol=1e-3, atol=2e-3, obj=name)
