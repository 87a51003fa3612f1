from benchmarks.ranks import run_replications, summarize_ranks
from forecast.config import SamplerSettings
from tests.support.survey_model import load_sample


def test_ranks_of_prior_draws_are_uniform(sandbox):
    settings = SamplerSettings(draws=100, effective_draws=50)
    replications = list(run_replications(load_sample(sandbox), 30, seed=1, settings=settings))
    statistics = summarize_ranks(replications)
    assert statistics.filter(like="p, ").min(axis=None) > 0.001
    assert statistics["in 95%"].mean() > 0.9

    underdispersed = [
        (truth, (draws + draws.median()) / 2, method) for truth, draws, method in replications
    ]
    assert summarize_ranks(underdispersed).filter(like="p, ").min(axis=None) < 0.001
