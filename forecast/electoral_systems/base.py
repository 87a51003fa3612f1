"""The base class of a system's definition: its `[system]` keys, and a factory for its races' systems."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from forecast.config import ElectionConfig, Law, Rule, SystemSettings
from forecast.domain import Contests, Election, ElectionResult, ElectoralSystem, Transfers
from forecast.electoral_systems.components.transfer_flows import NO_FLOW_ERROR, FlowError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.vote_returns import ReturnSeats, VoteReturns

type WinnerCounter = Callable[[ElectionResult], np.ndarray]
"""Maps a result to each area's winning party index, or -1 if it is none of the current parties."""


@dataclass(frozen=True)
class SystemInputs:
    """The content of the files that a system reads, and the error of its transfer flows."""

    law: Law | None = None
    transfers: Transfers | None = None
    flow_error: FlowError = NO_FLOW_ERROR
    first_round: Table | None = None
    """`tables.first_round`, on the days after `polling_day`."""

    def get_country_name(self, country: str) -> str:
        """The name that the law gives the country, or else its code."""
        return (self.law.get_rule(country).name if self.law else None) or country


class SystemDefinition(SystemSettings):
    """A kind of electoral system. Its fields are the keys of `[system]`.

    A subclass must implement `build_systems`. The defaults of the other methods suit a system that
    reads no file, and in which a majority of seats wins the election.
    """

    has_unit_rule: ClassVar[bool] = False
    """True if each contest's winner takes all of its seats, and there are no other seats.

    Previous and real seats are then summed over the winners, and otherwise `allocate_seats` counts them.
    """

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: object) -> None:
        """Prevent the inheritance of `has_unit_rule`, as a subclass may allocate seats differently."""
        cls.has_unit_rule = vars(cls).get("has_unit_rule", False)

    @property
    def method_settings(self) -> str:
        """A law is hashed by its content, in `serialize_inputs`, and not by its name."""
        return self.model_dump_json(exclude={"coalitions", "law"}, exclude_defaults=True)

    def load_inputs(self, config: ElectionConfig) -> SystemInputs:
        """Read the files that counting needs. No other method does I/O."""
        return SystemInputs()

    def apply_first_round(
        self, config: ElectionConfig, election: Election, first_round: Table
    ) -> Election:
        """Return `election` as it stands between the rounds, before any evidence is read."""
        return election

    @abstractmethod
    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        """Return `election` with its contests and its races' systems, by way of `attach_systems`.

        Raises `InputError` if the tables do not suit the system.
        """

    def serialize_inputs(self, election: Election, inputs: SystemInputs) -> str:
        """The data that the count depends on, apart from the settings and the ballots, for hashing."""
        law = inputs.law.model_dump_json(exclude_defaults=True) if inputs.law else ""
        return law + (inputs.transfers.shares.to_csv() if inputs.transfers else "")

    def find_effective_kind(self, election: Election) -> str:
        """The kind that a forecast of `election`, whose systems are attached, is recorded as."""
        return self.kind

    def build_winner_counter(
        self, config: ElectionConfig, inputs: SystemInputs, can_win: np.ndarray
    ) -> WinnerCounter | None:
        """The count of a real result's area winners, or None if the leading candidate wins.

        `can_win` is a mask with shape (areas, parties).
        """
        return None

    @classmethod
    def find_outright_winners(cls, totals: np.ndarray, majorities: np.ndarray) -> np.ndarray:
        """The index of the party that wins the election in each simulation, or -1 for none.

        `totals` is (simulations, parties): seats, or shares if there are no seats. `majorities` is
        the number of seats that a majority takes in each simulation.
        """
        return np.where(totals.max(axis=1) >= majorities, totals.argmax(axis=1), -1)

    @classmethod
    def count_returns(
        cls, returns: VoteReturns, rule: Rule, rng: np.random.Generator
    ) -> ReturnSeats:
        """Count one country's official votes. A definition with the key `law` must implement this."""
        raise NotImplementedError


def get_definition(config: ElectionConfig) -> SystemDefinition:
    """`config.system`, which `load_election_config` validates as a registered definition."""
    return cast(SystemDefinition, config.system)


def attach_systems(
    election: Election, contests: Contests, systems: Sequence[ElectoralSystem] | ElectoralSystem
) -> Election:
    """A copy of `election` with `contests`, and with one system for each race or one for them all."""
    if isinstance(systems, ElectoralSystem):
        systems = [systems] * len(election.races)
    pairs = zip(election.races, systems, strict=True)
    races = [replace(race, system=system) for race, system in pairs]
    return replace(election, races=races, contests=contests)
