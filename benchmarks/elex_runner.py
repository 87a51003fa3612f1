"""Run elex-live-model once, in its own environment. benchmarks/night_peers.py starts this script.

Usage: python elex_runner.py UNITS.csv THRESHOLD. It prints JSON: the `seconds` that the model took,
and the estimated `margins` by contest, in points.
"""

import json
import logging
import sys
import time
from unittest.mock import patch

import pandas as pd

ELECTION_ID, OFFICE = "2026-11-03_USA_G", "S"
KEY_COLUMNS = ["postal_code", "geographic_unit_fips"]
FEATURES = [
    "race_white",
    "race_black_or_african_american",
    "hispanic",
    "percent_bachelor_or_higher",
]
"""The model's outlier detection uses the second and the fourth if they have these names."""


def estimate_margins(units: pd.DataFrame, complete_percentage: float) -> dict[str, object]:
    """`complete_percentage` is the percentage counted from which the model trains on a county."""
    from elexmodel.client import ModelClient  # ty: ignore[unresolved-import]

    logging.disable()
    office = {
        "office": OFFICE,
        "states": list(units["postal_code"].unique()),
        "geographic_unit_types": ["county"],
        "features": list(FEATURES),
        "aggregates": ["postal_code", "unit"],
    }
    result_columns = [*units.filter(like="results_"), "percent_expected_vote"]
    start = time.perf_counter()
    # The model creates an S3 client even when it is given every input. This one has no methods.
    with patch("boto3.client", return_value=object()):
        tables = ModelClient().get_estimates(
            units[[*KEY_COLUMNS, *result_columns]],
            ELECTION_ID,
            OFFICE,
            ["margin"],
            prediction_intervals=[0.95],
            percent_reporting_threshold=complete_percentage,
            raw_config={ELECTION_ID: [office]},
            preprocessed_data=units.drop(columns=result_columns),
            features=["baseline_normalized_margin", *FEATURES],
            aggregates=["postal_code", "unit"],
            pi_method="bootstrap",
            save_output=[],
        )
    margins = 100 * tables["state_data"].set_index("postal_code")["pred_margin"]
    return {"seconds": time.perf_counter() - start, "margins": margins.to_dict()}


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], dtype={"geographic_unit_fips": str})
    print(json.dumps(estimate_margins(table, float(sys.argv[2]))))
