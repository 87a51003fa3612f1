"""An anomaly holds a real run until its input is corrected or an editor accepts it."""

from datetime import timedelta

import pandas as pd

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import get_states

EVE = LAST_DAY - timedelta(1)
LAST_FILE, EVE_FILE = f"respondents/{LAST_DAY}.csv", f"respondents/{EVE}.csv"


def test_flagged_file_holds_its_day_and_is_excluded_from_the_next(sandbox):
    original = sandbox.read_table(EVE_FILE)
    swapped_votes = original.vote.replace({"harbour": "union", "union": "harbour"})
    sandbox.edit_table(EVE_FILE, lambda rows: rows.assign(vote=swapped_votes))
    assert "A run would be held, because the delivery" in sandbox.project.check(EVE).problems[0]
    assert get_states(sandbox.project.backfill(EVE, LAST_DAY, quick=True)) == ["held", "released"]
    run = sandbox.project.forecast().run
    assert run["rows"]["dropped"]["set_aside"] == 500
    assert f"500 interviews dated {EVE}" in (sandbox.public / "method.html").read_text()
    assert sandbox.project.reproduce().day == LAST_DAY

    (sandbox.inputs / EVE_FILE).unlink()
    assert sandbox.load_snapshot().hashes == run["hashes"]
    original.to_csv(sandbox.inputs / EVE_FILE, index=False)
    assert get_states(sandbox.project.backfill(EVE, LAST_DAY, quick=True)) == ["released"] * 2
    assert "set_aside" not in sandbox.project.forecast().run["rows"]["dropped"]


def test_releasing_a_day_accepts_its_delivery_and_its_frame(sandbox):
    sandbox.edit_table(EVE_FILE, lambda rows: rows.assign(age="75+"))
    frame = pd.read_parquet(sandbox.inputs / "frame.parquet")
    frame.query("area != 'A003' or age != '30-44'").to_parquet(
        sandbox.inputs / "frame.parquet", index=False
    )
    detail = sandbox.project.backfill(EVE, EVE, quick=True).days[EVE].detail
    assert "nobody with age '30-44' in 'A003'" in detail
    assert "points in 'age'" in sandbox.project.publish(EVE).describe()
    assert sandbox.project.check(LAST_DAY).problems == []
    assert "set_aside" not in sandbox.project.run(LAST_DAY, quick=True).run["rows"]["dropped"]
    assert sandbox.project.forecast().day == LAST_DAY


def test_correction_that_changes_no_answer_ends_the_hold(sandbox):
    sandbox.edit_table(LAST_FILE, lambda rows: pd.concat([rows, rows]))
    assert get_states(sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)) == ["held"]
    sandbox.edit_table(LAST_FILE, lambda rows: rows.drop_duplicates())
    assert get_states(sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)) == ["released"]
