"""The votes that have been counted on election night, after screening."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Self

import numpy as np
from pydantic import AwareDatetime, BaseModel

from forecast.config import BallotId
from forecast.domain.ballot import Ballot
from forecast.domain.election import Election
from forecast.domain.known_winners import NO_WINNER


@dataclass(frozen=True)
class BallotCount:
    """Each area's latest accepted report, in the order of the ballot's areas and candidates."""

    votes: np.ndarray
    """Shape (areas, candidates): running totals; zero where an area has not reported."""
    counted: np.ndarray
    """Shape (areas,): the feed's estimate of the fraction counted, from 0 to 1."""
    is_complete: np.ndarray
    """Shape (areas,): True where no further vote is expected."""
    winners: np.ndarray
    """Shape (areas,): the index of the declared winner, or `NO_WINNER`."""
    times: np.ndarray
    """Shape (areas,): the time of the report as `datetime64[s]` in UTC, or NaT."""

    @classmethod
    def create_empty(cls, ballot: Ballot) -> Self:
        """Construct the count of a ballot on which no area has reported."""
        area_count = len(ballot)
        return cls(
            np.zeros(ballot.standing.shape),
            np.zeros(area_count),
            np.zeros(area_count, bool),
            np.full(area_count, NO_WINNER),
            np.full(area_count, "NaT", "datetime64[s]"),
        )


@dataclass(frozen=True)
class VoteCounts:
    """The count of a whole election at `as_of`."""

    as_of: datetime
    ballots: dict[tuple[str, BallotId], BallotCount]
    """By race id and ballot id. Every ballot of every race has an entry."""
    at_large_winners: dict[str, int] = field(default_factory=dict)
    """The declared winner's party index, by the code of a contest that joins several areas."""

    @classmethod
    def create_empty(cls, election: Election, as_of: datetime) -> Self:
        """Construct the count of an election in which no area has reported."""
        ballots = {
            (race.id, ballot.id): BallotCount.create_empty(ballot)
            for race in election.races
            for ballot in race.ballots.values()
        }
        return cls(as_of, ballots)

    @property
    def is_complete(self) -> bool:
        return all(count.is_complete.all() for count in self.ballots.values())


class FeedAnomaly(BaseModel):
    """A report, or a whole download, that screening did not accept as routine."""

    id: str
    """Stable for the same report, so that it raises one alert and an editor can refer to it."""
    time: AwareDatetime
    area: str | None
    """None if it concerns the whole download."""
    kind: str
    action: Literal["quarantined", "flagged"]
    """A quarantined report is not used. A flagged one is used, with its votes unchanged."""
    message: str
    """For the editor. It names the file, the area, the values and the cause."""
