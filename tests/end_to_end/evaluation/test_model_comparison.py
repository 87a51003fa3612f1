from tests.support.sandbox import crawl_directory


def test_richer_strategies_have_lower_error_against_results(sandbox):
    scores = sandbox.project.compare(
        sandbox.inputs / "truth/results.csv", sizes=[400, 10**6], repeats=2, quick=True
    )
    errors = scores.query("party == 'harbour'").groupby(["size", "strategy"]).mae.mean()
    assert errors.groupby("size").size().tolist() == [9, 9]
    assert (
        errors[400, "global + area + person + local"]
        < errors[400, "global"]
        < errors[400, "direct"]
    )
    assert "scores.csv" in crawl_directory(sandbox.workspace / "compare")


def test_model_beats_direct_estimate_on_held_out_respondents(sandbox):
    scores = sandbox.project.compare(sizes=[500], repeats=1, quick=True)
    errors = scores.query("party == 'harbour'").set_index("strategy").mae
    assert errors["global + area + person"] < errors["direct"]
