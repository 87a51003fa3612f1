"""`init` on directories of synthetic published polls."""

import json
import re
import shutil
import tomllib

import pandas as pd
import pytest

import forecast
from tests.support.sandbox import ROOT

EXAMPLE = ROOT / "examples" / "from-polls"
POLLS = pd.DataFrame(
    {
        "Who": ["Alder", "Birch", "Alder", "Cedar"],
        "Closed": ["2031-05-02", "2031-05-03", "2031-05-04", "2031-05-05"],
        "Opened": ["2031-04-29", "2031-05-02", "2031-05-03", "2031-05-03"],
        "Asked": [1000, 2104, 1000, 1500],
        "Red": [40, 41, 40, 41],
        "Blue": [35, 34, 35, 34],
        "Green": [15, 15, 16, 14],
    }
)
POLL_COLUMNS = {"pollster": "Who", "start": "Opened", "end": "Closed", "sample_size": "Asked"}
CODES = [f"K{n}" for n in range(60)]
AREAS = pd.DataFrame({"Key": CODES})
RESULT = pd.DataFrame(
    [
        (code, party, votes + n)
        for n, code in enumerate(CODES)
        for party, votes in {"Red": 4000, "Blue": 3800, "Green": 1500, "Tiny": 20}.items()
    ],
    columns=["Where", "What", "Got"],
)


@pytest.fixture
def run_init(tmp_path):
    """Run `init` on uninformative file names. Returns the settings, and FIXMEs except polling day's."""

    def write_and_init(polls=POLLS, result=RESULT, areas=AREAS, *other_tables):
        for name, table in zip("abcdef", (polls, result, areas, *other_tables), strict=False):
            if table is not None:
                table.to_csv(tmp_path / f"{name}.csv", index=False)
        day, *fixmes = forecast.init(tmp_path / "election.toml")
        assert "polling_day" in day
        return tomllib.loads((tmp_path / "election.toml").read_text()), fixmes

    return write_and_init


def test_init_detects_tables_and_columns_by_content(run_init, tmp_path):
    file, fixmes = run_init(POLLS, RESULT, AREAS, RESULT[["Where", "What"]])
    assert file["tables"] == {
        "toplines": {"path": "a.csv", "columns": POLL_COLUMNS},
        "previous": {
            "path": "b.csv",
            "columns": {"area": "Where", "party": "What", "votes": "Got"},
            "recode": {"party": {"Tiny": "other"}},
        },
        "areas": {"path": "c.csv", "columns": {"area": "Key"}},
        "candidates": {
            "path": "d.csv",
            "columns": {"area": "Where", "party": "What"},
            "recode": {"party": {"Tiny": "other"}},
        },
    }
    assert (list(file["parties"]), fixmes) == (["Red", "Blue", "Green", "other"], [])
    assert (
        forecast.Project(tmp_path / "election.toml", tmp_path / "w").check("2031-05-06").problems
        == []
    )


def test_init_detects_long_format_polls(run_init):
    long = POLLS.melt(list(POLL_COLUMNS.values()), var_name="For", value_name="Got")
    file, fixmes = run_init(long.replace("Green", "Grn"))
    assert file["tables"]["toplines"]["columns"] == POLL_COLUMNS | {"party": "For", "share": "Got"}
    assert fixmes == ['# recode.party.Grn = "Green"  # FIXME: is this right?']


def test_init_maps_exact_party_matches_and_suggests_uncertain_ones(run_init):
    file, fixmes = run_init(POLLS.rename(columns={"Green": "Gren", "Red": "Red (%)"}))
    assert file["tables"]["toplines"]["columns"] == POLL_COLUMNS | {"Red": "Red (%)"}
    assert fixmes == ['# columns.Green = "Gren"  # FIXME: is this right?']


