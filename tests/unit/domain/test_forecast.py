import pickle
from dataclasses import replace

import pytest

from forecast.errors import FitError
from tests.support.stub_deployment import build_forecast


def test_tables_are_accessible_by_attribute_and_by_name():
    forecast = pickle.loads(pickle.dumps(build_forecast(red_share=60)))
    assert forecast.tables.national is forecast.tables["national"] is forecast.national
    assert forecast.get_area_simulations().tolist() == [[[60, 40]]]
    assert forecast.run["as_of"] == "2031-05-01T23:59:59Z"


def test_absent_table_is_none_and_not_in_the_mapping():
    tables = build_forecast().tables
    assert tables.seats is None and "seats" not in tables
    with pytest.raises(KeyError):
        tables["seats"]


@pytest.mark.parametrize(("name", "column"), [("areas", "low"), ("simulated_shares", "blue")])
def test_table_with_a_missing_column_is_refused(name, column):
    forecast = build_forecast()
    tables = {**forecast.tables, name: forecast.tables[name].drop(columns=column)}
    with pytest.raises(FitError, match=f"'{name}' must begin with the columns .*'{column}'"):
        replace(forecast, tables=tables)


def test_replaced_table_is_loaded_once_on_first_access():
    original, loaded = build_forecast(), []

    def load_table():
        loaded.append(original.areas[:1])
        return loaded[-1]

    forecast = replace(original.replace_table("areas", load_table), record=original.record)
    assert "areas" in forecast.tables and forecast.national is original.national and not loaded
    assert forecast.areas is forecast.areas is loaded[0] and len(loaded) == 1
    assert original.replace_table("groups", load_table).tables.groups is None
