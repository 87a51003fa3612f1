"""Check the transferable vote against Scotland's councils: python -m benchmarks.council_counts DATA."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.council_counts import (
    STAGE_TOLERANCE,
    build_candidate_rows,
    build_party_rows,
    compare_stages,
    count_correct_seats,
    count_wards,
    estimate_held_out_flows,
    read_candidates,
)


def report_scores(directory: Path, scratch_directory: Path) -> None:
    """Print the number of real winners that each method elects."""
    candidates = read_candidates(directory)
    counts = count_wards(directory, candidates)
    stages = compare_stages(directory, counts)
    print(f"{candidates['is_elected'].sum()} winners in {len(counts)} wards")
    print(
        f"Tallies match in {(stages['error'] <= STAGE_TOLERANCE).sum()} of {len(stages)} wards, "
        f"over {stages[['published', 'counted']].min(axis='columns').sum()} stages"
    )
    print(f"Real ballots: {sum(c.seats @ c.candidates['is_elected'] for c in counts):.0f}")
    ranks = candidates.groupby("area")["votes"].rank(method="first", ascending=False)
    print(
        f"First-preference leaders: {candidates['is_elected'][ranks <= candidates['seats']].sum()}"
    )

    flows, parties = estimate_held_out_flows(counts), build_party_rows(candidates)
    is_independent = parties["group"] == "independent"
    inputs = {
        "candidates' votes": build_candidate_rows(candidates),
        "party totals": parties,
        "party totals, numbers of candidates unknown": parties.assign(
            candidates=np.where(is_independent, 1, np.nan)
        ),
    }
    for name, rows in inputs.items():
        correct_count = sum(
            count_correct_seats(council_rows, flows[council], scratch_directory)
            for council, council_rows in rows.groupby("region")
        )
        print(f"Other councils' flows, {name}: {correct_count}")
    print(f"D'Hondt, party totals: {count_correct_seats(parties, None, scratch_directory)}")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        report_scores(Path(sys.argv[1]) / "systems/scotland-councils2017", Path(name))
