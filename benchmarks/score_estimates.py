"""Score the eve's forecast with its peers as evidence: python -m benchmarks.score_estimates DATA.

Each election in DATA/seats that has truth/peers.csv is forecast with and without that file as
`tables.published_estimates`. With --sizes, a directory that `benchmarks.learn --without` wrote, the
scores are leave-one-out. RMSE is over the three largest parties in every area that a row covers.
"""

from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cyclopts import run

from forecast.config import DownloadableSource
from forecast.domain import Forecast, normalize_shares
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.evaluation.scoring.backtest import to_vote_array
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.evaluation.scoring.measures import AREA_SHARES, FORECAST_METHOD, WINNERS
from forecast.evaluation.scoring.peer_forecasts import PeerTable
from forecast.evaluation.scoring.predictions import pivot_by_contest
from forecast.ingest.readers.estimate_table import TABLE_KEY
from forecast.models.static_inputs import load_static_inputs
from forecast.pipeline import compute_forecast
from forecast.storage import Workspace

PARTY_COUNT = 3
WITHOUT_ESTIMATES, WITH_ESTIMATES, BEST_PEER = "without", "with", "best peer"


def score_election(election: PastElection, scratch: Path) -> pd.DataFrame:
    """Return the scores of both forecasts, and of the peer with the lowest RMSE, by method."""
    config = election.load_config()
    inputs = election.build_evaluation_inputs(config.tables)
    rows = {}
    for method in (WITHOUT_ESTIMATES, WITH_ESTIMATES):
        forecast = forecast_eve(election, method == WITH_ESTIMATES, scratch)
        result, *_ = inputs.read_results(config, list(forecast.tables.contests["area"]))
        votes = to_vote_array(result, forecast.parties)
        scores = score_forecast(config, forecast, inputs).scores.set_index(["method", "measure"])
        rows[method] = {
            **compute_errors(pivot_by_contest(forecast, forecast.areas, "share"), votes),
            **scores.loc[FORECAST_METHOD, WINNERS][["called", "brier"]].to_dict(),
            **scores.loc[FORECAST_METHOD, AREA_SHARES][["crps", "coverage"]].to_dict(),
        }
    peers = [
        compute_errors(peer.share, votes) | {"called": scores["called"][name, WINNERS]}
        for name, peer in PeerTable(inputs.peers[0], forecast).read_shares(config).items()
    ]
    rows[BEST_PEER] = min(peers, key=lambda row: row["rmse"])
    return pd.DataFrame.from_dict(rows, orient="index")


def forecast_eve(election: PastElection, uses_peers: bool, scratch: Path) -> Forecast:
    """Forecast the day before the vote. `uses_peers` makes truth/peers.csv evidence."""
    config, workspace = election.load_config(), Workspace(scratch / election.name)
    if uses_peers:
        source = DownloadableSource(path=election.results.with_name("peers.csv"))
        tables = config.tables.model_copy(update={"evidence": {TABLE_KEY: source}})
        config = config.model_copy(update={"tables": tables})
    assert config.polling_day
    static = load_static_inputs(config, workspace)
    snapshot = load_past_snapshot(static, workspace, config.polling_day - timedelta(1))
    return compute_forecast(snapshot, None, snapshot.settings)


def compute_errors(percentages: np.ndarray, votes: np.ndarray) -> dict[str, float]:
    """Return the RMSE, and the RMSE after each party's mean error is removed."""
    largest = np.argsort(-votes.sum(axis=0))[:PARTY_COUNT]
    errors = np.nan_to_num(percentages) - 100 * normalize_shares(votes)
    errors = errors[np.isfinite(percentages).any(axis=1)][:, largest]
    return {
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "rmse_less_mean": float(np.sqrt(errors.var(axis=0).mean())),
    }


def main(data: Path, sizes: Path | None = None) -> None:
    directories = [file.parents[1] for file in sorted(data.glob("seats/*/truth/peers.csv"))]
    with TemporaryDirectory() as scratch:
        scores = {
            each.name: score_election(
                PastElection(each.name, each, sizes and sizes / f"{each.name}.toml"), Path(scratch)
            )
            for each in directories
        }
    print(pd.concat(scores).round(3).to_string(na_rep=""))


if __name__ == "__main__":
    run(main)
