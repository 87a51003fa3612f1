"""A new source of evidence needs only one class, as below, and one entry in the registry."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from forecast import InputError
from forecast.domain import TABLE_COLUMNS, Forecast, Observation
from forecast.ingest.download.downloader import InputDownloader
from forecast.ingest.formats.table import Table
from forecast.models.sources import EVIDENCE_SOURCES
from forecast.models.sources.evidence_source import EvidenceSource
from forecast.models.static_inputs import load_static_inputs
from forecast.rendering.downloads.data_files import DataFiles
from forecast.rendering.views.attribution_view import AttributionView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.input_changes import InputSummary, compare_inputs
from forecast.review.staleness import mark_stale_days
from forecast.runtime import compute_hash
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.storage.forecast_files import read_forecast, write_forecast
from tests.support.golden import write_two_ballot_election
from tests.support.pages import read_page_text
from tests.support.sandbox import Sandbox
from tests.support.stub_deployment import build_forecast
from tests.support.synthetic_country import EVE, pivot_areas


@dataclass(frozen=True)
class CanvassReturns(EvidenceSource):
    """A table with the columns `area` and `date`, and each party's percentage."""

    table_key = step_name = "canvass"

    shares: pd.DataFrame
    """Fractions, with one row for each observed area's index and one column for each candidate."""

    @classmethod
    def load(cls, context):
        if cls.table_key not in context.config.tables.evidence:
            return None
        source = context.config.tables.evidence[cls.table_key]
        ballot = context.election.local_ballot
        codes = ballot.candidate_codes
        table = Table(
            source.replace_path(context.files.evidence[cls.table_key]), ["area", "date", *codes]
        )
        dates = table.read_dates("date", context.config.timezone)
        table.keep_rows(dates <= np.datetime64(context.day))
        rows = pd.DataFrame(
            {code: table.read_numbers(code, minimum=0) for code in codes},
            index=table.read_codes("area", ballot.areas.codes, "an area"),
        )
        hashes = {cls.table_key: compute_hash(rows.to_csv())}
        return cls(rows / 100, hashes=hashes, notes=[f"Areas canvassed: {len(rows)}."])

    def has_observations(self, race, ballot):
        return ballot.id == race.local_ballot.id

    def build_observations(self, prior, settings):
        roots = np.sqrt(self.shares.to_numpy())
        weights = sparse.eye_array(len(prior.ballot), format="csr")[self.shares.index]
        yield Observation(weights, roots, np.full(roots.shape, 0.01), np.zeros((*roots.T.shape, 0)))


class BallotSamples(CanvassReturns):
    table_key = step_name = "ballot_samples"


@pytest.fixture
def register_source():
    EVIDENCE_SOURCES.extend([CanvassReturns, BallotSamples])
    yield
    del EVIDENCE_SOURCES[-2:]


def write_canvass(country, *rows):
    country.settings = 'tables.canvass = "canvass.csv"'
    lines = ["area,date,red,blue,gold,other", *rows]
    (country.directory / "canvass.csv").write_text("\n".join(lines))


@pytest.mark.usefixtures("register_source")
def test_registered_source_moves_the_forecast_and_is_attributed(country):
    country.add_polls(red=40, blue=45, gold=12, other=3)
    before = country.estimate_shares().red
    write_canvass(country, f"A001,{EVE},55,30,12,3")
    forecast = country.compute_forecast()
    change = pivot_areas(forecast).red - before
    assert change["A001"] > 5 and before["A001"] + change["A001"] == pytest.approx(55, abs=2)
    assert change.drop("A001").abs().mean() < change["A001"] / 3
    moves = forecast.tables.moves.set_index(["area", "party"])
    assert moves.canvass["A001", "red"] == pytest.approx(change["A001"], abs=0.01)
    assert forecast.record.notes == ["Areas canvassed: 1."]


@pytest.mark.usefixtures("register_source")
def test_change_to_a_registered_sources_file_makes_the_day_stale(country):
    country.add_polls(red=40, blue=45, gold=12, other=3)
    write_canvass(country, f"A001,{EVE},55,30,12,3")
    project = country.write_project()
    project.run(EVE)

    def find_stale_days():
        config, workspace = project.config, project.workspace
        static, downloader = (
            load_static_inputs(config, workspace),
            InputDownloader(config, workspace),
        )
        return mark_stale_days(static, workspace, downloader, workspace.list_records())

    write_canvass(country, f"A001,{EVE},55,30,12,3", "A003,2031-06-01,55,30,12,3")
    assert find_stale_days() == []
    write_canvass(country, f"A001,{EVE},50,35,12,3")
    assert find_stale_days() == [EVE]


