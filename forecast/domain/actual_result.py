"""The actual result of an election, as a workspace stores it. Shares are percentages."""

from datetime import datetime

from pydantic import BaseModel


class AreaResult(BaseModel):
    shares: dict[str, float]
    winner: str
    estimated: bool = False
    """True if the votes do not determine the winner, and none was declared."""
    votes: dict[str, int] = {}
    """Empty if only shares are known."""
    seats: dict[str, int] = {}
    """The seats that it apportions among parties. Only a live count gives them."""
    is_unseated: bool = False
    """True if the law denies `winner` the seat. Only a complete live count gives it."""
    counted: float | None = None
    """The percentage of the expected vote that is counted, or None if the count is complete."""


class ListResult(BaseModel):
    country: str
    name: str
    seats: int
    share: float | None


class ActualResult(BaseModel):
    """It refers to no forecast, so it stays valid when the final forecast changes."""

    areas: dict[str, AreaResult] = {}
    """The declared contests, by code."""
    lists: list[ListResult] = []
    partial: bool = False
    """True if some areas are undeclared. `shares` and `seats` are then empty."""
    shares: dict[str, float] = {}
    votes: dict[str, int] = {}
    """The totals that `shares` are of. Empty if they are not known."""
    shares_estimated: bool = False
    """True if areas reported only shares, which were weighted by their expected voters."""
    seats: dict[str, int] = {}
    seats_by_law: bool = False
    """True if `seats` were allocated from the votes, and not read from the file."""
    assumed: list[str] = []
    """The contests that are not modelled and have no result. The totals include their assumptions."""
    one_ballot: bool = False
    """True if voters had two ballots, and the results of one are used for both."""
    released_files: str | None = None
    """The hash of the source files, if an editor has released them."""
    changed: datetime | None = None
    """When it was stored. If two workspaces have different results, the later is used."""
