"""A new workspace for every command gives the same holds and the same site as a single workspace."""

import gzip
import json
import re
import shutil
from datetime import date, timedelta
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from forecast import InputError, Project, PublishError
from forecast.publishing.stores import DirectoryStore
from forecast.rendering.disclosure_control import apply_disclosure_control
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.storage.origin import Origin
from tests.support.sandbox import ROOT, Sandbox, crawl_directory
from tests.support.stub_deployment import get_live_day

DAYS = [date(2031, 5, 2) + timedelta(offset) for offset in range(5)]
OUTLIER_POLLS = "".join(
    f"Firm {number},2031-05-03,2031-05-04,5000,28,44,18,8,2\n" for number in range(8)
)


class ProjectDeployment(Sandbox):
    """With `is_ephemeral`, each use of `project` starts from an empty workspace, as on a CI runner."""

    def __init__(self, directory, inputs, is_ephemeral=True, to="www"):
        super().__init__(directory)
        shutil.copytree(inputs, self.inputs, ignore=shutil.ignore_patterns("workspace"))
        self.append_settings(f'[publish]\nto = "{to}"')
        self.destination, self.is_ephemeral = self.inputs / "www", is_ephemeral

    @property
    def project(self):
        if self.is_ephemeral:
            shutil.rmtree(self.workspace, ignore_errors=True)
        return Project(self.file, self.workspace)

    def run_day(self, day, **options):
        return self.project.backfill(day, day, quick=True, **options).days[day]

    def add_polls(self, rows):
        file = self.inputs / "polls.csv"
        file.write_text(file.read_text() + rows)


def create_deployment(directory, **options):
    return ProjectDeployment(directory, ROOT / "examples/from-polls", **options)


def read_site(directory):
    """Every linked file, without the timestamps and timings that differ between any two runs."""
    return {
        address: re.sub(rb"<updated>.*?</updated>|\"seconds\": \{.*?\}", b"", content, flags=re.S)
        for address, content in crawl_directory(directory).items()
    }


def assert_same_site(single, ephemeral):
    expected, actual = read_site(single.destination), read_site(ephemeral.destination)
    assert actual.keys() == expected.keys()
    assert [address for address in expected if actual[address] != expected[address]] == []


def test_holds_corrections_and_rollbacks_match_a_single_workspace(tmp_path):
    single = create_deployment(tmp_path / "single", is_ephemeral=False)
    ephemeral = create_deployment(tmp_path / "ephemeral")
    for deployment in (single, ephemeral):
        deployment.add_polls(OUTLIER_POLLS)
        states = [deployment.run_day(day).state for day in [*DAYS[:4], DAYS[3]]]
        assert states == ["released", "released", "held", "released", "current"]
        deployment.add_polls("Late,2031-04-30,2031-05-01,900,39,33,18,8,2\n")
        assert deployment.run_day(DAYS[0]).state == "released"
    assert_same_site(single, ephemeral)
    assert (ephemeral.destination / f"{DAYS[0]}/v1/index.html").exists()

    for deployment in (single, ephemeral):
        assert deployment.project.rollback().decisions == [f"{DAYS[3]} withdrawn"]
        assert deployment.project.rollback(day=DAYS[0]).notes == ["Version 1 of that day stands."]
    assert_same_site(single, ephemeral)
    assert get_live_day(ephemeral.destination) == DAYS[1]

    for deployment in (single, ephemeral):
        deployment.append_settings('[site]\npublisher = "The Courier"')
        assert deployment.run_day(DAYS[4]).state == "released"
    assert_same_site(single, ephemeral)
    assert not list(ephemeral.destination.glob(f"{DAYS[2]}*"))
    assert not list(ephemeral.destination.glob(f"{DAYS[3]}*"))


