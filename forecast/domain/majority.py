"""The number of seats that controls a chamber."""

import numpy as np


def compute_majority[Size: (int, np.ndarray)](chamber_size: Size, wins_ties: bool = False) -> Size:
    """More than half of `chamber_size`, or at least half for the side that `wins_ties`."""
    return (chamber_size + 2 - wins_ties) // 2
