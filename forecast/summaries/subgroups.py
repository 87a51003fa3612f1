"""The table `groups`: shares by each variable of the frame, and by each pair of variables."""

from collections.abc import Iterable
from itertools import combinations, islice

import numpy as np
import pandas as pd
from scipy import sparse

from forecast.config import ErrorSettings
from forecast.domain import (
    Frame,
    Survey,
    VoteSimulations,
    add_noise,
    build_share_table,
    compute_interval,
    normalize_shares,
    rake_to_totals,
    sample_student_t,
)
from forecast.models.ballot_estimate import BallotEstimate
from forecast.models.model_settings import ModelSettings
from forecast.models.survey.sample import SurveySample
from forecast.models.survey.vote_model import SurveyFit
from forecast.runtime import build_membership_matrix, group_rows

SUBGROUP_SIMULATION_COUNT = 200
MAX_PAIR_LEVEL_COUNT = 400
BATCH_CELL_COUNT = 50_000
DEFAULT_LEVEL_ERROR = 3.0
"""In points. It is a judgement, as no election result says how subgroups voted."""


def build_subgroup_table(
    sample: SurveySample,
    survey_fit: SurveyFit,
    estimate: BallotEstimate,
    simulations: VoteSimulations,
    settings: ModelSettings,
) -> pd.DataFrame:
    """Estimate each subgroup's shares, so that any partition adds up to the national `estimate`.

    The intervals reflect the national shares in the first of the race's `simulations`.
    """
    voters = sample.population.electorate.voters
    count = min(SUBGROUP_SIMULATION_COUNT, len(survey_fit.area_votes))
    groups, membership = _build_subgroups(voters, sample.window.survey)
    mean_votes, simulated_votes = _simulate_subgroup_votes(
        voters,
        membership,
        survey_fit.compute_profile_votes(count),
        normalize_shares(simulations.main[:count].sum(axis=1, dtype=np.float64)),
        settings.error,
        np.random.default_rng([settings.seed, 3]),
    )
    votes = membership @ rake_to_totals(mean_votes, estimate.national_shares)
    shares = normalize_shares(votes)
    # Noise inflates small shares, so each subgroup's simulations are raked to its estimate.
    centred = rake_to_totals(normalize_shares(simulated_votes).swapaxes(0, 1), shares)
    return build_share_table(
        groups.assign(voters=votes.sum(axis=1)),
        sample.ballot.candidate_codes,
        shares,
        compute_interval(centred.swapaxes(0, 1)),
    )


def _simulate_subgroup_votes(
    voters: Frame,
    membership: sparse.csr_array,
    draws: Iterable[np.ndarray],
    national_shares: np.ndarray,
    error: ErrorSettings,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of `draws` (profiles, parties), and votes (simulations, subgroups, parties).

    Each draw gets an error for every level of every variable, and is raked to its row of
    `national_shares` (simulations, parties).
    """
    levels = sparse.csr_array(pd.get_dummies(voters.profiles).to_numpy(float))
    voter_counts = voters.sum_by_profile()
    level_means = normalize_shares(voter_counts) @ levels
    level_sd = (DEFAULT_LEVEL_ERROR if error.demographic is None else error.demographic) / 100
    party_count, simulated = national_shares.shape[1], list[np.ndarray]()
    total = np.zeros((len(voter_counts), party_count))
    draws, batch_size = iter(draws), max(1, BATCH_CELL_COUNT // total.size)
    for start in range(0, len(national_shares), batch_size):
        targets, shares = national_shares[start : start + batch_size], []
        for votes in islice(draws, len(targets)):
            total += votes
            shape = levels.shape[1], party_count
            errors = level_sd * sample_student_t(rng, shape, error.degrees_of_freedom)
            shares.append(
                add_noise(normalize_shares(votes), levels @ errors - level_means @ errors)
            )
        raked = rake_to_totals(np.stack(shares) * voter_counts[:, None], targets)
        simulated += (membership @ votes for votes in raked)
    return total / len(simulated), np.stack(simulated)


def _build_subgroups(voters: Frame, survey: Survey) -> tuple[pd.DataFrame, sparse.csr_array]:
    """Return each subgroup's labels and respondent count, and membership (subgroups, profiles)."""
    level_counts = {name: len(voters.get_levels(name)) for name in voters.variables}
    pairs = [
        (first, second)
        for first, second in combinations(voters.variables, 2)
        if level_counts[first] * level_counts[second] <= MAX_PAIR_LEVEL_COUNT
    ]
    tables, matrices = [], []
    for names in [*((name,) for name in voters.variables), *pairs]:
        codes = [voters.get_codes(name) for name in names]
        group_indices, example_rows = group_rows(codes, len(voters.profiles))
        matrices.append(build_membership_matrix(group_indices).T)
        labels = dict.fromkeys(["variable", "level", "variable_2", "level_2"], "")
        table = pd.DataFrame(labels, example_rows)
        for name, suffix in zip(names, ("", "_2"), strict=False):
            table[f"variable{suffix}"] = name
            table[f"level{suffix}"] = voters.profiles[name].to_numpy()[example_rows]
        # The extra index on each axis collects the respondents whose answer is missing.
        cell_counts = np.zeros([level_counts[name] + 1 for name in names])
        if set(names) <= set(survey.variables):
            np.add.at(cell_counts, tuple(survey.keys[name] for name in names), survey.count)
        counts = cell_counts[tuple(each[example_rows] for each in codes)]
        tables.append(table.assign(respondents=counts.round().astype(int)))
    return pd.concat(tables, ignore_index=True), sparse.vstack(matrices, format="csr")
