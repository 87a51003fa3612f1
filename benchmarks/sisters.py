"""Measure how the division between sister parties changes: python -m benchmarks.sisters DATA.

The error of predicting a division by the previous one is on the scale of root shares, so it can be
compared with a party's national sd.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.domain import normalize_shares

COALITION = {"lp": "lp", "lnp": "lnp", "np": "np", "clp": "np"}
CATALAN_PROVINCES = ["ES-08", "ES-17", "ES-25", "ES-43"]
SPANISH_ELECTIONS = ["es2015", "es2016", "es2019-04", "es2019-11", "es2023"]


def compute_shares(votes: pd.DataFrame, sisters: pd.Series) -> np.ndarray:
    """Return each sister's national fraction. `sisters` labels the rows of `votes`, or is NaN."""
    return votes["votes"].groupby(sisters).sum().to_numpy() / votes["votes"].sum()


def read_sister_shares(data: Path) -> dict[str, list[np.ndarray]]:
    """Return the members' shares at consecutive elections, for each set of sisters."""
    australia = [pd.read_csv(file) for file in sorted(data.glob("systems/au*/votes.csv"))]
    spain = [pd.read_csv(data / "systems" / name / "votes.csv") for name in SPANISH_ELECTIONS]
    germany = [
        pd.read_csv(data / "seats" / name / file).merge(
            pd.read_csv(data / "seats" / name / "areas.csv")
        )
        for name, file in [
            ("de2017", "previous.csv"),
            ("de2017", "truth/results.csv"),
            ("de2021", "truth/results.csv"),
        ]
    ]
    return {
        "Coalition": [compute_shares(v, v["party"].map(COALITION)) for v in australia],
        "PSOE and PSC": [
            compute_shares(v, v["area"].isin(CATALAN_PROVINCES).where(v["party"] == "psoe"))
            for v in spain
        ],
        "CDU and CSU": [
            compute_shares(v, v["region"].eq("Bayern").where(v["party"] == "union"))
            for v in germany
        ],
    }


def compute_division_error(previous: np.ndarray, current: np.ndarray) -> float:
    """Return the change in root shares at the current total, per degree of freedom."""
    change = np.sqrt(normalize_shares(current)) - np.sqrt(normalize_shares(previous))
    return float(np.sqrt(current.sum() * change @ change / (len(current) - 1)))


if __name__ == "__main__":
    errors = {
        name: [compute_division_error(*pair) for pair in pairwise(shares)]
        for name, shares in read_sister_shares(Path(sys.argv[1])).items()
    }
    errors["All"] = [error for each in errors.values() for error in each]
    for name, values in errors.items():
        print(f"{name}: {np.sqrt(np.mean(np.square(values))):.4f} over {len(values)} elections")