def test_init_adds_a_party_only_if_poll_totals_stay_within_100(run_init):
    file, fixmes = run_init(POLLS.assign(Certain=65, Violet=6, MoE=3))
    assert list(file["parties"]) == ["Red", "Blue", "Green", "Violet", "other"]
    assert file["tables"]["toplines"]["ignore"] == ["MoE", "Certain"]
    assert len(fixmes) == 1 and "Certain" in fixmes[0]


def test_init_detects_date_ranges_and_their_year_column(run_init):
    ranges = ["29 Apr – 2 May", "2–3 May", "3–4 May", "3–5 May"]
    file, _ = run_init(
        POLLS.drop(columns="Opened").assign(Closed=ranges, Yr=2031, Asked=[900, 2000] * 2)
    )
    columns = file["tables"]["toplines"]["columns"]
    assert (columns["dates"], columns["year"], columns["sample_size"]) == ("Closed", "Yr", "Asked")


def test_init_marks_an_ambiguous_date_format(run_init):
    _, fixmes = run_init(
        POLLS.drop(columns="Opened").assign(Closed=[f"0{n}/05/2031" for n in "2346"])
    )
    assert len(fixmes) == 1 and fixmes[0].startswith('# date_format = "%d/%m/%Y"')


@pytest.mark.parametrize(
    ("votes", "seats", "is_kept"), [(4100, 1, True), (900, 1, False), (900, 9, True)]
)
def test_init_pools_a_small_party_unless_it_won_a_seat(run_init, votes, seats, is_kept):
    result = RESULT.copy()
    result.loc[len(result)] = ["K0", "Isles", votes]
    file, _ = run_init(POLLS, result, AREAS.assign(seats=seats))
    assert ("Isles" in file["parties"]) == is_kept
    assert (
        "Tiny" not in file["parties"]
        and file["tables"]["previous"]["recode"]["party"]["Tiny"] == "other"
    )


def test_init_requires_a_law_for_multi_member_areas(run_init, tmp_path):
    run_init(POLLS, RESULT, AREAS.assign(Members=5))
    file = tmp_path / "election.toml"
    assert "sweden: Sweden, Riksdag" in file.read_text()
    assert "no law ''" in forecast.Project(file, tmp_path / "w").check("2031-05-06").problems[0]


def test_init_infers_ranked_ballots_from_transfers(run_init):
    pairs = [(a, b, 50) for a in POLLS.columns[4:] for b in POLLS.columns[4:] if a != b]
    file, _ = run_init(POLLS, RESULT, AREAS, pd.DataFrame(pairs, columns=["Out", "Next", "Part"]))
    assert file["tables"]["transfers"]["columns"] == {"from": "Out", "to": "Next", "share": "Part"}
    assert file["system"] == {"kind": "ranked"}


def test_init_uses_a_wide_result_as_the_area_table(run_init, tmp_path):
    wide = RESULT.pivot_table("Got", "Where", "What").reset_index().assign(**{"All valid": 9500})
    file, fixmes = run_init(POLLS, wide, None)
    assert (file["tables"]["areas"]["path"], fixmes) == ("b.csv", [])
    assert file["tables"]["previous"]["ignore"] == ["All valid"]
    assert (
        forecast.Project(tmp_path / "election.toml", tmp_path / "w").check("2031-05-06").problems
        == []
    )


def test_init_detects_maps_in_json_files(run_init, tmp_path):
    point = {"type": "Point", "coordinates": [0, 0]}
    shapes = [{"type": "Feature", "properties": {"ref": c}, "geometry": point} for c in CODES]
    (tmp_path / "x.json").write_text(json.dumps({"type": "FeatureCollection", "features": shapes}))
    (tmp_path / "y.json").write_text(json.dumps({"layout": "odd-r", "hexes": {}}))
    tables = run_init()[0]["tables"]
    assert tables["boundaries"] == {"path": "x.json", "columns": {"area": "ref"}}
    assert tables["hexes"] == {"path": "y.json"}


