"""What `init` writes for area codes, wide surveys, and labels that must not be pooled silently."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import forecast
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.election import read_election

RESULT = "results-2027.csv"


def run_init(sandbox):
    """Return the parsed file, and the FIXME lines that the unmodified example does not have."""
    sandbox.file.unlink(missing_ok=True)
    fixmes = [x for x in forecast.init(sandbox.file) if "polling_day" not in x and "Lant" not in x]
    sandbox.file.write_text(
        sandbox.file.read_text().replace("# columns.Lantern", "columns.Lantern")
    )
    return tomllib.loads(sandbox.file.read_text()), fixmes


def find_problems(sandbox):
    return "\n".join(sandbox.project.check("2031-05-06").problems)


def sum_previous_votes(sandbox):
    return read_election(sandbox.project.config).main_ballot.previous_votes.sum()


def add_result_rows(sandbox, votes_by_label, area_count=25):
    codes = sandbox.read_table(RESULT).Code.unique()[:area_count]
    rows = [(code, label, votes) for label, votes in votes_by_label.items() for code in codes]
    sandbox.edit_table(
        RESULT, lambda table: pd.concat([table, pd.DataFrame(rows, columns=table.columns)])
    )


def rename_first_row(sandbox, name, old, new):
    rows = sandbox.read_table(name)
    rows.loc[rows.Party.eq(old).idxmax(), "Party"] = new
    rows.to_csv(sandbox.inputs / name, index=False)


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(("code", "name"), [("gss_id", "constituency_name"), ("ref", "seat")])
def test_init_distinguishes_area_codes_from_names(copy_case, code, name, is_long):
    sandbox = copy_case("init-swaps-code-and-name")
    result = sandbox.read_table("result.csv").rename(
        columns={"gss_id": code, "constituency_name": name}
    )
    if is_long:
        result[[name, code]].to_csv(sandbox.inputs / "areas.csv", index=False)
        result = result.drop(columns="electorate").melt(
            [name, code], var_name="party", value_name="votes"
        )
    result.to_csv(sandbox.inputs / "result.csv", index=False)
    tables = run_init(sandbox)[0]["tables"]
    assert tables["areas"]["columns"] == {"area": code, "name": name}
    assert tables["previous"]["columns"] == {"area": code}
    assert not find_problems(sandbox)


def test_init_keys_areas_by_name_if_another_table_has_only_names(copy_case):
    sandbox = copy_case("init-swaps-code-and-name")
    standing = sandbox.read_table("result.csv").drop(columns=["gss_id", "electorate"])
    standing = standing.melt("constituency_name", var_name="party").drop(columns="value")
    standing.to_csv(sandbox.inputs / "candidates.csv", index=False)
    assert run_init(sandbox)[0]["tables"]["areas"]["columns"]["area"] == "constituency_name"
    assert not find_problems(sandbox)


@pytest.mark.parametrize("answers", [["yes", "no"], [0, 25, 50, 100]])
def test_init_column_reads_grow_linearly_with_column_count(copy_case, monkeypatch, answers):
    sandbox, reads, read_text = copy_case("init-wide-survey"), [], Table.read_text
    monkeypatch.setattr(
        Table, "read_text", lambda *arguments: reads.append(1) or read_text(*arguments)
    )
    survey = sandbox.read_table("survey.csv").iloc[:, :5]

    def count_reads(column_count):
        views = pd.DataFrame(np.random.default_rng(0).choice(answers, (len(survey), column_count)))
        survey.join(views.add_prefix("view_")).to_csv(sandbox.inputs / "survey.csv", index=False)
        reads.clear()
        assert list(run_init(sandbox)[0]["parties"]) == ["Amber", "Slate"]
        return len(reads)

    assert count_reads(60) <= 3 * count_reads(20)


def test_init_lists_minor_labels_so_that_a_new_label_is_an_error(copy_case):
    sandbox, minor = copy_case(), {f"Zq{number}": 1 + number % 7 for number in range(200)}
    add_result_rows(sandbox, minor, area_count=1)
    settings, fixmes = run_init(sandbox)
    assert "takes_rest" not in sandbox.file.read_text() and not fixmes
    assert settings["tables"]["previous"]["recode"]["party"] == dict.fromkeys(
        [*minor, "Anglers"], "other"
    )
    assert not find_problems(sandbox)
    add_result_rows(sandbox, {"Newcomers": 5}, area_count=1)
    assert "'Newcomers' is not one of the parties" in find_problems(sandbox)


@pytest.mark.parametrize("is_wide", [False, True])
def test_init_excludes_statistics_from_the_result(copy_case, is_wide):
    sandbox, statistics = (
        copy_case(),
        {"Registered voters": 90_000, "Ballots cast": 60_000, "Blank": 40},
    )
    expected = sum_previous_votes(sandbox)
    add_result_rows(sandbox, statistics)
    if is_wide:
        sandbox.edit_table(
            RESULT,
            lambda rows: rows.pivot(index="Code", columns="Party", values="Votes").reset_index(),
        )
    settings, fixmes = run_init(sandbox)
    previous = settings["tables"]["previous"]
    assert set(previous["ignore"] if is_wide else previous["drop"]["party"]) == set(statistics)
    assert not fixmes and sum_previous_votes(sandbox) == expected


def test_init_marks_a_large_unpolled_label(copy_case):
    sandbox = copy_case()
    add_result_rows(sandbox, {"Röstberättigade": 90_000})
    [fixme] = run_init(sandbox)[1]
    assert "Röstberättigade" in fixme and "If it is not votes" in fixme


@pytest.mark.parametrize("table", [RESULT, "candidates.csv"])
@pytest.mark.parametrize("label", ["Harbor", "Harbour Co-op", "Coastal Harbour"])
def test_init_suggests_a_recode_for_a_variant_label(copy_case, table, label):
    sandbox = copy_case()
    sandbox.read_table(RESULT)[["Code", "Party"]].to_csv(
        sandbox.inputs / "candidates.csv", index=False
    )
    rename_first_row(sandbox, table, "Harbour", label)
    settings, [fixme] = run_init(sandbox)
    assert label not in settings["parties"]
    assert fixme.startswith("# recode.party.") and '= "Harbour"' in fixme
    assert repr(label) in find_problems(sandbox)
    sandbox.replace_setting(fixme, fixme.removeprefix("# "))
    assert not find_problems(sandbox)


def test_init_pools_and_marks_a_similar_label_that_opposed_the_party(copy_case):
    sandbox = copy_case()
    add_result_rows(sandbox, {"Old Harbour": 50}, area_count=2)
    assert run_init(sandbox)[1] == [
        'recode.party."Old Harbour" = "other"  # FIXME: or is it "Harbour"?'
    ]


def test_init_marks_a_pooled_label_that_won_an_area(copy_case):
    sandbox = copy_case()
    add_result_rows(sandbox, {"Independent": 30_000}, area_count=1)
    add_result_rows(sandbox, {"Independent": 100}, area_count=1)
    assert run_init(sandbox)[1] == [
        'recode.party.Independent = "other"  # FIXME: it may have won a seat'
    ]


def test_init_does_not_pool_a_large_party_that_no_longer_stands(copy_case):
    sandbox = copy_case()
    sandbox.read_table(RESULT)[["Code", "Party"]].to_csv(
        sandbox.inputs / "candidates.csv", index=False
    )
    add_result_rows(sandbox, {"Pioneers": 9_000})
    [fixme] = run_init(sandbox)[1]
    assert fixme.startswith("# recode.party.Pioneers")
    assert "'Pioneers' is not one of the parties" in find_problems(sandbox)


def test_takes_rest_does_not_pool_an_unknown_survey_answer(copy_case):
    sandbox = copy_case("age-999")
    sandbox.replace_setting(
        '["Amber", "Slate"]', "{ Amber = {}, Slate = {}, other = { takes_rest = true } }"
    )
    sandbox.edit_table(
        "respondents.csv",
        lambda rows: rows.assign(age=50, vote=rows.vote.mask(rows.index < 20, "Fern")),
    )
    assert "'Fern' is not a party" in find_problems(sandbox)
