"""The inputs that are the same on every day of a campaign, read once for all of them."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from scipy import sparse

from forecast.config import ElectionConfig, Hyperparameters, load_hyperparameters
from forecast.domain import METHOD_VERSION, Election
from forecast.electoral_systems.base import SystemInputs
from forecast.electoral_systems.election_count import build_systems, serialize_system_inputs
from forecast.electoral_systems.loading import load_system_inputs
from forecast.errors import InputError
from forecast.ingest.readers.boundaries import load_adjacency
from forecast.ingest.readers.election import read_election
from forecast.ingest.readers.poll_file import PollFile
from forecast.models.analyst_estimates import get_estimated_shares
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.ballot_polls import PollFileCache
from forecast.models.prior.swing import build_swing_covariates
from forecast.population.electorate import Population, load_population
from forecast.runtime import compute_hash
from forecast.storage import Workspace


@dataclass(frozen=True)
class StaticInputs:
    """Holds the content of every file that it depends on, so none is opened again."""

    config: ElectionConfig
    election: Election
    """Before any withdrawal."""
    system_inputs: SystemInputs
    neighbours: sparse.csr_array | None
    """The adjacency matrix of the mapped areas, if there are boundaries."""
    population: Population | None
    """The frame with its turnout, if the election has respondents."""
    hyperparameters: Hyperparameters
    poll_cache: PollFileCache = field(default_factory=PollFileCache)

    @property
    def settings(self) -> ModelSettings:
        """The model settings that the election file gives."""
        config = self.config
        return ModelSettings(
            method=config.method,
            seed=config.seed,
            simulation_count=config.system.simulations,
            hyperparameters=config.system.adjust_hyperparameters(self.hyperparameters),
            error=config.error,
            anchors=config.anchors,
        )

    def compute_hashes(self, day: date) -> dict[str, str]:
        """Hash everything that the forecast of `day` depends on, except the downloaded files."""
        config = self.config
        system_content = serialize_system_inputs(config, self.election, self.system_inputs)
        daily_hyperparameters = self.hyperparameters.model_dump_json(exclude={"live_counts"})
        return {
            "areas": self.election.apply_withdrawals(day).fingerprint,
            "settings": compute_hash(
                config.method_settings + system_content,
                daily_hyperparameters if config.sizes else "",
            ),
            "method": METHOD_VERSION,
            **(self.population.hashes if self.population else {}),
        }


def load_static_inputs(config: ElectionConfig, workspace: Workspace) -> StaticInputs:
    """Read and validate the law, areas, candidates, previous result, boundaries and frame."""
    system_inputs = load_system_inputs(config)
    election = build_systems(config, read_election(config), system_inputs)
    validate_settings(config, election)
    # Boundaries of whole countries are for maps, and define no neighbours for a model.
    boundaries = config.tables.boundaries if len(election.countries) == 1 else None
    neighbours = load_adjacency(boundaries, election.mapped_area_codes, workspace.cache)
    population = None
    if config.tables.respondents:
        (race,) = election.modelled_races
        population = load_population(config, race.main_ballot, neighbours, workspace)
    return StaticInputs(
        config, election, system_inputs, neighbours, population, load_hyperparameters(config.sizes)
    )


def validate_settings(config: ElectionConfig, election: Election) -> None:
    """Raise `InputError`, before any fit, if a predictor or an estimate does not match the tables."""
    for race in election.modelled_races:
        build_swing_covariates(config, race.main_ballot)
        get_estimated_shares(config, race.local_ballot)


def find_latest_poll_date(config: ElectionConfig) -> date | None:
    """Return the day from which the newest poll counts, if `tables.toplines` is a readable file."""
    with suppress(InputError):
        if source := config.tables.toplines:
            (race,) = read_election(config).modelled_races
            polls = PollFile.read(source, config, race).polls
            return polls.details["known"].max().date() if len(polls) else None
    return None
