"""`init` must not copy personal data into the election file."""

from itertools import combinations

import pandas as pd
import pytest

import forecast

PEOPLE = pd.DataFrame(
    {
        "id": [f"zq{n}" for n in range(60)],
        "area": ["N1", "N2"] * 30,
        "age": ["young"] * 30 + ["old"] * 30,
        "vote": ["harbour", "union", "union"] * 19 + ["harbour", "harbour", "meadow"],
    }
)


@pytest.fixture
def run_init(tmp_path):
    def write_and_init(text):
        file = tmp_path / "election.toml"
        file.unlink(missing_ok=True)
        (tmp_path / "frame.csv").write_text("area,age,weight\nN1,young,5\nN1,old,5\nN2,old,5")
        (tmp_path / "respondents.csv").write_text(text)
        forecast.init(file)
        return file.read_text()

    return write_and_init


@pytest.mark.parametrize("title", ["", "Wave 3,,,,\n"])
def test_init_ignores_a_blank_first_header(run_init, title):
    plain = run_init(PEOPLE.to_csv(index=False))
    assert run_init(title + PEOPLE.to_csv()) == plain
    assert "meadow = {" in plain and "FIXME" not in plain.partition("\n")[2]


def test_init_discloses_no_id_if_headers_are_swapped(run_init):
    for one, other in combinations(PEOPLE.columns, 2):
        text = run_init(PEOPLE.rename(columns={one: other, other: one}).to_csv(index=False))
        assert "zq" not in text, (one, other)


@pytest.mark.parametrize("rows", [1, 60])
def test_init_skips_a_file_with_no_header(run_init, rows):
    text = run_init(PEOPLE.head(rows).to_csv(index=False, header=False))
    assert "Not used: respondents.csv" in text and "zq" not in text and "harbour" not in text
