"""The previous result, validated against the parties and the table of areas."""

import pandas as pd
import pytest

from forecast import InputError, init
from forecast.config import TableSource
from forecast.ingest.readers.results import read_result
from tests.support.input_reading import read_single_ballot
from tests.support.synthetic_country import EVE, pivot_areas

RESULTS = "results-2027.csv"


def read_sandbox_ballot(sandbox):
    return read_single_ballot(sandbox.project.config)


def replace_in_results(sandbox, old, new):
    file = sandbox.inputs / RESULTS
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("previous-extra-zero", r"2027.csv, row 4, column 'Votes'.*115,648 votes.*63,623.*ignore"),
        ("previous-misspelt", r"2027.csv, row 2, .*'Harbor'.*Did you mean 'Harbour'.*recode.party"),
    ],
)
def test_typo_is_rejected_and_reported_once_by_check(copy_case, name, pattern):
    project = copy_case(name).project
    with pytest.raises(InputError, match=pattern):
        read_single_ballot(project.config)
    assert len(project.check(EVE).problems) == 1


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ("C01,Lantern,2055", "C01,Lantern,20550", "row 5, .*a turnout of 97%"),
        ("C09,Union", "C09,Union Party", "'Union Party'.*Did you mean 'Union'"),
        (",Meadow,", ",Medow,", "25 rows in all.*Did you mean 'Meadow'"),
        (",Meadow,", ",Pasture,", "'Pasture' is not one of the parties, but has 16%"),
    ],
)
def test_extra_digit_or_unknown_label_is_rejected(copy_case, old, new, pattern):
    sandbox = copy_case()
    sandbox.replace_setting("pooled = true", "pooled = true, takes_rest = true")
    replace_in_results(sandbox, old, new)
    with pytest.raises(InputError, match=pattern):
        read_sandbox_ballot(sandbox)


def test_wide_result_is_recoded_whatever_the_case_of_the_key(tmp_path):
    (file := tmp_path / "wide.csv").write_text("area,Reds,Blue\nx,700,300")
    source = TableSource(path=file, recode={"Party": {"Reds": "red"}})
    assert read_result(source, ["x"], None).votes.loc["x"].to_dict() == {"red": 700, "blue": 300}


def test_recode_pools_a_similar_label(copy_case):
    sandbox = copy_case("previous-misspelt")
    sandbox.replace_setting(f'"{RESULTS}"', f'"{RESULTS}"\nrecode.party.Harbor = "other"')
    assert read_sandbox_ballot(sandbox).previous_votes[0].tolist() == [
        16097,
        0,
        8043,
        2055,
        16619 + 447,
    ]


def test_similar_label_beside_its_party_is_pooled(copy_case):
    sandbox = copy_case()
    sandbox.replace_setting("pooled = true", "pooled = true, takes_rest = true")
    replace_in_results(sandbox, "C01,Anglers", "C01,Independent Harbour")
    assert read_sandbox_ballot(sandbox).previous_votes[0, -1] == 447


def test_result_with_no_matching_party_is_rejected(copy_case):
    sandbox = copy_case()
    sandbox.edit_table(RESULTS, lambda rows: rows.assign(Party=rows.Party.str[::-1]))
    with pytest.raises(InputError, match=r"no label, such as 'ruobraH', .*recode.party"):
        read_sandbox_ballot(sandbox)


def test_extra_digit_is_detected_without_electorates(copy_case):
    sandbox = copy_case("previous-extra-zero")
    sandbox.edit_table("constituencies.csv", lambda rows: rows.drop(columns="Electorate"))
    with pytest.raises(InputError, match=r"row 4, .*115,648 votes, where the median"):
        read_sandbox_ballot(sandbox)


@pytest.mark.parametrize(("index", "share", "total"), [(2, 190, "27"), (0, 3.8, "6")])
def test_implausible_share_total_is_rejected(copy_case, index, share, total):
    def convert_to_shares(rows):
        votes = rows.Votes.astype(float)
        shares = (100 * votes / votes.groupby(rows.Code).transform("sum")).round()
        return rows.drop(columns="Votes").assign(share=shares.mask(rows.index == index, share))

    sandbox = copy_case()
    sandbox.edit_table(RESULTS, convert_to_shares)
    with pytest.raises(InputError, match=rf"'C01' .*its shares add up to {total}\d"):
        read_sandbox_ballot(sandbox)


def test_statistic_rows_are_excluded(copy_case):
    shares = 100 * read_sandbox_ballot(copy_case("result-rows-that-are-not-votes")).previous_shares
    assert shares == pytest.approx([42.0, 38.1, 16.4, 3.5], abs=0.05)


