import duckdb
import numpy as np
import pandas as pd

from benchmarks.inputs import FRAME_STEPS
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import crawl_directory


def test_built_frame_recovers_the_true_frame_and_its_forecast(sandbox):
    supplied, true_frame = (
        sandbox.project.run(LAST_DAY, quick=True),
        pd.read_parquet(sandbox.inputs / "frame.parquet"),
    )
    margins = [
        true_frame.groupby(["area", v], observed=True)
        .weight.sum()
        .rename_axis(["area", "level"])
        .reset_index(name="count")
        .assign(variable=v)
        for v in ("age", "sex", "education")
    ]
    pd.concat(margins).to_csv(sandbox.inputs / "margins.csv", index=False)
    true_frame.sample(20_000, weights="weight", replace=True, random_state=0)[
        ["age", "sex", "education"]
    ].to_csv(sandbox.inputs / "microdata.csv", index=False)
    sandbox.replace_setting('frame = "frame.parquet"', "")
    sandbox.append_settings(FRAME_STEPS.replace("/2031-05-06.csv", ""))
    built = sandbox.project.run(LAST_DAY, quick=True)
    assert np.abs(built.areas.share - supplied.areas.share).max() < 1.5

    assert sandbox.project.frame().gap.max() < 1e-3 and "fit.csv" in crawl_directory(
        sandbox.workspace / "frame"
    )
    with duckdb.connect(sandbox.workspace / "frame/frame.duckdb", read_only=True) as connection:
        frame = connection.sql("FROM frame").df()
    actual, expected = (
        t[t.past_vote == "none"].groupby(t.age.astype(str)).weight.sum()
        / t.groupby(t.age.astype(str)).weight.sum()
        for t in (frame, true_frame)
    )
    assert np.abs(actual - expected).max() < 0.07
