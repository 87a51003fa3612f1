"""The settings that determine how a snapshot becomes a forecast."""

from dataclasses import dataclass

from forecast.config import AnchorSettings, ErrorSettings, Hyperparameters


@dataclass(frozen=True)
class ModelSettings:
    method: str
    """`combined`, or the name of a published method in `baselines.py`."""
    seed: int
    simulation_count: int
    hyperparameters: Hyperparameters
    error: ErrorSettings
    """The election file's overrides of the learned errors."""
    anchors: AnchorSettings
