"""Measure the calibration of intervals and win probabilities on simulated elections.

Run as `python -m benchmarks.calibration`. Each result has errors with the standard deviations that
the forecast is given. They are drawn here, on the share scale, and not by the code under test.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from forecast import Project
from forecast.config import AreaErrorHyperparameters, SurveyHyperparameters, load_hyperparameters
from forecast.evaluation.learning.hyperparameter_file import write_hyperparameters
from forecast.evaluation.scoring.metrics import compute_coverage_by_level
from forecast.evaluation.scoring.predictions import pivot_by_contest, to_percent
from forecast.scaffolding.demo.survey_election import LAST_DAY, write_survey_election
from forecast.scaffolding.demo.synthetic_electorate import SyntheticElectorate

LEVELS = np.array([0.5, 0.8, 0.95])
PROBABILITY_BIN_EDGES = [0.05, 0.25, 0.5, 0.75, 0.95]
RESULTS_PER_SURVEY = 40
NATIONAL_SD, REGION_SD, AREA_SD = 0.02, 0.015, 0.03
NEGLIGIBLE_SD = 1e-6


def simulate_result(electorate: SyntheticElectorate) -> np.ndarray:
    """Return votes by area and party: the electorate's, plus errors with multinomial covariance."""
    votes, rng = electorate.compute_votes(), electorate.rng
    voters = votes.sum(axis=1, keepdims=True)
    shares, (area_count, party_count) = votes / voters, votes.shape

    def sample_errors(row_count: int) -> np.ndarray:
        """Student's t with 5 degrees of freedom and unit variance."""
        normal = rng.normal(size=(row_count, party_count))
        return normal * np.sqrt(3 / rng.chisquare(5, (row_count, 1)))

    region_indices = pd.factorize(electorate.geography["region"])[0]
    noise = (
        NATIONAL_SD * sample_errors(1)
        + REGION_SD * sample_errors(5)[region_indices]
        + AREA_SD * sample_errors(area_count)
    )
    change = 2 * np.sqrt(shares) * noise
    perturbed = (shares + change - shares * change.sum(axis=1, keepdims=True)).clip(0)
    return voters * perturbed / perturbed.sum(axis=1, keepdims=True)


def configure_true_errors(election_file: Path) -> None:
    """Set the standard deviations that `simulate_result` uses, and remove every other error."""
    defaults = load_hyperparameters()
    area_errors = {
        "area_sd": AREA_SD,
        "region_sd": REGION_SD,
        "predictor_sd": NEGLIGIBLE_SD,
        "slope_sd": NEGLIGIBLE_SD,
        "position_sd": NEGLIGIBLE_SD,
        "strength_sd": NEGLIGIBLE_SD,
        "voter_exponent": 0,
        "share_exponent": 0,
    }
    sections = {
        "change": AreaErrorHyperparameters(**dict(defaults.change) | area_errors),
        "survey": SurveyHyperparameters(**dict(defaults.survey) | {"scale_with_past_vote": 1}),
    }
    path = election_file.with_name("hyperparameters.toml")
    write_hyperparameters(defaults.model_copy(update=sections), path)
    settings = f'sizes = "{path.name}"\nerror.national = {100 * NATIONAL_SD}\n'
    election_file.write_text(settings + election_file.read_text())


def measure_calibration(
    election_count: int, area_count: int, seed: int, quick: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the three main parties' coverage by level, and win frequency by predicted probability."""
    coverage_rows, outcomes = [], []
    for index in range(election_count):
        electorate = SyntheticElectorate(seed + index, area_count, panel_bias=0)
        with TemporaryDirectory() as directory:
            file = write_survey_election(electorate, Path(directory), daily_sample_size=1_000)
            configure_true_errors(file)
            forecast = Project(file, Path(directory) / "workspace").run(LAST_DAY, quick=quick)
            area_shares = forecast.get_area_simulations()
            national_shares = forecast.tables["simulated_shares"].to_numpy()
            predicted = pivot_by_contest(forecast, forecast.areas, "win_probability")
        for _ in range(RESULTS_PER_SURVEY):
            votes = simulate_result(electorate)
            for scope, simulated, actual in (
                ("areas", area_shares, to_percent(votes)),
                ("nation", national_shares, to_percent(votes.sum(axis=0))),
            ):
                coverage = compute_coverage_by_level(simulated[..., :3], actual[..., :3], LEVELS)
                coverage_rows.append([scope, *coverage])
            won, standing = votes == votes.max(axis=1, keepdims=True), electorate.standing
            outcomes.append(
                pd.DataFrame({"predicted": predicted[standing], "observed": won[standing]})
            )
    coverage_table = pd.DataFrame(coverage_rows, columns=["scope", *LEVELS]).groupby("scope").mean()
    outcome_table = pd.concat(outcomes)
    bins = np.digitize(outcome_table["predicted"], PROBABILITY_BIN_EDGES)
    return coverage_table, outcome_table.groupby(bins).mean()


if __name__ == "__main__":
    for table in measure_calibration(election_count=40, area_count=60, seed=1_000, quick=False):
        print(table.round(3).to_string())
