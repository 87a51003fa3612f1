"""`init` and `check` on the synthetic survey election."""

import re
import shutil

import pandas as pd
import pytest

import forecast
from forecast import InputError
from forecast.scaffolding.demo.survey_election import LAST_DAY


def test_init_maps_renamed_survey_columns_and_suggests_uncertain_recodes(sandbox):
    expected = sandbox.load_snapshot().sample.window
    names = {
        "area": "Seat",
        "vote": "Vote intention",
        "sex": "gender",
        "past_vote": "vote_2026",
        "date": "Interview day",
    }
    for path in sandbox.inputs.glob("respondents/*"):
        sandbox.edit_table(
            path,
            lambda rows: rows.replace({"college": "colleg", "dont_know": "Not sure"}).rename(
                columns=names
            ),
        )
    pd.read_parquet(sandbox.inputs / "frame.parquet").rename(columns={"weight": "N"}).to_csv(
        sandbox.inputs / "census.csv", index=False
    )
    (sandbox.inputs / "frame.parquet").unlink()
    with pytest.raises(InputError, match="exists already"):
        forecast.init(sandbox.file)
    sandbox.file.unlink()
    assert forecast.init(sandbox.file) == [
        '# recode.education.colleg = "college"  # FIXME: is this right?'
    ]
    assert (
        "'colleg' is not a level in the frame. Did you mean 'college'?"
        in sandbox.project.check().problems[0]
    )

    sandbox.replace_setting("# recode.education", "recode.education")
    report = sandbox.project.check()
    assert (report.problems, report.day) == ([], LAST_DAY)
    oldest = report.sample.set_index("level").loc["75+"]
    assert oldest.sample_pct > oldest.frame_pct
    assert (
        sandbox.project.run(LAST_DAY, quick=True).run["rows"]["dropped"] == expected.dropped_counts
    )


def test_check_fits_no_model(sandbox, monkeypatch):
    def fail_fit(*arguments):
        raise AssertionError("a model was fitted")

    monkeypatch.setattr("forecast.inference.pilot_runs.fit_laplace_approximation", fail_fit)
    shutil.rmtree(sandbox.workspace / "cache")
    assert sandbox.project.check(LAST_DAY).problems == []
    with pytest.raises(AssertionError, match="a model was fitted"):
        sandbox.load_snapshot()


def test_check_reports_every_problem_at_once(sandbox):
    def corrupt_cell(name, row, column, value):
        sandbox.edit_table(
            name, lambda rows: rows.assign(**{column: rows[column].mask(rows.index == row, value)})
        )

    corrupt_cell(f"respondents/{LAST_DAY}.csv", 3, "vote", "onion")
    corrupt_cell(f"respondents/{LAST_DAY}.csv", 8, "age", "old")
    corrupt_cell("respondents/2031-05-02.csv", 0, "date", "someday")
    corrupt_cell("previous.csv", 4, "votes", "-3")
    corrupt_cell("turnout.csv", 1, "sex", "femal")
    sandbox.replace_setting("boundaries.geojson", "boundary.geojson")
    sandbox.replace_setting("[model]", '[model]\nextra_terms = ["age:educaton", "regoin"]')
    problems = sandbox.project.check(LAST_DAY).problems
    for expected in (
        rf"inputs/respondents/{LAST_DAY}\.csv, 1 of its rows, column 'vote': 'onion'.*Did you mean '[uU]nion'",
        r"column 'age': 'old'",
        r"2031-05-02\.csv, 1 of its rows, column 'date': 'someday'",
        r"previous\.csv, row 6, column 'votes'",
        r"turnout\.csv, 1 of its rows, column 'sex'.*'female'",
        r"boundary\.geojson: no such file",
        r"Did you mean 'education'",
        r"Did you mean 'region'",
    ):
        assert [problem for problem in problems if re.search(expected, problem)], expected
    assert len(problems) == 8
