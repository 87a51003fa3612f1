"""The line that dates a forecast."""

from dataclasses import replace

from forecast.electoral_systems.loading import load_election_config
from forecast.rendering.theme import Theme
from forecast.rendering.views.forecast_view import ForecastView
from forecast.storage.forecast_files import read_forecast
from tests.support.sandbox import ROOT

STORED = ROOT / "tests/data/workspaces/format-1/respondents"


def test_undated_interviews_are_not_dated_by_the_forecast_day(tmp_path):
    (tmp_path / "line.html").write_text(
        '{% import "macros.html" as show %}{{ show.dateline(view, view.run) }}'
    )
    config = load_election_config(STORED / "election.toml")
    site = config.site.model_copy(update={"templates": tmp_path})
    theme = Theme(config.model_copy(update={"site": site}))
    dated = read_forecast(STORED / "archive/2031-05-05/1")
    undated = replace(dated, record=dated.record.model_copy(update={"fieldwork": None}))
    known, unknown = (
        theme.render_page("line.html", "", view=ForecastView(config, item))
        for item in (dated, undated)
    )
    assert b"Data to" in known and b"undated" not in known
    assert b"Data to" not in unknown and b"interviews, undated" in unknown
