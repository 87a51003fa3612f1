"""The inputs of the survey model in a sandbox."""

from forecast.population.mrp.variables import ModelVariables


def load_sample(sandbox):
    return sandbox.load_snapshot().sample


def load_model_variables(sandbox):
    sample = load_sample(sandbox)
    return ModelVariables(sample.window.survey, sample.population.electorate.voters, sample.ballot)
