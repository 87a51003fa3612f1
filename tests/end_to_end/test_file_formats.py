"""Other formats and codings of the same tables give the same model inputs."""

import gzip
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from forecast import InputError
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.input_reading import merge_daily_files, read_single_ballot, read_survey_window


@pytest.fixture
def rows(sandbox):
    """The rows of `all.csv`, of which every 50th has no education."""
    return merge_daily_files(
        sandbox, lambda rows: rows.assign(education=rows.education.where(rows.index % 50 > 0, ""))
    )


def test_all_file_formats_give_identical_window(sandbox, rows):
    expected = read_survey_window(sandbox).fingerprint
    typed = rows.assign(date=pd.to_datetime(rows.date).dt.date, id=rows.id.astype(int))
    with pd.ExcelWriter(sandbox.inputs / "all.xlsx") as workbook:
        pd.DataFrame({"Notes": ["Fieldwork by us"]}).to_excel(
            workbook, sheet_name="About", index=False
        )
        typed.to_excel(workbook, sheet_name="Data", index=False, startrow=2)
    labels = {
        name: dict(enumerate(sorted(set(rows[name]) - {""}), 1))
        for name in ("age", "education", "vote")
    }
    coded = typed.assign(
        **{
            n: rows[n].map({v: float(k) for k, v in mapping.items()})
            for n, mapping in labels.items()
        }
    )
    pyreadstat.write_dta(coded, sandbox.inputs / "all.dta", variable_value_labels=labels)
    labels["education"][-9] = "Refused"
    pyreadstat.write_sav(
        coded.fillna(-9),
        sandbox.inputs / "all.sav",
        variable_value_labels=labels,
        missing_ranges={"education": [-9]},
    )
    typed.to_parquet(sandbox.inputs / "all.parquet")
    (sandbox.inputs / "all.tsv.gz").write_bytes(
        gzip.compress(rows.to_csv(sep="\t", index=False).encode())
    )
    previous_name = "all.csv"
    for name in ("all.xlsx", "all.sav", "all.dta", "all.parquet", "all.tsv.gz"):
        sandbox.replace_setting(previous_name, previous_name := name)
        assert read_survey_window(sandbox).fingerprint == expected, name


def test_recodes_bands_missing_codes_filters_and_timestamps_give_same_window(sandbox, rows):
    expected = read_survey_window(sandbox)
    coded = rows.assign(
        age=rows.age.str[:2].astype(int) + 3,
        sex=rows.sex.map({"female": 2, "male": 1}),
        education=rows.education.replace({"": "-9", "degree": "Masters"}),
        date=(pd.to_datetime(rows.date) + pd.Timedelta(hours=27)).dt.strftime("%Y-%m-%dT%H:%MZ"),
        citizen="Yes",
    )
    pd.concat([coded, coded.tail(7).assign(citizen="no", vote="?")]).rename(
        columns={"vote": "Q1"}
    ).to_csv(sandbox.inputs / "all.csv", index=False)
    sandbox.replace_setting("fictional = true", 'timezone = "America/New_York"')
    sandbox.replace_setting('respondents = "all.csv"', "")
    sandbox.append_settings(
        '[tables.respondents]\npath = "all.csv"\ncolumns.vote = "Q1"\nmissing.education = [-9]\nkeep.citizen = ["yes"]'
    )
    sandbox.append_settings(
        'recode = { sex = { 1 = "male", 2 = "female" }, education = { masters = "degree" } }'
    )
    window = read_survey_window(sandbox)
    assert (window.fingerprint, window.dropped_counts["filtered_out"]) == (expected.fingerprint, 7)


def test_missing_predictor_does_not_bias_forecast(sandbox, rows):
    expected = sandbox.compute_forecast(quick=True).national.share
    is_unanswered = (rows.vote == "union") & (rows.index % 3 == 0)
    rows.assign(education=rows.education.mask(is_unanswered, "")).to_csv(
        sandbox.inputs / "all.csv", index=False
    )
    assert np.abs(sandbox.compute_forecast(quick=True).national.share - expected).max() < 0.4


def test_result_may_be_wide_or_in_shares_but_not_misspelt(sandbox):
    expected = read_single_ballot(sandbox.project.config)
    long = sandbox.read_table("previous.csv").astype({"votes": int})
    wide = long.pivot(index="area", columns="party", values="votes")
    wide.assign(Total=wide.sum(axis=1)).rename(columns={"isles": "Coast First"}).to_csv(
        sandbox.inputs / "previous.csv"
    )
    assert np.array_equal(
        read_single_ballot(sandbox.project.config).previous_votes, expected.previous_votes
    )
    (100 * wide.div(wide.sum(axis=1), axis=0)).to_csv(sandbox.inputs / "previous.csv")
    in_shares = read_single_ballot(sandbox.project.config)
    assert in_shares.previous_votes_cast is None
    assert in_shares.candidate_predictors["own_share"] == pytest.approx(
        expected.candidate_predictors["own_share"], nan_ok=True
    )
    long.replace("union", "onion").to_csv(sandbox.inputs / "previous.csv", index=False)
    with pytest.raises(
        InputError, match=r"'onion' is not one of the parties\. Did you mean 'union'"
    ):
        read_single_ballot(sandbox.project.config)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("ingest.formats.table_file.MAX_BYTES", 300_000, "limit of .* GB"),
        ("ingest.formats.table_file.MAX_ROWS", 4_500, "limit of 4,500 rows"),
        ("ingest.readers.frame_table.MAX_LEVELS", 4, "limit is 4"),
        ("population.mrp.design.MAX_SHARED_COEFFICIENTS", 10, "limits are"),
    ],
)
def test_check_reports_exceeded_limit(sandbox, rows, monkeypatch, limit, value, message):
    (sandbox.inputs / "all.csv.gz").write_bytes(
        gzip.compress(rows.to_csv(index=False).encode() + b"\n" * 10**6)
    )
    sandbox.replace_setting("all.csv", "all.csv.gz")
    monkeypatch.setattr(f"forecast.{limit}", value)
    assert re.search(message, "\n".join(sandbox.project.check(LAST_DAY).problems))
