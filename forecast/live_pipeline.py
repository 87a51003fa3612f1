"""The computation of a forecast from the count on election night. It does no I/O."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from forecast.config import BallotId
from forecast.domain import Election, Forecast, VoteCounts
from forecast.electoral_systems.live_count import attach_counts
from forecast.models.ballot_estimate import Posteriors
from forecast.models.live import apply_counts
from forecast.models.live.empty_areas import reopen_empty_areas, shrink_empty_areas
from forecast.models.model_settings import ModelSettings
from forecast.models.snapshot import InputSnapshot
from forecast.models.survey.vote_model import SurveyFit
from forecast.pipeline import (
    compute_forecast_with_posteriors,
    create_vote_generator,
    simulate_election,
)
from forecast.runtime import record_duration
from forecast.summaries.accumulator import SummaryAccumulator
from forecast.summaries.count_tables import build_count_tables, collapse_final_intervals

LIVE_SIMULATION_FRACTION = 0.4
"""Of `system.simulations`. With 4,000, a probability of 99.5% has a standard error of 0.11 points."""
BASELINE_TABLES = ("constituencies", "seat_order")
"""The tables of the evidence that also describe a live forecast."""


@dataclass(frozen=True)
class LiveBaseline:
    """The state of knowledge before any vote is counted."""

    snapshot: InputSnapshot
    posteriors: Posteriors
    forecast: Forecast
    settings: ModelSettings
    geography: str | None = None
    """The key of the stored maps."""

    @property
    def election(self) -> Election:
        return self.snapshot.election

    @property
    def expected_shares(self) -> dict[tuple[str, BallotId], np.ndarray]:
        """By race id and ballot id, the mean shares with shape (areas, candidates)."""
        return {
            (race_id, ballot_id): estimate.distribution.means
            for race_id, posterior in self.posteriors.items()
            for ballot_id, estimate in posterior.ballots.items()
        }


def build_live_baseline(
    snapshot: InputSnapshot, survey_fit: SurveyFit | None, settings: ModelSettings
) -> LiveBaseline:
    """Compute the forecast of `snapshot` as `compute_forecast` does, and keep its posteriors."""
    forecast, posteriors = compute_forecast_with_posteriors(snapshot, survey_fit, settings)
    snapshot = replace(snapshot, election=snapshot.calibrate_election(posteriors, settings))
    return LiveBaseline(snapshot, posteriors, forecast, settings)


def compute_live_forecast(
    baseline: LiveBaseline, counts: VoteCounts, simulation_count: int | None = None
) -> Forecast:
    """Update `baseline` by `counts`, simulate the uncounted votes, and allocate the seats.

    The result depends only on the arguments. It has the tables `count_progress` and `counted_votes`,
    and none of those that describe polls or a survey.
    """
    default_count = round(LIVE_SIMULATION_FRACTION * baseline.settings.simulation_count)
    settings = replace(baseline.settings, simulation_count=simulation_count or default_count)
    election, timings = attach_counts(baseline.election, counts), dict[str, float]()
    baseline_tables = baseline.forecast.tables
    with threadpool_limits(1):
        with record_duration("combine", timings):
            posteriors = apply_counts(baseline.posteriors, reopen_empty_areas(counts), settings)
            posteriors = shrink_empty_areas(posteriors, counts)
        with record_duration("simulate", timings):
            expected_votes = {id: race.expected_votes for id, race in posteriors.items()}
            summary = SummaryAccumulator(baseline.snapshot.config, election, expected_votes)
            rng = create_vote_generator(settings)
            for batch, allocations in simulate_election(election, posteriors, settings, rng):
                summary.add_batch(batch, allocations)
            sample = baseline.snapshot.sample
            tables = summary.build_tables(sample.coverage if sample else None)
    tables |= build_count_tables(election, counts, summary.expected_totals)
    tables["areas"] = collapse_final_intervals(tables["areas"], tables["count_progress"])
    tables |= {name: baseline_tables[name] for name in BASELINE_TABLES if name in baseline_tables}
    changes = {
        "as_of": counts.as_of,
        "chamber": summary.chamber_size,
        "majority": summary.majority,
        "majority_varies": summary.majority_varies,
        "law": summary.applied_rules,
        "simulations": settings.simulation_count,
        "seconds": timings,
    }
    return Forecast(baseline.forecast.record.model_copy(update=changes), tables)
