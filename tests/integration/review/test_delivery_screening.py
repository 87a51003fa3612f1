"""Screening flags deliveries and frames with realistic faults, and passes valid ones."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.domain import QuarantinedRows, ReviewDecisions
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.static_inputs import load_static_inputs
from forecast.models.survey.sample import load_survey_sample
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import Sandbox

EVE = LAST_DAY - timedelta(1)
LAST_FILE, EVE_FILE = f"respondents/{LAST_DAY}.csv", f"respondents/{EVE}.csv"


@pytest.fixture(scope="module")
def static_inputs(template_directory):
    project = Sandbox(template_directory).project
    return load_static_inputs(project.config, project.workspace)


def screen_sandbox(sandbox, static_inputs, **decisions):
    """Screen the sandbox's respondents on LAST_DAY, under its current settings."""
    project = sandbox.project
    files = InputDownloader(project.config, project.workspace).download_inputs(LAST_DAY).respondents
    population = replace(static_inputs.population, config=project.config)
    ballot = static_inputs.election.races[0].main_ballot
    return load_survey_sample(
        population, LAST_DAY, files, ballot, ReviewDecisions(**decisions)
    ).screening


@pytest.fixture
def find_anomalies(sandbox, static_inputs):
    return lambda: list(screen_sandbox(sandbox, static_inputs).anomalies.values())


def edit_deliveries(sandbox, transform):
    for path in sandbox.inputs.glob("respondents/*"):
        sandbox.edit_table(path, transform)


def merge_deliveries(sandbox):
    paths = sorted(sandbox.inputs.glob("respondents/*"))
    pd.concat(map(sandbox.read_table, paths)).to_csv(sandbox.inputs / "all.csv", index=False)
    sandbox.replace_setting("respondents/{date}.csv", "all.csv")


def set_outlier(column, value):
    return lambda rows: rows.assign(**{column: np.where(rows.index == 7, value, 1)})


def swap_labels(first, second):
    return lambda rows: rows.assign(vote=rows.vote.replace({first: second, second: first}))


FAULTS = {
    "blank votes": (lambda r: r.assign(vote=""), "points in 'vote'"),
    "ids of zero": (lambda r: r.assign(id=0), "an id that another person has"),
    "duplicated": (lambda r: pd.concat([r, r]), "more than once"),
    "postdated": (
        lambda r: pd.concat([r, r.head(200).assign(date="2032-05-06")]),
        "200 rows dated",
    ),
    "swapped labels": (swap_labels("harbour", "union"), "mixed up"),
    "swapped minor labels": (swap_labels("meadow", "union"), "mixed up"),
    "one column sorted": (lambda r: r.assign(vote=sorted(r.vote)), "mixed up"),
    "outlying count": (set_outlier("count", 9_999), "a count of 9,999"),
    "one age band": (lambda r: r.assign(age="75+"), "points in 'age'"),
    "blank predictor": (lambda r: r.assign(past_vote=""), "points in 'past_vote'"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("day", [LAST_DAY, LAST_DAY - timedelta(6)], ids=["newest", "oldest"])
def test_only_the_faulty_delivery_is_flagged(sandbox, find_anomalies, fault, day):
    transform, expected = FAULTS[fault]
    sandbox.edit_table(f"respondents/{day}.csv", transform)
    (anomaly,) = find_anomalies()
    assert anomaly.startswith(f"the delivery of {day} ") and expected in anomaly


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (set_outlier("weight", 999), "a weight of 999"),
        (lambda r: r.assign(weight=800), "800 times"),
    ],
)
def test_disproportionate_weights_are_flagged(sandbox, find_anomalies, transform, expected):
    edit_deliveries(sandbox, lambda rows: rows.assign(weight=1))
    sandbox.edit_table(LAST_FILE, transform)
    (anomaly,) = find_anomalies()
    assert expected in anomaly


def test_ids_that_restart_each_day_are_flagged_unless_ignored(sandbox, find_anomalies):
    edit_deliveries(sandbox, lambda rows: rows.assign(id=rows.index + 1))
    with pytest.raises(InputError, match=r"window\.minimum.*an id that another person has"):
        find_anomalies()
    sandbox.append_settings("[window]\nminimum = 100")
    assert len(find_anomalies()) == 6
    source = '{ path = "respondents/{date}.csv", ignore = ["id"] }'
    sandbox.replace_setting('"respondents/{date}.csv"', source)
    assert find_anomalies() == []


@pytest.mark.parametrize("dropped_columns", [[], ["date"], ["date", "id"]], ids=str)
def test_previous_file_under_a_new_name_is_flagged(sandbox, find_anomalies, dropped_columns):
    edit_deliveries(sandbox, lambda rows: rows.drop(columns=dropped_columns))
    shuffled = sandbox.read_table(EVE_FILE).sample(frac=1, random_state=1)
    sandbox.edit_table(LAST_FILE, lambda _: shuffled)
    expected = f"the delivery of {LAST_DAY} repeats the rows of the delivery of {EVE}"
    assert find_anomalies() == [expected]