def test_init_does_not_mistake_personal_data_for_candidates(run_init, tmp_path):
    people = pd.DataFrame({"email": [f"zq{n}@x" for n in range(20)], "party": ["Red", "Blue"] * 10})
    run_init(POLLS, RESULT, AREAS, people)
    text = (tmp_path / "election.toml").read_text()
    assert "Not used: d.csv" in text and "zq" not in text


@pytest.fixture
def frame_cells():
    cells = [(code, age) for code in CODES[:3] for age in ("young", "old")]
    return pd.DataFrame(cells, columns=["area", "age"])


def test_init_detects_a_survey_alongside_polls(run_init, frame_cells):
    survey = pd.concat([frame_cells] * 10).assign(vote=["Red", "Blue", "Green", "Not sure"] * 15)
    file, fixmes = run_init(POLLS, RESULT, AREAS, survey, frame_cells.assign(weight=500))
    assert (file["tables"]["respondents"]["path"], file["tables"]["frame"]["path"]) == (
        "d.csv",
        "e.csv",
    )
    assert (list(file["parties"]), fixmes) == (["Red", "Blue", "Green", "other"], [])


def test_init_infers_an_opinion_question(tmp_path, frame_cells):
    survey = pd.concat([frame_cells] * 10).assign(Q7=["Agree", "Disagree", "Not sure"] * 20)
    survey.to_csv(tmp_path / "wave3.csv", index=False)
    frame_cells.assign(weight=500).to_csv(tmp_path / "frame.csv", index=False)
    forecast.init(tmp_path / "election.toml")
    file = tomllib.loads((tmp_path / "election.toml").read_text())
    assert file["tables"]["respondents"] == {"path": "wave3.csv", "columns": {"vote": "Q7"}}
    assert (list(file["parties"]), file["system"]["kind"]) == (["Agree", "Disagree"], "opinion")


def test_tutorial_reproduces_the_example_election_file(tmp_path):
    for table in EXAMPLE.glob("*.csv"):
        shutil.copy(table, tmp_path)
    file = tmp_path / "election.toml"
    tutorial = (ROOT / "docs" / "tutorial.md").read_text()
    assert [fixme in tutorial for fixme in forecast.init(file)] == [True, True]
    text = file.read_text().replace("# polling_day = 2030-05-02", "polling_day = 2031-05-08")
    file.write_text(text.replace("# columns.", "columns."))
    generated, shipped = (
        forecast.Project(each, tmp_path / "w", EXAMPLE)
        for each in (file, EXAMPLE / "election.toml")
    )
    for part in ("parties", "tables", "system", "polling_day"):
        assert getattr(generated.config, part) == getattr(shipped.config, part)
    shares = shipped.run("2031-05-06").national.set_index("party")["share"]
    assert shares["Lantern"] == pytest.approx(
        pd.read_csv(EXAMPLE / "polls.csv")["Lant"].mean(), abs=1
    )


def test_every_commented_choice_is_a_valid_setting(run_init, tmp_path):
    run_init()
    file = tmp_path / "election.toml"
    settings, choices = file.read_text().split("# Further choices.")
    settings = settings.replace("# polling_day = 2030", "polling_day = 2030")
    choices = choices.replace("PARTY", "Red").replace("FIRST", "Red").replace("SECOND", "Blue")
    laws = set(re.findall(r'law = "(\w+)"', choices))
    assert laws >= {"poland", "portugal", "finland", "netherlands", "denmark", "greece", "france"}
    blocks = re.findall(r"(?:^#   .*\n)+", choices, re.MULTILINE)[1:]
    office, assembly, *additions = (block.replace("#   ", "") for block in blocks)
    settings = settings[: settings.index("kind =")]
    for lines in (office + "".join(additions[-2:]), assembly, "".join(additions[:-2])):
        file.write_text(settings + lines)
        forecast.Project(file, tmp_path / "workspace")
