"""Invalid and unusual poll files, from the reader to the selection of polls."""

from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from forecast import InputError
from forecast.models.polls.national import estimate_national_projection
from tests.support.poll_reading import read_validated_polls
from tests.support.synthetic_polls import DAY, POLL_HYPERPARAMETERS

PARTY_COLUMNS = ["Harbour", "Union", "Meadow", "Lant", "Others"]
DETAIL_COLUMNS = ["Firm", "From", "To", "Sample"]


def load_polls(sandbox, day=DAY):
    (polls,) = sandbox.load_snapshot(day).polls
    return polls


def validate_poll_file(sandbox, day=DAY):
    """Run only the reader and its checks, and return their notes."""
    return read_validated_polls(sandbox.project.config, day)[1]


def estimate_shares(sandbox):
    polls = load_polls(sandbox)

    projection = estimate_national_projection(polls.prepared, DAY, 2, POLL_HYPERPARAMETERS)
    return dict(zip(polls.ballot.candidate_codes, 100 * projection.share, strict=True))


def add_poll_key(sandbox, line):
    sandbox.replace_setting("[tables.toplines]", f"[tables.toplines]\n{line}")


def convert_to_long_form(sandbox):
    sandbox.replace_setting(', Lantern = "Lant", other = "Others"', "")
    sandbox.edit_table(
        "polls.csv",
        lambda rows: (
            rows.melt(DETAIL_COLUMNS, var_name="party", value_name="share")
            .replace({"Lant": "Lantern"})
            .query("share != ''")
        ),
    )


def test_fractions_give_same_estimate_as_percentages(copy_case):
    example, sandbox = copy_case(), copy_case("polls-as-fractions")
    assert estimate_shares(sandbox) == pytest.approx(estimate_shares(example), abs=0.15)


@pytest.mark.parametrize("layout", ["rows", "columns", "cell", "long", "local", "workbook"])
def test_fractions_mixed_with_percentages_are_scaled(copy_case, layout):
    sandbox = copy_case()
    rows = sandbox.read_table("polls.csv").astype(dict.fromkeys(PARTY_COLUMNS, float))
    if layout == "local":
        rows["area"] = np.where(rows.index < 4, "North", "")
    rows.to_csv(sandbox.inputs / "polls.csv", index=False)
    expected = load_polls(sandbox).used.shares
    if layout == "columns":
        rows[["Harbour", "Lant", "Others"]] /= 100
    elif layout == "cell":
        rows.loc[3, "Lant"] /= 100
    else:
        rows.loc[::2, PARTY_COLUMNS] /= 100
    rows.to_csv(sandbox.inputs / "polls.csv", index=False)
    if layout == "long":
        convert_to_long_form(sandbox)
    if layout == "workbook":
        rows.to_excel(sandbox.inputs / "polls.xlsx", index=False)
        sandbox.replace_setting("polls.csv", "polls.xlsx")
    pd.testing.assert_frame_equal(load_polls(sandbox).used.shares, expected)


@pytest.mark.parametrize("figures", [["0.1", "0.2", "0.1"], ["0.05%", "0.08%", "<1"]])
def test_small_percentages_are_not_scaled(copy_case, figures):
    sandbox = copy_case()
    sandbox.edit_table("polls.csv", lambda rows: rows.assign(Meadow="5", Lant=figures * 4))
    assert estimate_shares(sandbox)["Lantern"] < 1


def test_region_column_must_be_mapped_or_ignored(copy_case):
    sandbox = copy_case("region-column")
    with pytest.raises(InputError, match=r'polls.csv, row 2, column .Region.*area = "Region"'):
        validate_poll_file(sandbox)
    add_poll_key(sandbox, 'ignore = ["Region"]')
    assert len(load_polls(sandbox).national) == 15
    sandbox.replace_setting('ignore = ["Region"]', "")
    sandbox.replace_setting('pollster = "Firm"', 'pollster = "Firm", area = "Region"')
    assert len(load_polls(sandbox).local) == 3


@pytest.mark.parametrize(
    ("column", "label"),
    [("Where", "Ashby"), ("x", "c02"), ("scope", "North"), ("State", "Elsewhere"), ("Seat", "3")],
)
def test_unused_column_with_area_label_is_rejected(copy_case, column, label):
    sandbox = copy_case()
    sandbox.edit_table("polls.csv", lambda rows: rows.assign(**{column: [""] * 11 + [label]}))
    with pytest.raises(InputError, match=f"row 13, column '{column}': '{label}' names an area"):
        validate_poll_file(sandbox)


def test_merged_cells_equal_filled_cells(copy_case):
    sandbox = copy_case("merged-cells")
    polls = load_polls(sandbox)
    workbook = openpyxl.load_workbook(sandbox.inputs / "polls.xlsx")
    for cells in list(workbook.active.merged_cells.ranges):
        workbook.active.unmerge_cells(cells.coord)
        for row, column in cells.cells:
            workbook.active.cell(
                row, column, workbook.active.cell(cells.min_row, cells.min_col).value
            )
    workbook.save(sandbox.inputs / "polls.xlsx")
    assert len(polls.local) == 3
    assert polls.recent.fingerprint == load_polls(sandbox).recent.fingerprint


