"""An election: its races, and how their votes aggregate to the reported areas and parties."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np

from forecast.config import BallotId, ElectionConfig
from forecast.domain.areas import Areas
from forecast.domain.ballot import Ballot
from forecast.domain.candidate import build_plain_candidates
from forecast.domain.contests import Contests
from forecast.domain.race import Race
from forecast.runtime import compute_hash

NO_FIXED_PRIORS_CSV = ",name,voters,share,sd\n"
"""The CSV text of no fixed priors, which stored hashes include."""


@dataclass(frozen=True)
class Election:
    parties: list[str]
    """The codes of the parties that are reported."""
    areas: Areas
    """The areas that are reported: the races' own, or aggregates of them such as countries."""
    races: list[Race]
    contests: Contests | None = None
    """Set by `build_systems`, together with each `Race.system`."""
    holdovers: dict[str, int] = field(default_factory=dict)
    """The seats that are not up for election, by the code of the party that they count toward."""

    @classmethod
    def from_ballots(cls, config: ElectionConfig, ballots: dict[BallotId, Ballot]) -> Self:
        """Construct an election of one race, whose candidates are the parties of `config`."""
        areas = next(iter(ballots.values())).areas
        codes = list(config.parties)
        sisters = [list(map(codes.index, members)) for members in config.system.sisters.values()]
        race = Race(
            "main",
            {id: replace(ballot, id=id, sister_indices=sisters) for id, ballot in ballots.items()},
            len(config.parties),
            np.arange(len(areas)),
            sisters=config.system.sisters,
        )
        return cls(codes, areas, [race])

    @property
    def modelled_races(self) -> list[Race]:
        return [race for race in self.races if race.is_modelled]

    @property
    def countries(self) -> list[str]:
        """The races' distinct country codes, in order. An unspecified country is the empty string."""
        return list(dict.fromkeys(race.country for race in self.races))

    @property
    def mapped_area_codes(self) -> list[str]:
        """The codes of the reported areas that a map must contain: those of modelled races."""
        indices = np.unique(np.concatenate([race.area_indices for race in self.modelled_races]))
        return list(self.areas.table.index[indices])

    @property
    def has_whole_parties(self) -> bool:
        """Whether, in a single country, named candidates correspond one-to-one to parties."""
        weights = [race.party_weights[race.main_ballot.is_named] for race in self.races]
        return len(self.countries) == 1 and all(
            each.max(axis=1).min() == 1 and each.sum(axis=0).max() == 1 for each in weights
        )

    @cached_property
    def ballots(self) -> dict[BallotId, Ballot]:
        """Each ballot aggregated over the races, by reported area and party."""
        if self._is_identity_mapping:
            (race,) = self.races
            return race.ballots
        ballot_ids = dict.fromkeys(id for race in self.races for id in race.ballots)
        return {id: self._aggregate_ballot(id) for id in ballot_ids}

    @property
    def main_ballot(self) -> Ballot:
        """The aggregated ballot whose national shares are reported."""
        return next(iter(self.ballots.values()))

    @property
    def local_ballot(self) -> Ballot:
        """The aggregated ballot that decides each area's own contest."""
        return next(reversed(self.ballots.values()))

    @property
    def fingerprint(self) -> str:
        """A stored content hash of the areas, candidates, previous results, priors and holdovers."""
        priors = "".join(
            race.areas.table[["name"]].assign(**asdict(race.fixed_prior)).to_csv()
            for race in self.races
            if race.fixed_prior
        )
        holdovers = (f"{code},{seats}" for code, seats in self.holdovers.items())
        races = map(Race.serialize_content, self.races)
        return compute_hash(*races, priors or NO_FIXED_PRIORS_CSV, *holdovers)

    def apply_withdrawals(self, day: date) -> Self:
        """Remove from every race the candidates who have withdrawn by `day`."""
        return replace(self, races=[race.apply_withdrawals(day) for race in self.races])

    def replace_race(self, race: Race) -> Self:
        """A copy with `race` in place of the one that has its id."""
        return replace(self, races=[race if each.id == race.id else each for each in self.races])

    def aggregate_votes(
        self, votes_by_race: Sequence[np.ndarray], dtype: type[np.floating] = np.float32
    ) -> np.ndarray:
        """Sum each race's (..., areas, candidates) array into (..., reported areas, parties)."""
        if self._is_identity_mapping:
            return votes_by_race[0]
        shape = (*votes_by_race[0].shape[:-2], len(self.areas), len(self.parties))
        total = np.zeros(shape, dtype)
        for race, votes in zip(self.races, votes_by_race, strict=True):
            if np.ptp(race.area_indices) == 0:
                total[..., race.area_indices[0], :] += votes.sum(axis=-2) @ race.party_weights
            else:
                total[..., race.area_indices, :] = votes @ race.party_weights
        return total

    @property
    def _is_identity_mapping(self) -> bool:
        """Whether there is one race, whose candidates are the reported parties."""
        return [each.party for race in self.races for each in race.candidates] == self.parties

    def _aggregate_ballot(self, id: BallotId) -> Ballot:
        """Previous votes are aggregated only if every race has them, for whole parties."""
        ballots = [race.ballots[id] for race in self.races]
        pooled_indices = (c.party_indices[0] for c in ballots[0].candidates if c.is_pooled)
        aggregated = Ballot(
            self.areas,
            build_plain_candidates(self.parties, next(pooled_indices, None)),
            self.aggregate_votes([ballot.standing for ballot in ballots]) > 0,
            id=id,
        )
        previous = [each.previous_votes for each in ballots if each.previous_votes is not None]
        if len(previous) < len(ballots) or not self.has_whole_parties:
            return aggregated
        votes = self.aggregate_votes(previous).astype(float)
        # A winner that is no longer a candidate has index -1, which selects the pooled list. That
        # list also has its previous votes.
        winners = [
            race.party_weights[ballot.previous_winners].argmax(axis=1)
            for race, ballot in zip(self.races, ballots, strict=True)
        ]
        return replace(
            aggregated,
            previous_votes=votes,
            previous_totals=votes.sum(axis=1),
            previous_winners=np.concatenate(winners),
        )
