"""Which responses a forecast day uses."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.input_reading import merge_daily_files, read_survey_window

LAST_FILE = f"respondents/{LAST_DAY}.csv"


def test_every_row_is_used_or_counted(sandbox):
    days = [LAST_DAY - timedelta(n) for n in reversed(range(7))]
    rows = pd.concat(sandbox.read_table(f"respondents/{day}.csv") for day in days)
    latest = rows.drop_duplicates("id", keep="last")
    window = read_survey_window(sandbox)
    assert window.dropped_counts == {
        "answered_again": len(rows) - len(latest),
        "not_voting": (latest.vote == "wont_vote").sum(),
        "undecided": (latest.vote == "dont_know").sum(),
    }
    assert len(window.survey) + sum(window.dropped_counts.values()) == len(rows)
    assert np.bincount(window.survey.outcome)[0] == (latest.vote == "harbour").sum()
    assert window.fieldwork == (days[0], days[-1])


def test_unequal_weights_are_noted(sandbox):
    assert read_survey_window(sandbox).notes == []
    merge_daily_files(sandbox, lambda rows: rows.assign(weight=np.where(rows.index % 10, 1e-6, 1)))
    window = read_survey_window(sandbox)
    heavy_count = (window.survey.weight == 1).sum()
    assert f"{window.respondent_count:,} answers count as {heavy_count}." in window.notes[0]


def test_single_shuffled_file_gives_same_window(sandbox):
    daily = read_survey_window(sandbox)
    merge_daily_files(sandbox, lambda rows: rows.sample(frac=1, random_state=1))
    single = read_survey_window(sandbox)
    assert single.fingerprint == daily.fingerprint
    assert single.dropped_counts["before_window"] == 1500


def test_rows_after_forecast_day_have_no_effect(sandbox):
    day = LAST_DAY - timedelta(2)
    merge_daily_files(sandbox)
    before = sandbox.compute_forecast(day, quick=True)

    def corrupt_later_rows(rows):
        is_later = rows.date > str(day)
        rows.loc[is_later, "id"] = rows.id[~is_later].tail(is_later.sum()).to_numpy()
        rows.loc[is_later, ["vote", "area", "age", "date"]] = [
            "nonsense",
            "nowhere",
            "old",
            "2032-01-01",
        ]
        return pd.concat([rows[is_later].head(700), rows[~is_later]])

    merge_daily_files(sandbox, corrupt_later_rows)
    after = sandbox.compute_forecast(day, quick=True)
    assert (after.run["hashes"], after.run["rows"]) == (before.run["hashes"], before.run["rows"])
    for name, table in before.tables.items():
        pd.testing.assert_frame_equal(after.tables[name], table, check_exact=True)


def test_file_dated_after_forecast_day_is_not_opened(sandbox):
    sandbox.replace_setting("respondents/{date}.csv", "respondents")
    (sandbox.inputs / LAST_FILE).write_bytes(b"\xff broken")
    assert sandbox.load_snapshot(LAST_DAY - timedelta(1)).sample.window.respondent_count > 2500


def test_undated_file_is_one_window(sandbox):
    merge_daily_files(sandbox, lambda rows: rows.drop(columns=["date", "id"]))
    window = read_survey_window(sandbox)
    assert window.fieldwork is None
    assert len(window.survey) + sum(window.dropped_counts.values()) == 5000


def test_vote_for_absent_party_is_pooled_or_dropped(sandbox, world):
    codes = world.geography["area"].to_numpy()
    with_other = codes[~world.standing[:, 3] & world.standing[:, 4]][0]
    without_other = codes[~world.standing[:, 3] & ~world.standing[:, 4]][0]
    extra = {
        "id": ["x", "y", "z"],
        "area": [with_other, with_other, without_other],
        "vote": "Coast First",
    }
    sandbox.edit_table(LAST_FILE, lambda rows: pd.concat([rows, rows.head(3).assign(**extra)]))
    window = read_survey_window(sandbox)
    assert (window.counted_as_other, window.dropped_counts["party_not_standing"]) == (2, 1)


def test_withdrawal_leaves_earlier_days_unchanged(sandbox):
    previous_day = LAST_DAY - timedelta(1)
    before = sandbox.load_snapshot(previous_day).hashes
    sandbox.edit_table(
        "candidates.csv",
        lambda rows: rows.assign(withdrawn=np.where(rows.index == 2, str(LAST_DAY), "")),
    )
    assert sandbox.load_snapshot(previous_day).hashes == before
    areas = sandbox.compute_forecast(LAST_DAY, quick=True).areas
    assert "meadow" not in set(areas.query("area == 'A001'").party)


def test_area_without_respondents_is_estimated(sandbox):
    merge_daily_files(sandbox, lambda rows: rows[rows.area != "A003"])
    area = sandbox.compute_forecast(LAST_DAY, quick=True).areas.query("area == 'A003'")
    truth = sandbox.read_table("truth/results.csv").query("area == 'A003'").votes.astype(int)
    assert area.share.sum() == pytest.approx(100)
    assert np.abs(area.share.to_numpy() - 100 * truth.to_numpy() / truth.sum()).max() < 8


def test_respondents_with_missing_predictor_are_kept(sandbox):
    expected = read_survey_window(sandbox).respondent_count
    sandbox.edit_table(
        LAST_FILE, lambda rows: rows.assign(education=rows.education.where(rows.index > 99, ""))
    )
    assert read_survey_window(sandbox).respondent_count == expected


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (
            lambda r: r.replace({"harbour": "harbor"}).assign(past_vote="none"),
            "column 'vote': 'harbor'.*mean '[Hh]arbour'",
        ),
        (
            lambda r: r.assign(age=r.age.replace("75+", "75-99")),
            "column 'age': '75-99' is not a level",
        ),
        (lambda r: r[r.sex == "male"], "no respondent is 'female'"),
        (lambda r: r.tail(300), "window.minimum is 500"),
        (lambda r: r.assign(weight=-1), "column 'weight'.*below 0"),
        (lambda r: r.assign(area="A999"), "'A999' is not one of the areas"),
    ],
)
def test_invalid_responses_are_rejected(sandbox, transform, message):
    merge_daily_files(sandbox, transform)
    with pytest.raises(InputError, match=rf"all\.csv.*{message}"):
        read_survey_window(sandbox)
