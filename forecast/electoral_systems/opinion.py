"""A question of opinion: counted like a referendum, but over the whole population and not the voters."""

from typing import ClassVar

from forecast.config import Hyperparameters, derive_opinion_hyperparameters
from forecast.electoral_systems.referendum import ReferendumDefinition


class OpinionDefinition(ReferendumDefinition):
    fixed_turnout: ClassVar[float | None] = 1.0

    def adjust_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        return derive_opinion_hyperparameters(hyperparameters)
