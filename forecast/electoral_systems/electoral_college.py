"""An electoral college: plurality in states whose numbers of electoral votes differ."""

from typing import ClassVar

from forecast.config import ElectionConfig
from forecast.domain import Election
from forecast.electoral_systems.base import SystemInputs
from forecast.electoral_systems.plurality import PluralityDefinition
from forecast.errors import InputError


class ElectoralCollegeDefinition(PluralityDefinition):
    has_unit_rule: ClassVar[bool] = True
    has_equal_areas: ClassVar[bool] = False

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        if "seats" not in election.areas.table:
            raise InputError(
                "an electoral college needs a column 'seats' in the areas table. "
                'If it has another name, give it as columns = { seats = "electors" }.'
            )
        return super().build_systems(config, election, inputs)
