"""Suppressed groups cannot be derived from the published ones."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from forecast.rendering.disclosure_control import GROUP_KEYS, suppress_small_groups


def build_groups_table(people):
    """Return the `groups` table of a three-way table of counts, and each group's cell indicators."""
    rows, members, cells = [], [], np.indices(people.shape).reshape(3, -1)
    for axes in [(0,), (1,), (2,), *combinations(range(3), 2)]:
        for levels in np.ndindex(*(people.shape[axis] for axis in axes)):
            members.append((levels == cells[list(axes)].T).all(axis=1))
            keys = [str(key) for pair in zip(axes, levels, strict=True) for key in pair]
            rows.append([*keys, "", ""][:4])
    members = np.array(members, float)
    respondents = (members @ people.ravel()).astype(int)
    return pd.DataFrame(rows, columns=GROUP_KEYS).assign(
        respondents=respondents, share=50.0
    ), members


@pytest.mark.parametrize("seed", range(12))
def test_small_group_is_not_a_linear_combination_of_published_groups(seed):
    rng = np.random.default_rng(seed)
    people = rng.poisson(60 * rng.gamma(2, 0.5, (5, 4, 3)))
    people[rng.integers(5), rng.integers(4)] = [0, 1, 2]
    people[rng.integers(5), :, rng.integers(3)] = [1, 0, 0, 3]
    if seed % 2:
        people[4] = 0
        people[4, 0, 0] = 1
    table, members = build_groups_table(people)
    published = suppress_small_groups(table, 50).share.notna()
    assert table.respondents[published].min() >= 50 and published.mean() > 0.4

    known = np.vstack([members[published], np.ones(people.size)])
    small = members[table.respondents.between(1, 49)]
    sums = [one + other for one, other in combinations(small, 2)]
    sensitive = np.array([*small, *(item for item in sums if item @ people.ravel() < 50)])
    unexplained = sensitive - sensitive @ np.linalg.pinv(known) @ known
    assert np.abs(unexplained).max(axis=1).min() > 1e-6


def test_empty_level_needs_no_complementary_suppression():
    people = np.full((3, 2, 2), 100)
    people[2] = 0
    table, _ = build_groups_table(people)
    assert suppress_small_groups(table, 50).share.isna().equals(table.respondents == 0)