def test_workbook_error_cell_is_rejected(copy_case):
    with pytest.raises(InputError, match=r"2027\.xlsx, row \d+.*'#REF!' is a spreadsheet error"):
        validate_poll_file(copy_case("error-cell"))


def test_outliers_are_excluded_until_four_newest_agree(copy_case):
    sandbox = copy_case("two-like-slips")
    assert load_polls(sandbox).recent.details["used"].tolist() == [False] * 2 + [True] * 10
    sandbox.edit_table(
        "polls.csv", lambda rows: rows.assign(Harbour=["4"] * 3 + [*rows.Harbour[3:]])
    )
    assert load_polls(sandbox).recent.details["used"].tolist() == [False] * 3 + [True] * 9
    sandbox.edit_table(
        "polls.csv", lambda rows: rows.assign(Harbour=["4"] * 4 + [*rows.Harbour[4:]])
    )
    with pytest.raises(InputError, match=r"newest 4 national polls.*It gives Harbour 4"):
        load_polls(sandbox)


@pytest.mark.parametrize(
    ("column", "other_label", "preferred_label"),
    [
        ("population", "rv", "lv"),
        ("population", "A", "LV"),
        ("population", "a", "rv"),
        ("population", "All adults", "Registered voters"),
        ("Type", "Registered Voters", "Likely Voters"),
    ],
)
def test_population_closest_to_voters_is_preferred(copy_case, column, other_label, preferred_label):
    sandbox = copy_case("likely-voters-as-lv")
    sandbox.edit_table(
        "polls.csv",
        lambda rows: rows.replace({"rv": other_label, "lv": preferred_label}).rename(
            columns={"population": column}
        ),
    )
    shares = estimate_shares(sandbox)
    assert (shares["Amber"], shares["Slate"]) == pytest.approx((38.1, 41.9), abs=0.2)


def test_wrong_years_are_all_reported(copy_case):
    sandbox = copy_case("poll-dates-a-year-out")
    expected = r"(?s)row 2, column 'published'.*row 3, column 'published'.*row 4, column 'start'"
    with pytest.raises(InputError, match=expected):
        validate_poll_file(sandbox)
    assert len(sandbox.project.check().problems) == 3


def test_wrong_year_is_detected_without_publication_date(copy_case):
    sandbox = copy_case()
    sandbox.edit_table(
        "polls.csv", lambda rows: rows.replace("2031-05-0([35])", r"2032-05-0\1", regex=True)
    )
    assert any(note.startswith("Row 2 ends on 2032") for note in validate_poll_file(sandbox))
    sandbox.edit_table(
        "polls.csv", lambda rows: rows.replace("2031-04-1([57])", r"2030-04-1\1", regex=True)
    )
    with pytest.raises(InputError, match="row 8, column 'To': 2030-04-17 is a year from"):
        validate_poll_file(sandbox)


def test_polls_of_other_years_are_not_reported(copy_case):
    sandbox = copy_case()
    years = ("2032", "2031", "2030", "2029")
    sandbox.edit_table(
        "polls.csv", lambda r: pd.concat(r.replace("^2031", y, regex=True) for y in years)
    )
    polls = load_polls(sandbox, date(2031, 4, 20))
    assert len(polls.used) == 7 and not any(note.startswith("Row") for note in polls.notes)


def test_invalid_old_poll_does_not_stop_long_file(copy_case):
    assert len(load_polls(copy_case("old-poll-blocks-long-file")).used) == 6


@pytest.mark.parametrize(
    "cells",
    [
        {"Harbour": "380"},
        {"Union": "#REF!"},
        {"Meadow": "-3"},
        {"Sample": "n=1000"},
        {"Sample": "1.2"},
        {"Sample": "99000000"},
        {"From": "early"},
        {"From": "2027-01-01"},
        {"To": "2031-13-45"},
        {"Firm": ""},
        {"Region": "North"},
        {"Kite": "30"},
    ],
    ids=str,
)
def test_invalid_cell_stops_only_days_within_reach(copy_case, cells):
    sandbox = copy_case()
    rows = sandbox.read_table("polls.csv")
    old_poll = rows.tail(1).assign(From="2029-03-01", To="2029-03-03").assign(**cells)
    pd.concat([rows, old_poll]).to_csv(sandbox.inputs / "polls.csv", index=False)
    assert len(load_polls(sandbox).used) == 12
    with pytest.raises(InputError, match=r"polls\.csv, .*row 14"):
        validate_poll_file(sandbox, date(2029, 3, 10))


def test_dropped_candidate_is_removed_and_noted(copy_case):
    sandbox = copy_case("candidate-drops-out")
    shares = sandbox.compute_forecast(DAY).national.set_index("party").share
    assert shares[["Ann", "Bob"]].tolist() == pytest.approx([45, 53], abs=0.5)
    assert any("no longer name Cy" in note for note in load_polls(sandbox).notes)


