"""Every output says which published estimates a forecast used, and none reprints them."""

import json
from datetime import date

import pandas as pd
import pytest

from flows.printing import print_backtest, print_backtests
from forecast.evaluation.backtests.directory import backtest_folder
from tests.support.pages import read_page_text

EVE, NAME, FIGURE = date(2031, 5, 7), "Acme <b>&</b> Co", 61.2345
MARKED = f"{NAME} (used as evidence)"


@pytest.fixture
def election(copy_case):
    sandbox = copy_case()
    rows = pd.DataFrame({"area": ["C01", "C02"], "party": "Union", "share": [FIGURE, 20]})
    used = rows.assign(forecaster=NAME, date="2031-04-02")
    unseen = rows.assign(forecaster="Latecomer", date="2031-05-08")
    (sandbox.inputs / "truth").mkdir()
    for name in ("estimates.csv", "truth/peers.csv"):
        pd.concat([used, unseen]).to_csv(sandbox.inputs / name, index=False)
    results = sandbox.read_table("results-2027.csv").rename(columns={"Code": "area"})
    results.replace("Anglers", "other").to_csv(sandbox.inputs / "truth/results.csv", index=False)
    sandbox.append_settings('[tables.published_estimates]\npath = "estimates.csv"')
    return sandbox


def test_check_and_site_credit_each_release(election):
    notes = election.project.check(EVE).notes
    assert any(f"{NAME}, dated 2031-04-02, for 2 of" in note for note in notes)
    election.project.run(EVE)
    assert "Published estimates" in read_page_text(election.public / "areas/c01.html")
    for page in ("index.html", "areas/c01.html", "method.html", "downloads.html"):
        text = read_page_text(election.public / page)
        assert NAME in text and "2 April 2031" in text and "Latecomer" not in text
    data = election.public / f"{EVE}/data"
    releases = json.loads((data / "run.json").read_text())["published_estimates"]
    assert releases == [{"forecaster": NAME, "day": "2031-04-02", "areas": 2}]
    moves = pd.read_csv(data / "moves.csv").set_index(["area", "party"])
    assert moves.published_estimates["C01", "Union"] > 3
    files = (path for path in election.public.rglob("*") if path.is_file())
    assert not any(str(FIGURE).encode() in path.read_bytes() for path in files)


def test_backtests_mark_a_peer_that_was_evidence(election, tmp_path, capsys):
    truth = election.inputs / "truth"
    print_backtest(
        election.project.backtest(truth / "results.csv", EVE, peers=[truth / "peers.csv"])
    )
    single_output = capsys.readouterr().out
    print_backtests(backtest_folder(election.inputs.parent, [1], workspace=tmp_path / "all"))
    outputs = {election.workspace: single_output, tmp_path / "all": capsys.readouterr().out}
    for workspace, printed in outputs.items():
        methods = set(pd.read_csv(workspace / "backtest/scores.csv")["method"])
        assert {MARKED, f"forecast, scored like {MARKED}", "Latecomer"} <= methods
        assert NAME not in methods
        for text in (printed, read_page_text(workspace / "backtest/index.html")):
            assert MARKED in text and "not independent of them" in text
