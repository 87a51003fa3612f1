"""A generative model of voters, with known past and future votes.

Vote choice depends on past vote, demographics and area. The survey panel over-represents older
people, graduates and past voters, and has a small bias that no frame variable explains.
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from forecast.scaffolding.demo.synthetic_geography import generate_geography

PARTIES = ["harbour", "union", "meadow", "isles", "other"]
LEVELS = {
    "age": ["18-29", "30-44", "45-59", "60-74", "75+"],
    "sex": ["female", "male"],
    "education": ["school", "college", "degree"],
    "past_vote": [*PARTIES, "none"],
}
INTERCEPTS = np.array([0.0, 0.1, -1.0, -0.2, -2.6])
AGE_EFFECTS = np.array([0.25, -0.2, -0.15, 0.05, 0.0])
EDUCATION_EFFECTS = np.array([-0.1, -0.05, 0.4, 0.0, -0.1])
DENSITY_EFFECTS = np.array([-0.3, 0.3, 0.1, 0.0, 0.0])
SWING = np.array([-0.05, 0.05, 0.1, 0.0, -0.2])
DAILY_DRIFT = np.array([-0.009, 0.009, 0.002, 0.0, 0.0])
PAST_VOTE_EFFECT = 3.0


class SyntheticElectorate:
    """A profile is one combination of `LEVELS`. `panel_bias` is in the first party's log odds."""

    def __init__(self, seed: int, area_count: int = 121, panel_bias: float = 0.04) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.geography = geography = generate_geography(area_count, rng)
        self.profiles = pd.DataFrame(product(*LEVELS.values()), columns=list(LEVELS))
        age, _, education, past = (pd.factorize(self.profiles[name])[0] for name in LEVELS)
        age, education, voted = age - 2, education - 1, past < len(PARTIES)
        region = pd.factorize(geography["region"])[0]
        density = (geography["log_density"] - geography["log_density"].mean()).to_numpy()[:, None]

        self.standing = np.ones((area_count, len(PARTIES)), bool)
        self.standing[:, 3] = region == region[geography.geometry.bounds["minx"].argmin()]
        self.standing[:, 4] = (rng.random(area_count) < 0.7) | (np.arange(area_count) == 0)
        log_standing = np.where(self.standing, 0, -np.inf)[:, None]
        area_effects = (
            density * DENSITY_EFFECTS
            + rng.normal(0, 0.25, (5, 5))[region]
            + rng.normal(0, 0.3, (area_count, 5))
        )
        person_effects = np.outer(age, AGE_EFFECTS) + np.outer(education, EDUCATION_EFFECTS)
        previous_log_odds = INTERCEPTS + area_effects[:, None] + person_effects

        age_skew, education_skew = (
            x + rng.normal(0, 0.15, (area_count, 1)) for x in (-0.15 * density, 0.3 * density)
        )
        composition = softmax(
            age * (age_skew - 0.1) - 0.1 * age**2 + education * (education_skew - 0.15), axis=1
        )
        turnout_logit = 0.8 + 0.35 * age + 0.4 * education + rng.normal(0, 0.15, (area_count, 1))
        past_vote_shares = np.concatenate(
            [
                softmax(previous_log_odds + log_standing, axis=2) * expit(turnout_logit)[..., None],
                expit(-turnout_logit)[..., None],
            ],
            axis=2,
        )
        electorate = rng.normal(68_000, 4_000, (area_count, 1))
        self.electors = (
            electorate
            * len(LEVELS["past_vote"])
            * composition
            * past_vote_shares[:, np.arange(len(past)), past]
        )
        """Counts with shape (areas, profiles)."""
        self.turnout = expit(0.5 * turnout_logit + np.where(voted, 1.6, -1.3))
        self.previous_votes = self.electors @ np.eye(len(PARTIES) + 1)[past, :-1]

        change = SWING + rng.normal(0, 0.1, (5, 5))[region] + rng.normal(0, 0.15, (area_count, 5))
        past_vote_effects = PAST_VOTE_EFFECT * np.eye(len(PARTIES) + 1)[past, :-1]
        self._log_odds = (
            0.7 * previous_log_odds + past_vote_effects + change[:, None] + log_standing
        )
        self._panel_weights = self.electors * np.exp(0.15 * age + 0.35 * education + 0.7 * voted)
        self._panel_bias = np.eye(len(PARTIES))[0] * panel_bias

    def compute_votes(self, days_before: int = 0) -> np.ndarray:
        """The true votes, shape (areas, parties), in an election held `days_before` the last day."""
        shares = softmax(self._log_odds - days_before * DAILY_DRIFT, axis=2)
        return np.einsum("ap,apk->ak", self.electors * self.turnout, shares)

    def sample_respondents(self, size: int, days_before: int) -> pd.DataFrame:
        """Draw `size` respondents from the biased panel, some undecided or not voting."""
        area, profile = self._sample_cells(self._panel_weights, size)
        log_odds = self._log_odds[area, profile] - days_before * DAILY_DRIFT + self._panel_bias
        vote = np.array(PARTIES, object)[
            (log_odds + self.rng.gumbel(size=log_odds.shape)).argmax(axis=1)
        ]
        vote[self.rng.random(size) < 0.08] = "dont_know"
        vote[self.rng.random(size) < 0.25 * (1 - self.turnout[area, profile])] = "wont_vote"
        return self.describe_cells(area, profile).assign(vote=vote)

    def sample_turnout_survey(self, size: int) -> pd.DataFrame:
        """Draw a probability sample of past turnout, in which 20% of non-voters report voting."""
        people = self.describe_cells(*self._sample_cells(self.electors, size))
        reported_voting = (people.pop("past_vote") != "none") | (self.rng.random(size) < 0.2)
        return people.assign(voted=reported_voting.astype(int))

    def describe_cells(self, area: np.ndarray, profile: np.ndarray) -> pd.DataFrame:
        """The labels of the cells with these area and profile indices, one row each."""
        people = self.profiles.astype("category").iloc[profile].reset_index(drop=True)
        return pd.DataFrame(
            {"area": pd.Categorical.from_codes(area, self.geography["area"]), **people}
        )

    def _sample_cells(self, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        cells = self.rng.choice(weights.size, size, p=(weights / weights.sum()).ravel())
        return np.divmod(cells, weights.shape[1])
