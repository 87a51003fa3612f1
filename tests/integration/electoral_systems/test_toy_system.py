"""A new electoral system is one file, tests/support/bonus_system.py, and one registry entry."""

import pytest

from forecast import InputError
from forecast.electoral_systems import SYSTEMS
from forecast.rendering.wording import WORDINGS
from forecast.rendering.wording.base_wording import Wording
from forecast.rendering.wording.messages import Nouns
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.bonus_system import BonusDefinition
from tests.support.gallery import configure_election
from tests.support.sandbox import crawl_directory


@pytest.fixture
def bonus_sandbox(sandbox, world, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "bonus", BonusDefinition)
    configure_election(sandbox, world, ["toplines"], 'kind = "bonus"\nbonus = 100')
    return sandbox


def test_toy_system_runs_through_forecast_site_and_backtest(bonus_sandbox):
    forecast = bonus_sandbox.project.run(LAST_DAY)
    assert forecast.seats.seats.sum() == 72 + 100
    assert forecast.seats.majority_probability.tolist() == pytest.approx(
        forecast.national.most_votes_probability.tolist(), abs=1e-3
    )
    front_page = crawl_directory(bonus_sandbox.public)["index.html"]
    assert b"Find your constituency" in front_page and b"No majority" in front_page
    backtest = bonus_sandbox.project.backtest(bonus_sandbox.inputs / "truth/results.csv")
    scores = backtest.scores.query("method == 'forecast'").set_index("measure")
    assert scores.called["winners"] >= 18
    assert backtest.seats_won.sum() == 72 + 100


def test_toy_system_keys_are_validated(bonus_sandbox):
    bonus_sandbox.replace_setting("bonus = 100", "bonnus = 100")
    with pytest.raises(InputError, match=r"system\.bonnus.*Did you mean 'bonus'"):
        bonus_sandbox.project.run(LAST_DAY)


def test_toy_system_can_register_its_own_wording(bonus_sandbox, monkeypatch):
    class BonusWording(Wording):
        default_nouns = Nouns(area="ward", areas="wards", nobody="Deadlock")

    monkeypatch.setitem(WORDINGS, "bonus", BonusWording)
    bonus_sandbox.project.run(LAST_DAY)
    front_page = (bonus_sandbox.public / "index.html").read_text()
    assert "Find your ward" in front_page and "Deadlock" in front_page
