"""Validated settings: the election file, electoral laws and hyperparameters."""

lazy from forecast.config.election_config import ElectionConfig
lazy from forecast.config.frame_steps import (
    AgeStep,
    ImputeStep,
    RakeStep,
    ResultTarget,
    ShareTarget,
    StartStep,
)
lazy from forecast.config.hyperparameter_tables.areas import (
    AreaErrorHyperparameters,
    NewPartyHyperparameters,
    SwingHyperparameters,
)
lazy from forecast.config.hyperparameter_tables.live_counts import LiveCountHyperparameters
lazy from forecast.config.hyperparameter_tables.local_polls import LocalPollHyperparameters
lazy from forecast.config.hyperparameter_tables.polls import PollHyperparameters
lazy from forecast.config.hyperparameter_tables.published_estimates import (
    PublishedEstimateHyperparameters,
)
lazy from forecast.config.hyperparameter_tables.races import (
    RaceAverageHyperparameters,
    RacePriorHyperparameters,
)
lazy from forecast.config.hyperparameter_tables.survey import SurveyHyperparameters
lazy from forecast.config.hyperparameters import (
    Hyperparameters,
    derive_opinion_hyperparameters,
    load_hyperparameters,
)
lazy from forecast.config.law import (
    LAWS_DIRECTORY,
    VALID_VOTES,
    Bonus,
    Divisors,
    Law,
    LawName,
    ListTier,
    Rule,
    RunoffRule,
    UpperTier,
    load_law,
)
lazy from forecast.config.poll_settings import (
    MAX_FITTED_HORIZON_DAYS,
    ErrorSettings,
    ForecastTarget,
    PollSettings,
)
lazy from forecast.config.sections import (
    PALETTE,
    POOLED_CODE,
    POOLED_COLOUR,
    POOLED_LABELS,
    PartySettings,
    SiteSettings,
    TimeoutSettings,
)
lazy from forecast.config.sources import (
    ConfigSection,
    CrosswalkSource,
    DownloadableSource,
    PollSource,
    TableSource,
)
lazy from forecast.config.survey_settings import AnchorSettings, SamplerSettings
lazy from forecast.config.system import BallotId, SystemSettings
lazy from forecast.config.table_sources import TableSources
lazy from forecast.config.toml_files import read_toml, validate_settings

__all__ = [
    "LAWS_DIRECTORY",
    "MAX_FITTED_HORIZON_DAYS",
    "PALETTE",
    "POOLED_CODE",
    "POOLED_COLOUR",
    "POOLED_LABELS",
    "VALID_VOTES",
    "AgeStep",
    "AnchorSettings",
    "AreaErrorHyperparameters",
    "BallotId",
    "Bonus",
    "ConfigSection",
    "CrosswalkSource",
    "Divisors",
    "DownloadableSource",
    "ElectionConfig",
    "ErrorSettings",
    "ForecastTarget",
    "Hyperparameters",
    "ImputeStep",
    "Law",
    "LawName",
    "ListTier",
    "LiveCountHyperparameters",
    "LocalPollHyperparameters",
    "NewPartyHyperparameters",
    "PartySettings",
    "PollHyperparameters",
    "PollSettings",
    "PollSource",
    "PublishedEstimateHyperparameters",
    "RaceAverageHyperparameters",
    "RacePriorHyperparameters",
    "RakeStep",
    "ResultTarget",
    "Rule",
    "RunoffRule",
    "SamplerSettings",
    "ShareTarget",
    "SiteSettings",
    "StartStep",
    "SurveyHyperparameters",
    "SwingHyperparameters",
    "SystemSettings",
    "TableSource",
    "TableSources",
    "TimeoutSettings",
    "UpperTier",
    "derive_opinion_hyperparameters",
    "load_hyperparameters",
    "load_law",
    "read_toml",
    "validate_settings",
]
