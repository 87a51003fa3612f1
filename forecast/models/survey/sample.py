"""One day's respondents, read and screened against the population."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.domain import Ballot, ReviewDecisions, ScreeningResult, SurveyWindow, normalize_shares
from forecast.ingest.readers.responses import read_responses
from forecast.ingest.readers.survey_window import build_survey_window
from forecast.ingest.validation.delivery_screening import screen_deliveries
from forecast.models.survey.spatial import compute_morans_i
from forecast.models.survey.vote_model import SurveyFit
from forecast.population.electorate import Population
from forecast.runtime import compute_hash


@dataclass(frozen=True)
class SurveySample:
    """The respondents in the window that ends on `day`, and the result of screening them."""

    population: Population
    day: date
    ballot: Ballot
    window: SurveyWindow
    screening: ScreeningResult

    @property
    def direct_estimates(self) -> np.ndarray:
        """The weighted answers, shape (areas, parties). They are for backtests, not for the site."""
        return self.window.survey.sum_by_area(*self.ballot.standing.shape)

    @property
    def coverage(self) -> pd.DataFrame:
        """The counts of `electors` and `respondents`, indexed by area code."""
        survey = self.window.survey
        respondents = np.bincount(survey.keys["area"], survey.count, len(self.ballot))
        return pd.DataFrame(
            {"electors": self.population.electorate.electors, "respondents": respondents},
            self.ballot.areas.codes,
        )

    def compute_spatial_autocorrelation(
        self, fitted: SurveyFit
    ) -> dict[str, dict[str, float | None]] | None:
        """Return Moran's I by party, for the fitted `shares` and the sample's `residuals` from them.

        Returns None if the election has no boundaries.
        """
        if (neighbours := self.population.neighbours) is None:
            return None
        answers = self.direct_estimates
        shares = np.where(
            self.ballot.standing, normalize_shares(fitted.area_votes.mean(axis=0)), np.nan
        )
        is_sampled = answers.any(axis=1, keepdims=True)
        residuals = np.where(is_sampled, normalize_shares(answers) - shares, np.nan)
        return {
            party: {
                "shares": compute_morans_i(shares[:, index], neighbours),
                "residuals": compute_morans_i(residuals[:, index], neighbours),
            }
            for index, party in enumerate(self.ballot.candidate_codes)
        }


def load_survey_sample(
    population: Population,
    day: date,
    files: Sequence[Path],
    ballot: Ballot,
    decisions: ReviewDecisions,
) -> SurveySample:
    """Read the respondents in `files`, screen their deliveries, and select the window for `day`.

    The sample's anomalies include those of the frame that `decisions` has not accepted.
    """
    config, voters = population.config, population.electorate.voters
    responses = read_responses(config, files, ballot, voters, day)
    responses, screening = screen_deliveries(
        responses, ballot.areas.regions.codes, config.publish.shortest_delivery, decisions
    )
    window = build_survey_window(responses, config, voters, list(screening.anomalies.values()))
    frame_anomalies = {compute_hash(text): text for text in population.electorate.anomalies}
    anomalies = screening.anomalies | decisions.drop_accepted(frame_anomalies)
    return SurveySample(population, day, ballot, window, replace(screening, anomalies=anomalies))
