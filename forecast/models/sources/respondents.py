"""Survey respondents as a source of evidence.

They are fitted in a separate step, and the fit enters or replaces the prior: see `build_prior`.
"""

from dataclasses import dataclass
from typing import Self, override

from forecast.models.sources.evidence_source import EvidenceSource, SnapshotContext
from forecast.models.survey.sample import SurveySample, load_survey_sample


@dataclass(frozen=True)
class Respondents(EvidenceSource):
    table_key = "respondents"

    sample: SurveySample

    @classmethod
    @override
    def load(cls, context: SnapshotContext) -> Self | None:
        if (population := context.static.population) is None:
            return None
        (race,) = context.election.modelled_races
        files, ballot = context.files.respondents, race.main_ballot
        sample = load_survey_sample(population, context.day, files, ballot, context.decisions)
        return cls(
            sample,
            hashes={"window": sample.window.fingerprint},
            screening_results=[sample.screening],
        )
