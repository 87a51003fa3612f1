"""With renamed files and columns, `init` reproduces the forecast of a real election's own file."""

import re
import tomllib
from datetime import timedelta

import pandas as pd
import pytest

import forecast
from tests.support.sandbox import Sandbox

FILES = {
    "gb2019": {"toplines": "wiki table", "previous": "HoC-GE2017", "areas": "lookup", "candidates": "sopn"},
    "ca2019": {"toplines": "sondages", "previous": "table12", "areas": "ridings", "candidates": "noms"},
    "us2016": {"toplines": "export", "previous": "pres12", "areas": "college", "candidates": "tickets"},
}  # fmt: skip
COLUMNS = {
    "gb2019": {
        "pollster": "Polling company", "start": "Fieldwork began", "end": "Fieldwork ended",
        "sample_size": "Base", "area": "ONS ID", "name": "Constituency", "region": "Region name",
        "electorate": "Registered voters", "party": "Party abbreviation", "votes": "Ballots",
        "con": "Con", "lab": "Lab", "ld": "Lib Dem", "green": "Greens", "other": "Others",
    },
    "ca2019": {
        "pollster": "Maison", "start": "Début", "end": "Fin", "sample_size": "Échantillon",
        "area": "FED", "name": "Nom", "region": "Zone", "electorate": "Inscrits", "party": "Parti",
        "votes": "Voix", "lib": "LIB %", "con": "CON %", "ndp": "NDP %", "bq": "BQ %",
    },
    "us2016": {
        "pollster": "survey_house", "start": "startdate", "end": "enddate", "sample_size": "obs",
        "area": "postal", "name": "State", "region": "Census region", "seats": "EV",
        "party": "Ticket", "votes": "Popular vote", "dem": "Democrat", "rep": "Republican",
    },
}  # fmt: skip
EDITED = {
    "gb2019": ["polling_day", "columns.green", "columns.ld"],
    "ca2019": ["polling_day", "columns.region", "columns.electorate"],
    "us2016": ["polling_day", "columns.dem", "columns.rep"],
}


def accept_suggestions(file, polling_day):
    """Set `polling_day` and uncomment every suggestion. Returns the keys of the changed lines."""
    before = file.read_text().replace("2030-05-02", str(polling_day)).splitlines()
    after = [re.sub(r"^# (\S+ = .*FIXME)", r"\1", line) for line in before]
    file.write_text("\n".join(after))
    return [new.split()[0] for old, new in zip(before, after, strict=True) if old != new]


@pytest.mark.parametrize("case", FILES)
def test_init_reproduces_the_reference_forecast(shared_data, tmp_path, case):
    generated, reference = Sandbox(tmp_path / "generated"), Sandbox(tmp_path / "reference")
    reference.file = shared_data / "seats" / case / "election.toml"
    generated.inputs.mkdir(parents=True)
    for table, name in FILES[case].items():
        rows = pd.read_csv(
            reference.file.with_name(f"{table}.csv"), dtype=str, keep_default_na=False
        )
        rows.rename(columns=COLUMNS[case]).to_csv(generated.inputs / f"{name}.csv", index=False)
    polling_day = tomllib.loads(reference.file.read_text())["polling_day"]
    eve = polling_day - timedelta(1)

    forecast.init(generated.file)
    assert sorted(accept_suggestions(generated.file, polling_day)) == sorted(EDITED[case])
    assert generated.project.check(eve).problems == []
    forecasts = generated.compute_forecast(eve), reference.compute_forecast(eve)

    def compute_max_difference(table, column):
        actual, expected = (
            each.tables[table].set_index(["area", "party"] if table == "areas" else "party")[column]
            for each in forecasts
        )
        assert set(actual.index) == set(expected.index)
        return (actual - expected).abs().max()

    assert compute_max_difference("national", "share") < 0.01
    assert compute_max_difference("areas", "share") < 0.01
    # Two runs of 10,000 simulations differ in a probability of 0.5 with a standard error of 0.007.
    assert compute_max_difference("areas", "win_probability") < 0.03
    assert compute_max_difference("seats", "majority_probability") < 0.025