def test_party_lines_of_one_candidate_are_merged(copy_case):
    ballot = read_sandbox_ballot(copy_case("one-candidate-on-two-lines"))
    assert ballot.previous_votes[2].tolist() == [8600, 7700, 3000, 700]
    assert ballot.previous_winners[2] == 0


@pytest.mark.parametrize(("write_in_votes", "winner"), [(10, "Amber"), (1000, "Slate")])
def test_winner_is_largest_single_candidate(copy_case, write_in_votes, winner):
    sandbox = copy_case("two-candidates-of-one-party")
    votes = {"8590": str(8600 - write_in_votes), "10": str(write_in_votes)}
    sandbox.edit_table("previous.csv", lambda rows: rows.replace({"votes": votes}))
    ballot = read_sandbox_ballot(sandbox)
    assert (ballot.previous_votes[2, 0], ballot.candidate_codes[ballot.previous_winners[2]]) == (
        8600,
        winner,
    )
    assert len(sandbox.compute_forecast(EVE).areas) == 20


def test_repeated_party_without_candidate_names_is_rejected(copy_case):
    sandbox = copy_case("two-candidates-of-one-party")
    sandbox.edit_table("previous.csv", lambda rows: rows.drop(columns="candidate"))
    with pytest.raises(InputError, match=r"row 11, .*column 'candidate'"):
        read_sandbox_ballot(sandbox)


def test_blank_votes_mean_not_standing(copy_case):
    sandbox = copy_case("blank-votes-where-not-standing")
    with_blanks = read_sandbox_ballot(sandbox)
    sandbox.edit_table("previous.csv", lambda rows: rows[rows.votes != ""])
    assert with_blanks.fingerprint == read_sandbox_ballot(sandbox).fingerprint
    assert not with_blanks.standing[0, with_blanks.candidate_codes.index("Fern")]


@pytest.mark.parametrize("placeholder", ["1", "0", "", "25000"])
def test_unopposed_area_votes_are_imputed(copy_case, placeholder):
    sandbox = copy_case("unopposed-seat")
    sandbox.edit_table("previous.csv", lambda rows: rows.replace({"votes": {"1": placeholder}}))
    shares = pivot_areas(sandbox.compute_forecast(EVE))
    assert shares.Amber["A5"] == pytest.approx(37, abs=1)
    assert shares.loc["A1"].idxmax() == "Amber" and shares.Slate["A1"] > 25


def test_unopposed_area_is_noted_and_attributed_from_reported_result(copy_case):
    sandbox = copy_case("uncontested")
    assert any("imputed" in note and "C01" in note for note in sandbox.project.check(EVE).notes)
    forecast = sandbox.compute_forecast(EVE)
    assert pivot_areas(forecast).loc["C01"].notna().all()
    moves = forecast.tables.moves.set_index(["area", "party"]).loc["C01"]
    assert moves.previous["Harbour"] == pytest.approx(100) and moves.candidacy["Union"] > 15


def test_check_notes_area_without_major_parties(copy_case):
    sandbox = copy_case()

    def add_speaker(rows):
        speaker = pd.DataFrame([["C03", "Speaker", "27000"]], columns=rows.columns)
        return pd.concat(
            [rows[(rows.Code != "C03") | ~rows.Party.isin(["Harbour", "Union"])], speaker]
        )

    def find_notes():
        return [note for note in sandbox.project.check(EVE).notes if "[estimates]" in note]

    assert find_notes() == []
    sandbox.edit_table(RESULTS, add_speaker)
    assert "Coldharbour (C03)." in find_notes()[0]
    sandbox.append_settings("[estimates.C03]\nshares.other = 65\nreason = 'The Speaker stands.'")
    assert find_notes() == []


def test_implausible_seat_count_is_rejected(copy_case):
    sandbox = copy_case()
    sandbox.edit_table("constituencies.csv", lambda rows: rows.assign(seats=[50] + [5] * 24))
    with pytest.raises(InputError, match=r"row 2, column 'seats'.*seats per elector"):
        read_sandbox_ballot(sandbox)


def test_missing_law_is_reported_before_table_errors(copy_case):
    sandbox = copy_case("previous-extra-zero")
    sandbox.replace_setting('kind = "plurality"', 'law = ""')
    assert "there is no law" in sandbox.project.check(EVE).problems[0]


def test_init_ignores_secondary_party_line(copy_case):
    sandbox = copy_case("one-candidate-on-two-lines")
    sandbox.edit_table("previous.csv", lambda rows: rows.replace({"votes": {"2000": "5000"}}))
    sandbox.file.unlink()
    init(sandbox.file)
    assert "Loom" not in sandbox.project.config.parties
    assert read_sandbox_ballot(sandbox).previous_votes[2].max() == 11_600