def test_one_file_under_two_names_is_flagged(sandbox, find_anomalies):
    edit_deliveries(sandbox, lambda rows: rows.drop(columns="id"))
    sandbox.replace_setting("respondents/{date}.csv", "respondents")
    copy = sandbox.inputs / f"respondents/{LAST_DAY} (1).csv"
    sandbox.read_table(LAST_FILE).to_csv(copy, index=False)
    assert find_anomalies() == [f"the delivery of {LAST_DAY} holds its rows more than once"]


def test_each_date_of_a_single_file_is_screened(sandbox, find_anomalies):
    sandbox.edit_table(EVE_FILE, swap_labels("harbour", "union"))
    merge_deliveries(sandbox)
    (anomaly,) = find_anomalies()
    assert anomaly.startswith(f"the delivery of {EVE}")


@pytest.mark.parametrize("day_count", [1, 3])
def test_real_swing_of_ten_points_passes(sandbox, find_anomalies, day_count):
    rng = np.random.default_rng(day_count)

    def apply_swing(rows):
        is_switching = (rows.vote == "harbour") & (rng.random(len(rows)) < 0.3)
        return rows.assign(vote=rows.vote.mask(is_switching, "meadow"))

    for age_days in range(day_count):
        sandbox.edit_table(f"respondents/{LAST_DAY - timedelta(age_days)}.csv", apply_swing)
    assert find_anomalies() == []


@pytest.fixture
def count_quarantined_rows(sandbox, static_inputs):
    """Quarantine the interviews of EVE as they are now, and count them after the test's edits."""
    rows = screen_sandbox(sandbox, static_inputs).used_rows
    quarantine = QuarantinedRows(EVE, True, rows[rows.date == str(EVE)].assign(altered=False))
    return lambda: len(
        screen_sandbox(sandbox, static_inputs, quarantines=[quarantine]).excluded_rows
    )


EDITS = {
    "respelled": (lambda r: r.assign(vote=r.vote.str.upper(), date="5 May 2031", note="x"), 500),
    "renumbered": (lambda r: r.assign(id="new-" + r.id).sample(frac=1, random_state=0), 500),
    "one deleted": (lambda r: r[1:], 499),
    "one added": (lambda r: pd.concat([r, r.head(1).assign(id="late", vote="dont_know")]), 500),
    "replaced": (lambda r: r.assign(vote=r.vote.mask(r.index < 25, "dont_know")), 0),
}


@pytest.mark.parametrize("edit", EDITS)
def test_only_replacing_answers_ends_a_quarantine(sandbox, count_quarantined_rows, edit):
    transform, expected_count = EDITS[edit]
    sandbox.edit_table(EVE_FILE, transform)
    assert count_quarantined_rows() == expected_count


def test_quarantine_survives_merging_the_files(sandbox, count_quarantined_rows):
    merge_deliveries(sandbox)
    assert count_quarantined_rows() == 500


def edit_frame(sandbox, transform):
    path = sandbox.inputs / "frame.parquet"
    transform(pd.read_parquet(path)).to_parquet(path, index=False)


def reload_static_inputs(sandbox):
    return load_static_inputs(sandbox.project.config, sandbox.project.workspace)


def test_frame_with_a_duplicated_level_is_refused(sandbox):
    edit_frame(sandbox, lambda rows: pd.concat([rows, rows[rows.age == "75+"]]))
    with pytest.raises(InputError, match=r"frame\.parquet.*column 'age'.*more than once"):
        reload_static_inputs(sandbox)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (lambda r: r[(r.area != "A003") | (r.index % 5 == 0)], "previous vote in 'A003'"),
        (lambda r: r[(r.area != "A003") | (r.past_vote != "union")], "past vote in 'A003'"),
        (lambda r: r[(r.area != "A003") | (r.age != "30-44")], "nobody with age '30-44' in 'A003'"),
        (lambda r: r.assign(weight=r.weight * np.where(r.age == "75+", 2, 1)), "votes were cast"),
    ],
)
def test_frame_that_contradicts_the_previous_result_is_flagged_until_accepted(
    sandbox, transform, expected
):
    edit_frame(sandbox, transform)
    static_inputs = reload_static_inputs(sandbox)
    anomalies = screen_sandbox(sandbox, static_inputs).anomalies
    assert expected in " ".join(anomalies.values())
    accepted = frozenset(anomalies)
    assert screen_sandbox(sandbox, static_inputs, accepted_deliveries=accepted).anomalies == {}


def test_frame_that_contradicts_the_electorates_is_flagged(sandbox, world):
    electorate = world.electors.sum(axis=1) * np.where(np.arange(24) == 2, 2, 1)
    sandbox.edit_table("areas.csv", lambda rows: rows.assign(electorate=electorate))
    anomalies = screen_sandbox(sandbox, reload_static_inputs(sandbox)).anomalies
    expected = "the frame has 0.50 people for each elector in 'A003', against a usual 1.00"
    assert list(anomalies.values()) == [expected]
