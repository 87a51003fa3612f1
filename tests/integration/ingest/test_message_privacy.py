"""No message about a table of people gives an id, or what one row answered."""

import re
from itertools import combinations

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from shapely import box as square

from forecast.ingest.problems import collect_problems
from forecast.ingest.readers.ballots import read_blank_ballots
from forecast.ingest.readers.frame_table import read_frame
from forecast.ingest.readers.responses import read_responses
from forecast.ingest.readers.survey_window import build_survey_window
from forecast.population.frame_builder import build_frame
from forecast.population.turnout import build_turnout_model
from tests.support.sandbox import build_config

DAY = pd.Timestamp("2031-05-06").date()
ANSWER = r"harbour|union|wont_vote|'voted'[^:]|did_not_vote"
COLUMNS_BY_ROLE = {
    "respondents": ["id", "date", "area", "age", "vote", "weight"],
    "turnout": ["id", "area", "age", "voted", "weight"],
    "start": ["id", "area", "age", "vote", "weight"],
    "impute": ["id", "area", "age", "vote", "weight"],
}


def generate_people(count=120, waves=1):
    rng = np.random.default_rng(0)
    columns = {
        "id": [f"zq{n:x}" for n in range(count)],
        "date": str(DAY),
        "area": rng.choice(["N1", "N2"], count),
        "age": rng.choice(["18-44", "45+"], count),
        "vote": ["wont_vote", *rng.choice(["harbour", "union"], count - 1)],
        "voted": rng.choice(["voted", "did_not_vote"], count),
        "weight": rng.uniform(0.5, 2, count).round(2),
    }
    return pd.concat([pd.DataFrame(columns)] * waves, ignore_index=True)


@pytest.fixture
def collect_messages(tmp_path):
    """Return a function that reads `text` as the table `role`, and joins all problem messages."""
    file, cells, areas = (tmp_path / f"{name}.csv" for name in ("people", "cells", "areas"))
    cells.write_text("area,age,weight\nN1,18-44,5\nN1,45+,5\nN2,18-44,5\nN2,45+,5")
    areas.write_text("area\nN1\nN2")

    def write_and_read(role, text, **start):
        file.write_text(text)
        tables = {"respondents": file, "turnout": file, "areas": areas}
        steps = {
            "start": [{"step": "start", "table": {"path": file, **start}}],
            "impute": [
                {"step": "start", "table": cells},
                {"step": "impute", "variable": "vote", "survey": file},
            ],
        }.get(role, [])
        config = build_config(
            parties=["harbour", "union"],
            tables=tables | ({} if steps else {"frame": cells}) | start,
            frame=steps,
            window={"minimum": 1},
        )
        (ballot,), problems = read_blank_ballots(config).values(), []
        with collect_problems(problems):
            if steps:
                frame, _ = build_frame(config, tmp_path / "built")
                problems += [
                    f"It would publish {level}."
                    for name in frame.variables
                    for level in [name, *frame.get_levels(name)]
                    if "zq" in level
                ]
            elif role == "turnout":
                frame = read_frame(config, ballot.areas.codes)
                build_turnout_model(config, config.tables.turnout, ballot, frame)
            else:
                frame = read_frame(config, ballot.areas.codes)
                build_survey_window(
                    read_responses(config, [file], ballot, frame, DAY), config, frame, []
                )
        return "\n".join(problems).replace(str(tmp_path), "")

    return write_and_read


@pytest.mark.parametrize("role", COLUMNS_BY_ROLE)
def test_swapped_headers_leak_no_id_or_answer(collect_messages, role):
    rows = generate_people()[COLUMNS_BY_ROLE[role]]
    assert collect_messages(role, rows.to_csv(index=False)) == ""
    for column, other_column in combinations(rows.columns, 2):
        messages = collect_messages(
            role,
            rows.rename(columns={column: other_column, other_column: column}).to_csv(index=False),
        )
        assert "zq" not in messages, (column, other_column)
        assert not re.search(rf"row \d.*: .*({ANSWER})", messages), (column, other_column)


@pytest.mark.parametrize("role", COLUMNS_BY_ROLE)
@pytest.mark.parametrize("header", ["", ",,,,\n"], ids=["missing", "blank"])
def test_data_row_is_never_quoted_as_header(collect_messages, role, header):
    messages = collect_messages(
        role, header + generate_people()[COLUMNS_BY_ROLE[role]].to_csv(index=False, header=False)
    )
    assert "the header is missing" in messages and not re.search(f"zq|{ANSWER}", messages)


@pytest.mark.parametrize(
    "rows", [generate_people(1), generate_people(3), generate_people(40, waves=12)], ids=len
)
def test_ids_are_hidden_in_tiny_file_and_panel(collect_messages, rows):
    rows = rows[COLUMNS_BY_ROLE["respondents"]]
    swapped = rows.rename(columns={"id": "vote", "vote": "id"})
    for text in (swapped.to_csv(index=False), rows.to_csv(index=False, header=False)):
        messages = collect_messages("respondents", text)
        assert messages and "zq" not in messages


def test_ids_are_hidden_when_matched_to_outlines(collect_messages, tmp_path):
    shapes = gpd.GeoDataFrame({"area": ["N1", "N2"]}, geometry=[square(0, 0, 1, 1)] * 2, crs=3857)
    shapes.to_file(tmp_path / "map.geojson")
    swapped = generate_people()[COLUMNS_BY_ROLE["start"]].rename(
        columns={"id": "area", "area": "id"}
    )
    messages = collect_messages(
        "start", swapped.to_csv(index=False), boundaries=tmp_path / "map.geojson"
    )
    assert "outline" in messages and "zq" not in messages


@pytest.mark.parametrize("count", [1, 100])
def test_misspelt_label_is_quoted_without_row_number(collect_messages, count):
    rows = generate_people()[COLUMNS_BY_ROLE["respondents"]]
    rows.loc[: count - 1, "vote"] = "harbor"
    messages = collect_messages("respondents", rows.to_csv(index=False))
    assert messages.startswith(f"/people.csv, {count} of its rows, column 'vote': 'harbor' is not")
    assert messages.endswith("Did you mean 'harbour'?")


def test_unquotable_value_is_reported_by_row_number(collect_messages):
    rows = generate_people()[COLUMNS_BY_ROLE["respondents"]]
    rows.loc[5, "area"] = "N77"
    messages = collect_messages("respondents", rows.to_csv(index=False))
    assert (
        "row 7, column 'area': the value is not one of the areas" in messages
        and "N77" not in messages
    )


def test_only_poll_sources_may_be_remote():
    tables = {"respondents": "r", "frame": "f", "toplines": "https://example.org/polls.csv"}
    config = build_config(parties=["a", "b"], tables=tables)
    assert config.tables.toplines.address == tables["toplines"]
    with pytest.raises(ValueError, match="only respondents, toplines and polls"):
        build_config(parties=["a", "b"], tables=tables | {"turnout": tables["toplines"]})