def test_table_key_of_an_unregistered_source_is_rejected(country):
    country.add_unchanged_polls()
    write_canvass(country)
    with pytest.raises(InputError, match="canvass"):
        country.load_snapshot()


@pytest.mark.usefixtures("register_source")
def test_table_settings_apply_and_invalid_cells_are_reported(country):
    country.add_unchanged_polls()
    country.settings = 'tables.canvass = { path = "canvass.csv", columns.area = "Code" }'
    path = country.directory / "canvass.csv"
    path.write_text(f"Code,date,red,blue,gold,other\nA001,{EVE},55,30,12,3")
    assert country.load_snapshot().evidence[-1].shares.red.to_dict() == {1: 0.55}
    path.write_text(path.read_text().replace("A001", "Z999"))
    with pytest.raises(InputError, match=r"canvass\.csv.*Z999"):
        country.load_snapshot()


@pytest.mark.usefixtures("register_source")
def test_each_further_source_has_its_own_step_and_column_description(country):
    country.add_polls(red=40, blue=45, gold=12, other=3)
    country.add_polls(area="A001", red=25, blue=60, gold=12, other=3)
    write_canvass(country, f"A001,{EVE},55,30,12,3")
    country.settings += """
        tables.ballot_samples = "canvass.csv"
        estimates.A001 = { shares.red = 70, reason = "A special seat." }
    """
    project = country.write_project()
    view = ForecastView(project.config, country.compute_forecast(project))
    table = AttributionView(view).build_contest_table(view.contests["A001"])
    labels = [source["name"] for source in table["sources"]]
    assert labels[-4:] == ["Local polls", "Canvass", "Ballot samples", "Analyst"]
    stored = view.tables.moves.set_index(["area", "party"]).loc["A001", "red"]
    expected = stored[["local_polls", "canvass", "ballot_samples", "analyst"]].tolist()
    assert table["accounts"][0]["moves"][-4:] == pytest.approx(expected, abs=0.15)
    meanings = DataFiles(view).columns("moves.csv")
    assert "points" in meanings["canvass"] and all(meanings.values())


@pytest.mark.usefixtures("register_source")
def test_new_row_is_announced_as_evidence(country):
    country.add_polls(age=3, **country.previous_shares.mean())
    write_canvass(country, f"A001,{EVE},55,30,12,3")
    project = country.write_project()
    project.backfill(EVE - timedelta(1), EVE).raise_for_failures()
    text = read_page_text(country.directory / "workspace/public/index.html")
    assert "We have updated our canvass data." in text
    assert "No new data" not in text and "changed our method" not in text


@pytest.mark.parametrize(
    ("before", "after", "expected_evidence", "expected_causes"),
    [
        ({"canvass": "a"}, {"canvass": "a"}, [], []),
        ({}, {"ballot_samples": "a"}, ["we have updated our ballot samples data"], []),
        ({"canvass": "a"}, {}, [], ["we have stopped using our canvass data"]),
        *(
            ({key: "a"}, {key: "b"}, [], ["we have changed our method or its settings"])
            for key in ("method", "settings", "frame_and_turnout", "neighbours", "code", "lists")
        ),
    ],
)
def test_hash_keys_are_classified_as_evidence_or_method(
    before, after, expected_evidence, expected_causes
):
    forecasts = (build_forecast(hashes=hashes) for hashes in (before, after))
    changes = compare_inputs(*map(InputSummary.from_forecast, forecasts))
    assert (changes.new_evidence, changes.other_causes) == (expected_evidence, expected_causes)


def test_old_list_vote_moves_are_downloadable_but_not_on_area_pages(tmp_path):
    write_two_ballot_election(tmp_path)
    sandbox = Sandbox(tmp_path)
    current = sandbox.compute_forecast(LAST_DAY)
    old_moves = current.tables.moves[TABLE_COLUMNS["moves"][:8]]
    record = current.record.model_copy(update={"format": 2})
    write_forecast(
        Forecast(record, current.tables).replace_table("moves", lambda: old_moves), tmp_path / "old"
    )
    for forecast, has_area_table in ((current, True), (read_forecast(tmp_path / "old"), False)):
        view = ForecastView(sandbox.project.config, forecast)
        attribution, contest = AttributionView(view), next(iter(view.contests.values()))
        assert attribution.build_national_table()
        assert bool(attribution.build_contest_table(contest)) == has_area_table
        content = dict(DataFiles(view).render_files())["moves.csv"]
        assert len(content.splitlines()) == 1 + len(old_moves)