def test_held_day_is_released_by_the_workspace_that_runs_it_again(tmp_path):
    deployment = create_deployment(tmp_path)
    deployment.add_polls(OUTLIER_POLLS)
    deployment.run_day(DAYS[1])
    assert "Union moved" in deployment.run_day(DAYS[2]).detail
    assert b"moved" not in (deployment.destination / "releases.json").read_bytes()
    with pytest.raises(InputError, match=f"in another workspace.*run --date {DAYS[2]}"):
        deployment.project.publish(DAYS[2])
    project = deployment.project
    project.run(DAYS[2])
    project.publish(DAYS[2])
    assert "Firm 0" in set(deployment.project.run(DAYS[3]).tables.polls.pollster)
    assert get_live_day(deployment.destination) == DAYS[3]


def test_bucket_restores_a_workspace(tmp_path, bucket):
    deployment = create_deployment(tmp_path, to=bucket.address)
    deployment.add_polls(OUTLIER_POLLS)
    states = [deployment.run_day(day).state for day in DAYS[1:4]]
    assert states == ["released", "held", "released"]
    assert bucket.crawl()["feed.xml"].count(b"<entry>") == 2
    deployment.project.rollback()
    assert b"3 May 2031</time>" in bucket.crawl()["index.html"]


@pytest.mark.parametrize(
    "failure_count", [1, 2], ids=["back by the upload", "back by the next run"]
)
def test_jump_is_held_after_a_store_outage(tmp_path, monkeypatch, failure_count):
    deployment = create_deployment(tmp_path)
    deployment.add_polls(OUTLIER_POLLS)
    deployment.run_day(DAYS[1])
    failures, read_metadata = [PublishError("down")] * failure_count, DirectoryStore.read_metadata

    def read_or_fail(store, key):
        if failures:
            raise failures.pop()
        return read_metadata(store, key)

    monkeypatch.setattr(DirectoryStore, "read_metadata", read_or_fail)
    project = deployment.project
    if failure_count == 2:
        with pytest.raises(PublishError, match="down"):
            project.run(DAYS[2])
    assert project.backfill(DAYS[2], DAYS[2]).days[DAYS[2]].state == "held"
    assert get_live_day(deployment.destination) == DAYS[1]


def test_interrupted_upload_and_rollback_are_completed_by_a_new_workspace(tmp_path, monkeypatch):
    deployment, write_object = create_deployment(tmp_path), DirectoryStore.write_object

    def interrupt_upload(action, failing_suffix):
        def write_or_fail(store, key, *arguments):
            if key.endswith(failing_suffix):
                raise PublishError("interrupted")
            write_object(store, key, *arguments)

        with monkeypatch.context() as patch, pytest.raises(PublishError, match="interrupted"):
            patch.setattr(DirectoryStore, "write_object", write_or_fail)
            action()

    deployment.run_day(DAYS[0])
    interrupt_upload(lambda: deployment.run_day(DAYS[1]), "national.csv")
    interrupt_upload(lambda: deployment.run_day(DAYS[2]), ".html")
    deployment.run_day(DAYS[3])
    assert f"{DAYS[2]}/index.html" in crawl_directory(deployment.destination)
    interrupt_upload(lambda: deployment.project.rollback(), ".html")
    assert deployment.project.rollback().decisions == [f"{DAYS[3]} withdrawn"]
    assert crawl_directory(deployment.destination)
    assert get_live_day(deployment.destination) == DAYS[2]


def test_run_downloads_and_renders_a_bounded_number_of_days(tmp_path, monkeypatch):
    monkeypatch.setattr("forecast.rendering.views.history_view.AREA_DAYS", 3)
    deployment, keys, download = create_deployment(tmp_path), [], Origin.download
    deployment.project.backfill(DAYS[0], DAYS[3]).raise_for_failures()

    def record_download(origin, *candidates):
        keys.append(candidates[-1])
        return download(origin, *candidates)

    monkeypatch.setattr(Origin, "download", record_download)
    deployment.run_day(DAYS[4])
    assert {key[:10] for key in keys if key.endswith(".zip")} == {str(DAYS[0]), str(DAYS[3])}
    assert sorted(path.name for path in deployment.public.glob("2031-*")) == [*map(str, DAYS[3:])]