def test_merged_parties_are_not_counted_twice(copy_case):
    shares = copy_case("merger").compute_forecast(DAY).national.set_index("party").share
    assert shares["Harbour"] == pytest.approx(37.4, abs=0.7)
    assert shares["Meadow"] + shares["Lantern"] < 2


def test_alliance_column_with_its_parts_is_rejected(copy_case):
    sandbox = copy_case()
    sandbox.replace_setting("[parties]", "[parties]\nAlliance = {}")
    rows = sandbox.read_table("polls.csv")
    rows["Alliance"] = rows.Meadow.astype(int) + rows.Lant.astype(int)
    rows.to_csv(sandbox.inputs / "polls.csv", index=False)
    with pytest.raises(InputError, match=r"'Alliance'.*sum of 'Meadow', 'Lant'.*ignore"):
        validate_poll_file(sandbox)
    rows = rows.astype(str)
    rows.loc[::2, "Alliance"] = rows.loc[1::2, ["Meadow", "Lant"]] = ""
    rows.to_csv(sandbox.inputs / "polls.csv", index=False)
    with pytest.raises(InputError, match=r"'Alliance'.*in place of 'Meadow', 'Lantern'.*sisters"):
        load_polls(sandbox)


def test_referendum_interval_widens_with_undecided(copy_case):
    sandbox = copy_case("referendum-undecided")

    def measure_width(**cells):
        sandbox.edit_table("polls.csv", lambda rows: rows.assign(**cells))
        yes = sandbox.compute_forecast(DAY).national.iloc[0]
        return yes.high - yes.low

    stated = measure_width()
    assert measure_width(undecided="") == pytest.approx(stated)
    assert measure_width(Yes=55, No=45, undecided=40) == pytest.approx(stated)
    assert stated > 1.5 * measure_width(Yes=52.25, No=42.75, undecided=5)


def test_takes_rest_does_not_pool_a_contender(copy_case):
    sandbox = copy_case("two-like-slips")
    assert "takes_rest = true" in sandbox.file.read_text()
    sandbox.edit_table(
        "polls.csv", lambda rows: rows.assign(Harbour="37", Meadow="2", Kite=["14"] * 3 + ["1"] * 9)
    )
    with pytest.raises(InputError, match=r"column 'Kite'.*has 14%.*pool = \[\"Kite\"\]"):
        validate_poll_file(sandbox)
    add_poll_key(sandbox, 'pool = ["Kite"]')
    assert load_polls(sandbox).used.shares.iloc[0, -1] == 16


def test_local_contender_must_be_a_party(copy_case):
    sandbox = copy_case("independent-seat-polls")
    assert len(load_polls(sandbox).local) == 3
    sandbox.edit_table(
        "polls.csv", lambda r: r.replace({"48": "2"}).assign(Quinn=[""] * 12 + ["46"] * 3)
    )
    with pytest.raises(InputError, match=r"'Quinn'.*has 46% in 'Ashby'.*tables\.candidates"):
        validate_poll_file(sandbox)


def test_misspelt_long_form_label_is_rejected(copy_case):
    sandbox = copy_case()
    convert_to_long_form(sandbox)
    sandbox.edit_table("polls.csv", lambda rows: rows.assign(party=["Harbor", *rows.party[1:]]))
    with pytest.raises(InputError, match=r"'Harbor'.*row 2.*Did you mean 'Harbour'.*recode\.party"):
        validate_poll_file(sandbox)


@pytest.mark.parametrize("is_long", [False, True])
def test_statistic_columns_are_not_pooled(copy_case, is_long):
    sandbox = copy_case()
    expected = load_polls(sandbox).used.shares
    extra = {"Lead": "2", "Spoilt ballots": "1", "Would not vote": "1", "Total": "100"}
    sandbox.edit_table("polls.csv", lambda rows: rows.assign(**extra))
    if is_long:
        convert_to_long_form(sandbox)
    pd.testing.assert_frame_equal(load_polls(sandbox).used.shares, expected)


def test_duplicates_and_unusual_totals_are_noted(copy_case):
    sandbox = copy_case()
    sandbox.edit_table(
        "polls.csv",
        lambda rows: pd.concat([rows, rows[:1], rows[1:2].assign(Firm="Oak")]).replace("40", "30"),
    )
    polls = load_polls(sandbox)
    assert len(polls.used) == 13
    for start in ("Rows 2, 14 are variants", "Rows 3, 15 have the same", "Row 6 adds up to 90"):
        assert any(note.startswith(start) for note in polls.notes)


def test_two_outlier_polls_are_excluded(copy_case):
    sandbox = copy_case()
    sandbox.edit_table(
        "polls.csv", lambda rows: rows.assign(Harbour=rows.Harbour.mask(rows.index < 2, "18"))
    )
    assert load_polls(sandbox).recent.details["used"].tolist() == [False] * 2 + [True] * 10
