"""The example on ranked ballots, against the declared winners."""

import pandas as pd

from forecast import Project
from tests.support.sandbox import ROOT


def test_au2019_calls_as_many_seats_as_uniform_swing_and_keeps_the_crossbench(
    shared_data, tmp_path
):
    for name in ("votes.csv", "winners.csv"):
        rows = pd.read_csv(shared_data / "systems/au2019" / name)
        rows = rows.replace({"party": {"clp": "np", "ldp": "other"}})
        rows.query("area not in ['bean', 'fraser']").to_csv(tmp_path / name, index=False)
    project = Project(ROOT / "examples/au2019/election.toml", tmp_path / "workspace", shared_data)
    backtest = project.backtest(
        tmp_path / "votes.csv", "2019-05-17", winners=tmp_path / "winners.csv"
    )
    called = backtest.scores.query("measure == 'winners'").set_index("method").called
    assert called["forecast"] >= called["uniform swing (polls)"]
    chances = backtest.forecast.areas.set_index(["party", "area"]).win_probability
    assert (chances["other"][["clark", "indi", "kennedy", "mayo"]] > 0.5).all()
