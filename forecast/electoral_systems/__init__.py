"""Electoral systems, which turn votes into seats. Each is one module and one entry of `SYSTEMS`."""

from forecast.electoral_systems.base import SystemDefinition
from forecast.electoral_systems.electoral_college import ElectoralCollegeDefinition
from forecast.electoral_systems.levelling import LevellingDefinition
from forecast.electoral_systems.mixed_member import MixedMemberDefinition
from forecast.electoral_systems.opinion import OpinionDefinition
from forecast.electoral_systems.parallel import ParallelDefinition
from forecast.electoral_systems.party_lists import PartyListDefinition
from forecast.electoral_systems.plurality import PluralityDefinition
from forecast.electoral_systems.ranked import RankedDefinition
from forecast.electoral_systems.referendum import ReferendumDefinition
from forecast.electoral_systems.runoff import RunoffDefinition
from forecast.electoral_systems.two_round import TwoRoundDefinition

SYSTEMS: dict[str, type[SystemDefinition]] = {
    "plurality": PluralityDefinition,
    "electoral_college": ElectoralCollegeDefinition,
    "ranked": RankedDefinition,
    "runoff": RunoffDefinition,
    "lists": PartyListDefinition,
    "levelling": LevellingDefinition,
    "mixed": MixedMemberDefinition,
    "parallel": ParallelDefinition,
    "two_round": TwoRoundDefinition,
    "referendum": ReferendumDefinition,
    "opinion": OpinionDefinition,
}
