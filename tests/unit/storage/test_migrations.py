import json

import pandas as pd

from forecast.domain import NATIONAL_ONLY, TABLE_COLUMNS
from forecast.storage.migrations import parse_run_record, upgrade_table
from tests.support.stub_deployment import build_forecast


def test_removed_error_keys_are_converted():
    run = build_forecast().run | {"format": 2, "error": {"sampling_only": True, "constituency": 3}}
    record = parse_run_record(json.dumps(run).encode())
    assert (record.method, record.error.area) == ("europe_elects", 3)


def test_list_vote_moves_are_kept_and_marked_national_only():
    for kind, column_count, expected in (
        ("mixed", 8, True),
        ("mixed", 11, None),
        ("plurality", 8, None),
    ):
        columns = TABLE_COLUMNS["moves"][:column_count]
        moves = pd.DataFrame({"area": ["", "A"]}).reindex(columns=columns, fill_value=0.0)
        table = upgrade_table("moves", moves, build_forecast(kind=kind, format=2).record, {})
        assert table.area.tolist() == ["", "A"] and (table.candidacy == 0).all()
        assert table.attrs.get(NATIONAL_ONLY) is expected