def test_destination_with_no_snapshots_keeps_its_history_and_jump_check(tmp_path):
    deployment = create_deployment(tmp_path)
    deployment.add_polls(OUTLIER_POLLS)
    deployment.project.backfill(DAYS[0], DAYS[1]).raise_for_failures()
    for file in [*deployment.destination.glob("*/*.zip"), *deployment.destination.glob("state/*")]:
        file.unlink()
    ledger = json.loads((deployment.destination / "releases.json").read_bytes())
    ledger["entries"] = [
        {key: entry[key] for key in ("day", "made", "state", "changed")}
        for entry in ledger["entries"]
    ]
    store = DirectoryStore(deployment.destination)
    stored = store.read_metadata("releases.json")
    store.write_object("releases.json", json.dumps(ledger).encode(), stored.edition, stored)
    first_page = (deployment.destination / f"{DAYS[0]}/index.html").read_bytes()

    assert [deployment.run_day(day).state for day in DAYS[2:4]] == ["held", "released"]
    site = crawl_directory(deployment.destination)
    assert site[f"{DAYS[0]}/index.html"] == first_page
    assert f'"{DAYS[0]}/index.html"'.encode() in site["feed.xml"]
    assert b"Our 3 releases" in site["history.html"]
    with pytest.raises(InputError, match=f"run --date {DAYS[1]}"):
        deployment.project.rollback()
    assert deployment.run_day(DAYS[1]).state == "released"
    deployment.project.rollback()
    assert crawl_directory(deployment.destination)
    assert get_live_day(deployment.destination) == DAYS[1]


def test_survey_matches_a_single_workspace_and_publishes_nothing_private(
    template_directory, tmp_path
):
    first, faulty, last = (LAST_DAY - timedelta(offset) for offset in (3, 2, 0))
    single = ProjectDeployment(
        tmp_path / "single", template_directory / "inputs", is_ephemeral=False
    )
    ephemeral = ProjectDeployment(tmp_path / "ephemeral", template_directory / "inputs")
    for deployment in (single, ephemeral):
        deployment.append_settings("[site]\nsmallest_group = 200")
        deployment.edit_table(f"respondents/{faulty}.csv", lambda r: r.assign(vote=sorted(r.vote)))
        days = first, faulty, faulty + timedelta(1)
        assert [deployment.run_day(day).state for day in days] == ["released", "held", "released"]
        assert deployment.run_day(last).state == "released"
        deployment.project.rollback()
    assert_same_site(single, ephemeral)
    assert ephemeral.run_day(last).state == "held"

    workspace = single.project.workspace
    rows = workspace.read_rows(workspace.get_release())
    public_groups = apply_disclosure_control(single.project.forecast(), 200).tables.groups
    (snapshot,) = ephemeral.destination.glob(f"{workspace.get_release().day}/*.zip")
    with ZipFile(snapshot) as archive:
        direct, groups, summary = (
            pd.read_parquet(BytesIO(archive.read(f"{name}.parquet")))
            for name in ("direct", "groups", "rows")
        )
    assert direct.isna().all(axis=None)
    assert public_groups.share.isna().any() and groups.share.equals(public_groups.share)
    assert not groups.respondents.between(1, 199).any()
    assert len(summary) == rows.date.nunique() and not np.isin(summary.digest, rows.digest).any()
    for file in filter(lambda path: path.is_file(), ephemeral.destination.rglob("*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert str(tmp_path).encode() not in content, file


def test_days_with_no_polling_day_are_marked_in_the_archive_history_and_feed(tmp_path):
    deployment = create_deployment(tmp_path)
    deployment.replace_setting("polling_day =", "# polling_day =")
    deployment.run_day(DAYS[0])
    deployment.replace_setting("# polling_day =", "polling_day =")
    deployment.run_day(DAYS[4])
    site = crawl_directory(deployment.destination)
    assert site["archive.html"].count(b"If held that day") == 1
    assert site["feed.xml"].count(b"were held now") == 1
    assert b"1 of them, marked in the archive, shows what could" in site["history.html"]
