"""Changing a party's code changes neither the polls' digests, nor the forecast, nor its history."""

import shutil
from datetime import date

import pytest

from forecast import InputError
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.release_summary import summarize_release

TYPO_POLL = "Typo,2026-05-02,2026-05-03,1000,36,37,17,8,2\n"


def run_day(sandbox, day):
    day = date(2026, 5, day)
    return sandbox.project.backfill(day, day).days[day]


def get_pollsters(sandbox):
    return sandbox.project.forecast().tables.polls.pollster.tolist()


def rename_party(sandbox):
    settings = sandbox.file.read_text().partition("[publish]")
    sandbox.file.write_text((sandbox.inputs / "after.toml").read_text() + "".join(settings[1:]))


@pytest.mark.parametrize("is_ephemeral", [False, True])
def test_renamed_party_causes_no_hold_or_news(copy_case, is_ephemeral):
    sandbox = copy_case("party-code-renamed")
    sandbox.append_settings('[publish]\nto = "www"')
    for day in (2, 3, 4):
        if is_ephemeral:
            shutil.rmtree(sandbox.workspace, ignore_errors=True)
        assert run_day(sandbox, day).state == "released"
        rename_party(sandbox)
        front_page = (sandbox.public / "index.html").read_text()
        assert "dropped" not in front_page and "A new favourite" not in front_page
    assert len(get_pollsters(sandbox)) == 11


def test_withdrawn_poll_stays_excluded_after_a_rename(copy_case):
    sandbox = copy_case("party-code-renamed")
    polls = sandbox.inputs / "polls.csv"
    polls.write_text(polls.read_text() + TYPO_POLL)
    run_day(sandbox, 2), run_day(sandbox, 3)
    sandbox.project.rollback()
    rename_party(sandbox)
    assert run_day(sandbox, 4).state == "released"
    assert len(get_pollsters(sandbox)) == 11 and "Typo" not in get_pollsters(sandbox)


def test_released_polls_stay_included_when_a_party_is_replaced(copy_case):
    sandbox = copy_case("party-code-renamed")
    run_day(sandbox, 2)
    sandbox.replace_setting('Meadow = { name = "Meadow", colour = "#d99114" }', 'Field = "#123456"')
    for name in ("polls.csv", "results-2027.csv"):
        file = sandbox.inputs / name
        file.write_text(file.read_text().replace("Meadow", "Field"))
    assert "Field moved" in run_day(sandbox, 3).detail
    assert "Field moved" in run_day(sandbox, 4).detail
    sandbox.project.publish("2026-05-04")
    assert len(get_pollsters(sandbox)) == 11


def test_error_caused_by_a_hold_names_the_hold(copy_case):
    sandbox = copy_case("party-code-renamed")
    run_day(sandbox, 2)
    sandbox.edit_table("polls.csv", lambda rows: rows.assign(Harbour="27", Union="45"))
    assert run_day(sandbox, 3).state == "held"
    message = "no poll can be used.*The hold of 2026-05-03 has set aside 11 polls"
    with pytest.raises(InputError, match=message):
        sandbox.project.run("2026-05-04")
    assert "The hold of 2026-05-03" in sandbox.project.check("2026-05-04").problems[0]


def test_stored_forecast_is_presented_identically_after_a_code_change(copy_case):
    sandbox = copy_case("party-code-renamed")
    sandbox.append_settings('sisters = { Alliance = ["Meadow", "Lantern"] }')
    sandbox.append_settings('coalitions = { Left = ["Harbour", "Meadow"] }')
    sandbox.append_settings('[site.labels]\n"past_vote.Meadow" = "Old Meadow"')
    sandbox.replace_setting(
        'name = "Meadow"', 'name = "Meadow", previous_seats = 3, full_name = "Meadows"'
    )
    forecast = sandbox.compute_forecast(date(2026, 5, 2))
    expected = ForecastView(sandbox.project.config, forecast)
    sandbox.replace_setting("Meadow = {", "mea = {")
    sandbox.replace_setting('["Meadow",', '["mea",')
    sandbox.replace_setting('"Meadow"]', '"mea"]')
    sandbox.replace_setting("past_vote.Meadow", "past_vote.mea")
    view = ForecastView(sandbox.project.config, forecast)
    assert (view.sisters, view.coalitions) == ({"Alliance": [2, 3]}, {"Left": [1, 2]})
    assert (view.parties, view.stated_seats) == (expected.parties, {"Meadow": 3})
    assert view.past_name(view.parties["Meadow"]) == "Old Meadow"
    assert summarize_release(view) == summarize_release(expected)

    sandbox.replace_setting('name = "Meadow"', 'name = "Replacement"')
    assert ForecastView(sandbox.project.config, forecast).parties["Meadow"].name == "Meadow"
