"""A referendum: there are no seats, and the answer with the most votes nationally wins."""

from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from forecast.config import ElectionConfig
from forecast.domain import Election
from forecast.electoral_systems.base import SystemDefinition, SystemInputs, attach_systems
from forecast.electoral_systems.components.area_contests import build_area_contests
from forecast.electoral_systems.plurality import PluralitySystem


class ReferendumDefinition(SystemDefinition):
    elects_candidates: ClassVar[bool] = False

    @model_validator(mode="after")
    def _reject_seat_keys(self) -> Self:
        if self.unmodelled or self.majority:
            raise ValueError(f"kind {self.kind!r} has no seats, so omit unmodelled and majority")
        return self

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        contests = build_area_contests(config, election.local_ballot, seats=0)
        return attach_systems(election, contests, PluralitySystem(contests))

    @classmethod
    def find_outright_winners(cls, totals: np.ndarray, majorities: np.ndarray) -> np.ndarray:
        return totals.argmax(axis=1)
