"""Everything that was known at one moment: read once, validated once and hashed as read."""

from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from forecast.config.table_sources import FIRST_ROUND_KEY
from forecast.domain import (
    Ballot,
    Election,
    EstimateRelease,
    Race,
    ReviewDecisions,
    ScreeningResult,
)
from forecast.electoral_systems.base import get_definition
from forecast.electoral_systems.election_count import build_systems
from forecast.errors import InputError
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.readers.first_round import read_first_round
from forecast.models.ballot_estimate import Posteriors
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.sources import EVIDENCE_SOURCES
from forecast.models.sources.evidence_source import EvidenceSource, SnapshotContext
from forecast.models.sources.published_estimates import PublishedEstimates
from forecast.models.sources.published_polls import PublishedPolls
from forecast.models.sources.respondents import Respondents
from forecast.models.static_inputs import StaticInputs
from forecast.models.survey.sample import SurveySample
from forecast.runtime import compute_hash


@dataclass(frozen=True)
class InputSnapshot(SnapshotContext):
    """All the inputs of one forecast. Its `election` has each race's electoral system."""

    evidence: list[EvidenceSource]
    """The sources that the election has, in the order of the registry."""
    hashes: dict[str, str]
    """A stored version is current while these are unchanged."""

    @property
    def screening(self) -> ScreeningResult:
        """The rows of all sources that were used and excluded, and their anomalies."""
        return ScreeningResult.from_results(
            result for source in self.evidence for result in source.screening_results
        )

    @property
    def notes(self) -> list[str]:
        """Caveats for readers about what the evidence lacks."""
        return [note for source in self.evidence for note in source.notes]

    @property
    def sample(self) -> SurveySample | None:
        return next((each.sample for each in self.evidence if isinstance(each, Respondents)), None)

    @property
    def estimate_releases(self) -> list[EstimateRelease]:
        """The other forecasters' releases that are evidence."""
        sources = (each for each in self.evidence if isinstance(each, PublishedEstimates))
        return [release for source in sources for release in source.table.releases]

    @property
    def polls(self) -> list[BallotPolls]:
        """One entry, which may hold no polls, for each ballot of each modelled race."""
        return list(self._published_polls.ballot_polls.values())

    @property
    def poll_table(self) -> pd.DataFrame:
        """The details of every recent poll, in the order of `polls`."""
        return pd.concat([polls.table for polls in self.polls], ignore_index=True)

    def get_polls(self, race: Race, ballot: Ballot) -> BallotPolls:
        return self._published_polls.ballot_polls[race.id, ballot.id]

    def calibrate_election(self, posteriors: Posteriors, settings: ModelSettings) -> Election:
        """Return `election` with the systems that count votes simulated from `posteriors`."""
        election = self.election
        for source in self.evidence:
            election = source.calibrate_systems(election, posteriors, settings)
        return election

    def require_sample(self) -> SurveySample:
        if self.sample is None:
            raise InputError("a survey model needs tables.respondents, which is not set.")
        return self.sample

    @property
    def _published_polls(self) -> PublishedPolls:
        return next(each for each in self.evidence if isinstance(each, PublishedPolls))


def load_snapshot(
    static: StaticInputs, as_of: datetime, files: InputFiles, decisions: ReviewDecisions
) -> InputSnapshot:
    """Load every registered source from `files`, without the rows that `decisions` exclude.

    An `InputError` names the user's file rather than its stored copy, and any hold that caused it.
    """
    try:
        return _build_snapshot(_build_context(static, as_of, files, decisions))
    except InputError as error:
        error.args = (files.restore_origins(str(error)),)
        raise error from None


def _build_context(
    static: StaticInputs, as_of: datetime, files: InputFiles, decisions: ReviewDecisions
) -> SnapshotContext:
    config, election = static.config, static.election.apply_withdrawals(as_of.date())
    if (first_round := read_first_round(config, files, as_of.date())) is not None:
        election = get_definition(config).apply_first_round(config, election, first_round)
    return SnapshotContext(static, as_of, election, files, decisions, first_round=first_round)


def _build_snapshot(context: SnapshotContext) -> InputSnapshot:
    static, election, first_round = context.static, context.election, context.first_round
    try:
        evidence = _load_evidence(context)
    except InputError as error:
        error.args = (f"{error} {_describe_blocking_holds(context)}".rstrip(),)
        raise
    hashes: dict[str, str] = {}
    if first_round is not None:
        hashes[FIRST_ROUND_KEY] = compute_hash(
            first_round.source.path, first_round.source.model_dump_json(exclude={"path"})
        )
    for source in evidence:
        hashes |= source.hashes
        election = source.update_election(election)
    system_inputs = replace(static.system_inputs, first_round=first_round)
    election = build_systems(static.config, election, system_inputs)
    hashes |= static.compute_hashes(context.day)
    return InputSnapshot(
        static,
        context.as_of,
        election,
        context.files,
        context.decisions,
        evidence,
        hashes,
        first_round=first_round,
    )


def _load_evidence(context: SnapshotContext) -> list[EvidenceSource]:
    return [source for kind in EVIDENCE_SOURCES if (source := kind.load(context)) is not None]


def _describe_blocking_holds(context: SnapshotContext) -> str:
    """Name the holds whose quarantined rows make loading fail, if it succeeds with those rows."""
    if not context.decisions.quarantines:
        return ""
    try:
        evidence = _load_evidence(
            replace(context, decisions=replace(context.decisions, quarantines=[]))
        )
    except InputError:
        return ""
    used_rows = pd.concat(
        [result.used_rows for source in evidence for result in source.screening_results],
        ignore_index=True,
    )
    return context.decisions.describe_holds(used_rows, context.day)
