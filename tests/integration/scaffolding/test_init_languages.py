"""`init` on tables whose labels are not in English."""

import tomllib

import pytest

import forecast
from forecast import InputError, Project

POLLS = "pollster,end,Rot,Blau,Grün,Sonstige\n" + "".join(
    f"{pollster},2031-05-02,40,35,16,9\n" for pollster in "ABC"
)
RESULT = "Partei,Stimmen\nRot,4100\nBlau,3700\nGrün,1300\nSonstige,950\nGültige Stimmen,10050\n"


def test_init_recognises_german_labels_for_others_and_totals(tmp_path):
    file = tmp_path / "election.toml"
    (tmp_path / "polls.csv").write_text(POLLS, encoding="utf-8")
    (tmp_path / "results.csv").write_text(RESULT, encoding="utf-8")
    forecast.init(file)
    written = file.read_text(encoding="utf-8")
    assert list(tomllib.loads(written)["parties"]) == ["Rot", "Blau", "Grün", "other"]

    lines = written.partition("# Further choices")[0].splitlines()
    law = [line.removeprefix("#   ") for line in lines if line.startswith("#   ")]
    (tmp_path / "law.toml").write_text("\n".join(law))
    written = written.replace('law = ""', 'law = "law.toml"')
    file.write_text(written, encoding="utf-8")
    report = Project(file, tmp_path / "workspace").check()
    assert report.problems == []
    assert "Previous result: Rot 40.8%, Blau 36.8%, Grün 12.9%, other 9.5%." in report.notes

    pooled = written.replace(
        'drop.party = ["Gültige Stimmen"]', 'recode.party."Gültige Stimmen" = "other"'
    )
    file.write_text(pooled, encoding="utf-8")
    with pytest.raises(InputError, match="'Gültige Stimmen' is the sum of the other parties"):
        Project(file, tmp_path / "workspace").run("2031-05-02")


def test_init_infers_a_referendum_from_two_answers_without_a_result(tmp_path):
    (tmp_path / "polls.csv").write_text(
        "pollster,end,Ja,Nein,Undecided\nA,2031-05-02,45,40,15\nB,2031-05-03,44,42,14"
    )
    forecast.init(tmp_path / "election.toml")
    written = tomllib.loads((tmp_path / "election.toml").read_text())
    assert list(written["parties"]) == ["Ja", "Nein"] and written["system"]["kind"] == "referendum"
