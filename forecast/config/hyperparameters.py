"""The hyperparameters fitted on past elections. docs/method.md describes their role in the model.

Standard deviations are of square-root shares.
"""

from functools import cache
from pathlib import Path

from forecast.config.hyperparameter_tables.areas import (
    AreaErrorHyperparameters,
    NewPartyHyperparameters,
    SwingHyperparameters,
)
from forecast.config.hyperparameter_tables.live_counts import LiveCountHyperparameters
from forecast.config.hyperparameter_tables.local_polls import LocalPollHyperparameters
from forecast.config.hyperparameter_tables.polls import PollHyperparameters
from forecast.config.hyperparameter_tables.published_estimates import (
    PublishedEstimateHyperparameters,
)
from forecast.config.hyperparameter_tables.races import (
    RaceAverageHyperparameters,
    RacePriorHyperparameters,
)
from forecast.config.hyperparameter_tables.runoffs import RunoffHyperparameters
from forecast.config.hyperparameter_tables.seat_runoffs import SeatRunoffHyperparameters
from forecast.config.hyperparameter_tables.survey import SurveyHyperparameters
from forecast.config.hyperparameter_tables.tactical_voting import TacticalVotingHyperparameters
from forecast.config.sources import ConfigSection
from forecast.config.toml_files import read_toml, validate_settings

DEFAULT_HYPERPARAMETERS_FILE = Path(__file__).with_name("hyperparameters.toml")
OPINION_BIAS_FRACTION = 0.5
"""The assumed fraction of an election poll's bias that is not due to turnout or late swing."""


class Hyperparameters(ConfigSection):
    polls: PollHyperparameters
    swing: SwingHyperparameters
    tactical_voting: TacticalVotingHyperparameters
    change: AreaErrorHyperparameters
    new_party: NewPartyHyperparameters
    seat_runoffs: SeatRunoffHyperparameters
    local_polls: LocalPollHyperparameters
    race_averages: RaceAverageHyperparameters
    race_prior: RacePriorHyperparameters
    race_polls: LocalPollHyperparameters
    survey: SurveyHyperparameters
    published_estimates: PublishedEstimateHyperparameters
    live_counts: LiveCountHyperparameters
    runoffs: RunoffHyperparameters


def derive_opinion_hyperparameters(hyperparameters: Hyperparameters) -> Hyperparameters:
    """Adapt `hyperparameters` to an opinion question, which has no polling day and no past vote.

    The national error retains sampling error, house effects and part of the industry bias.
    """
    polls = {
        "industry_bias_sd": OPINION_BIAS_FRACTION * hyperparameters.polls.industry_bias_sd,
        "drift_sd": 0.0,
        "swing_error_scale": 0.0,
        "mean_reversion_rate": 0.0,
        "lead_shrinkage_rate": 0.0,
    }
    survey = {
        "scale_with_past_vote": OPINION_BIAS_FRACTION * hyperparameters.survey.scale_with_past_vote,
        "scale_without_past_vote": OPINION_BIAS_FRACTION
        * hyperparameters.survey.scale_without_past_vote,
        "slope_sd": 0.0,
        "national_bias_sd": 0.0,
    }
    return hyperparameters.model_copy(
        update={
            "polls": hyperparameters.polls.model_copy(update=polls),
            "survey": hyperparameters.survey.model_copy(update=survey),
        }
    )


def load_hyperparameters(file: Path | None = None) -> Hyperparameters:
    """Return the shipped defaults, overridden by the keys that `file` has."""
    defaults = _load_default_hyperparameters()
    if file is None:
        return defaults
    content = read_toml(file)
    for name, table in defaults:
        if isinstance(overrides := content.setdefault(name, {}), dict):
            # A key is valid under its alias or its field name, but not under both.
            content[name] = table.model_dump(by_alias=True, exclude=set(overrides)) | overrides
    return validate_settings(Hyperparameters, content, file)


@cache
def _load_default_hyperparameters() -> Hyperparameters:
    file = DEFAULT_HYPERPARAMETERS_FILE
    return validate_settings(Hyperparameters, read_toml(file), file)
