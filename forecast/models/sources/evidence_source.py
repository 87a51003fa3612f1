"""The interface of a source of evidence, and the context in which one is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import ClassVar, Self

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import (
    Ballot,
    Election,
    Observation,
    Race,
    ReviewDecisions,
    ScreeningResult,
    ShareDistribution,
)
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.formats.table import Table
from forecast.models.ballot_estimate import BallotEstimate, Posteriors
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.national import NationalProjection
from forecast.models.static_inputs import StaticInputs
from forecast.models.update import update_distribution


@dataclass(frozen=True)
class SnapshotContext:
    """What is known at `as_of` before any source of evidence is read."""

    static: StaticInputs
    as_of: datetime
    election: Election
    """Without the candidates who have withdrawn by `day`."""
    files: InputFiles
    decisions: ReviewDecisions
    first_round: Table | None = field(default=None, kw_only=True)
    """`tables.first_round`, if `day` is after `polling_day`."""

    @property
    def config(self) -> ElectionConfig:
        return self.static.config

    @property
    def settings(self) -> ModelSettings:
        """The model settings of the election file, which the `settings` hash covers."""
        return self.static.settings

    @property
    def day(self) -> date:
        return self.as_of.date()

    @property
    def finalists(self) -> tuple[int, int] | None:
        """The candidate indices of a national run-off, once the first round has decided them."""
        if self.first_round is None or not self.config.system.has_national_runoff:
            return None
        ballot = self.election.main_ballot
        first, second, *others = np.flatnonzero(ballot.standing.any(axis=0)).tolist()
        is_reduced = (ballot.stood_previously & ~ballot.standing).any()
        return (first, second) if is_reduced and not others else None

    @property
    def days_left(self) -> int:
        """The number of days until polling day, and at least 1."""
        return max(self.config.count_days_left(self.day), 1)


@dataclass(frozen=True, kw_only=True)
class EvidenceSource(ABC):
    """A subclass is one kind of evidence, and an instance is its content at one moment.

    Quarantine after a hold covers only respondents and polls. The rows of any other source stay in
    later forecasts, even if they caused the hold, until they are corrected or removed in its file.
    """

    table_key: ClassVar[str]
    """The key of its table under `[tables]`."""
    step_name: ClassVar[str]
    """The column of the table `moves` that records the effect of its observations.

    Pages label a further source's step with this name, capitalised and with spaces for underscores.
    """

    hashes: dict[str, str]
    """Hashes of the content as read, by stored key. A change makes the day's forecast stale.

    A further source uses `table_key` as the key, and hashes only the rows known at `as_of`, because
    the front page announces any change from the previous release as new evidence.
    """
    screening_results: Sequence[ScreeningResult] = ()
    """The rows that were used or excluded, and any anomaly that should hold the forecast.

    Reporting rows here does not quarantine them: only respondents and polls are quarantined.
    """
    notes: Sequence[str] = ()
    """Caveats for readers."""

    @classmethod
    @abstractmethod
    def load(cls, context: SnapshotContext) -> Self | None:
        """Read and validate what was known at `context.as_of`; None if the election has no table.

        For a key that is not built in, the table's settings are `context.config.tables.evidence[key]`
        and its downloaded file is `context.files.evidence[key]`. Read it with
        `Table(settings.replace_path(file), required_columns)`, which applies `columns`, `recode`,
        `keep` and the other settings, and reports an invalid cell by file, row and column.
        """

    def update_election(self, election: Election) -> Election:
        """Return `election` with any facts that this evidence establishes, such as who can win."""
        return election

    def update_projection(
        self, projection: NationalProjection, settings: ModelSettings
    ) -> NationalProjection:
        """Return the national shares that the prior starts from, given those of the polls."""
        return projection

    def calibrate_systems(
        self, election: Election, posteriors: Posteriors, settings: ModelSettings
    ) -> Election:
        """Return `election` with any parameters of its systems that depend on the estimated votes."""
        return election

    def has_observations(self, race: Race, ballot: Ballot) -> bool:
        """Whether it updates this ballot of this race."""
        return False

    def build_observations(
        self, prior: BallotEstimate, settings: ModelSettings
    ) -> Iterable[Observation]:
        """Build the observations of `prior.ballot`, for which `has_observations` is true."""
        return ()

    def update_prior(self, prior: BallotEstimate, settings: ModelSettings) -> ShareDistribution:
        """Condition the prior's distribution on this source's observations."""
        return update_distribution(prior.distribution, self.build_observations(prior, settings))
