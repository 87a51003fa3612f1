"""The transferable vote reproduces the Scottish council counts of 2017."""

import pytest

from tests.support import council_counts

HELD_OUT_COUNCIL = "glasgow-city"


@pytest.fixture(scope="module")
def directory(shared_data):
    return shared_data / "systems/scotland-councils2017"


@pytest.fixture(scope="module")
def candidates(directory):
    return council_counts.read_candidates(directory)


@pytest.fixture(scope="module")
def counts(directory, candidates):
    return council_counts.count_wards(directory, candidates)


def test_real_ballots_elect_every_real_winner(counts):
    assert sum(count.seats.sum() for count in counts) == 1_218
    assert [c.area for c in counts if (c.seats != c.candidates["is_elected"]).any()] == []


def test_real_ballots_reproduce_the_published_tallies(directory, counts):
    stages = council_counts.compare_stages(directory, counts)
    assert len(stages) == 317
    assert stages.index[stages["error"] > council_counts.STAGE_TOLERANCE].tolist() == []
    # A published count may also transfer the votes of the last candidate to be excluded.
    assert set(stages["published"] - stages["counted"]) <= {0, 1}


def test_other_councils_flows_beat_first_preferences(candidates, counts, tmp_path):
    flows = council_counts.estimate_held_out_flows(counts)[HELD_OUT_COUNCIL]
    rows = council_counts.build_candidate_rows(candidates.query("region == @HELD_OUT_COUNCIL"))
    is_leader = rows.groupby("area")["votes"].rank(ascending=False) <= rows["seats"]
    correct_count = council_counts.count_correct_seats(rows, flows, tmp_path)
    assert correct_count > rows["elected"][is_leader].sum() == 77
