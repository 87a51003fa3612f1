"""The winners that a count has established, which override those of every simulation."""

from dataclasses import dataclass

import numpy as np

NO_WINNER = -1


@dataclass(frozen=True)
class KnownWinners:
    mask: np.ndarray
    """Shape (contests, candidates): True for the winner, or for each candidate in an exact tie.

    The row of an open contest is all False.
    """

    @property
    def indices(self) -> np.ndarray:
        """Shape (contests,): the winner's index, or `NO_WINNER` if the contest is open or tied."""
        return np.where(self.mask.sum(axis=1) == 1, self.mask.argmax(axis=1), NO_WINNER)

    def override_winners(self, winners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Copy `winners` (simulations, contests) with the known ones. `rng` breaks the ties."""
        indices, winners = self.indices, winners.copy(order="K")
        np.copyto(winners, indices, where=indices != NO_WINNER)
        for contest in np.flatnonzero(self.mask.sum(axis=1) > 1):
            winners[:, contest] = rng.choice(np.flatnonzero(self.mask[contest]), len(winners))
        return winners
