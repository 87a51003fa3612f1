"""Apply random operations, some of them killed, to a deployment, and compare it with a model."""

import itertools
import json
import random
import shutil
from contextlib import contextmanager, nullcontext, suppress
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest

from forecast import InputError, PublishError
from forecast.publishing.releases import merge_remote_ledger
from tests.support.stub_deployment import DAYS

OPERATIONS = [
    *("run_next_day", "run_anomalous_day", "run_with_late_row", "release_day", "publish_site"),
    *("roll_back", "roll_back", "back_up", "restore_backup"),
]


class SimulatedKill(BaseException):
    pass


@contextmanager
def kill_at_write(write_index):
    """Fail that file replacement and every later one, as no cleanup runs after a real kill."""
    write_indices = itertools.count()

    def wrap_method(method):
        def call_or_kill(path, *arguments):
            if next(write_indices) >= write_index:
                raise SimulatedKill
            return method(path, *arguments)

        return call_or_kill

    with pytest.MonkeyPatch.context() as patch, suppress(SimulatedKill):
        for name in ("replace", "rename"):
            patch.setattr(Path, name, wrap_method(getattr(Path, name)))
        yield


def expect_error(error_type, message, is_expected):
    return pytest.raises(error_type, match=message) if is_expected else nullcontext()


class DeploymentModel:
    """Tracks what the editor has allowed, and predicts which operations are refused.

    A kill can leave either outcome of an operation, so each prediction starts from the stored
    versions. An operation that is not predicted to be refused must succeed.
    """

    def __init__(self, deployment, rng):
        self.deployment, self.workspace, self.rng = deployment, deployment.workspace, rng
        self.backup_directory = self.workspace.directory.with_name("backup")
        self.today, self.accepted_days, self.withdrawn_days = 0, set(), set()

    def run_day(self, day):
        self.deployment.save_day(day)
        with self.expect_newer_release(self.workspace.list_releases()):
            self.deployment.upload_site()

    def run_next_day(self):
        self.today = min(self.today + 1, len(DAYS) - 1)
        self.run_day(DAYS[self.today])

    def run_anomalous_day(self):
        self.deployment.anomalous_days.update(DAYS[self.today + 1 : self.today + 2])
        self.run_next_day()

    def run_with_late_row(self):
        self.deployment.add_late_row(self.rng.choice(DAYS[: self.today + 1]))
        self.run_day(self.rng.choice(DAYS[: self.today + 1][-2:]))

    def publish_site(self):
        merge_remote_ledger(self.deployment.config, self.workspace)
        with self.expect_newer_release(self.workspace.list_releases()):
            self.deployment.publish()

    def release_day(self):
        merge_remote_ledger(self.deployment.config, self.workspace)
        latest = [r.versions[-1] for r in self.workspace.list_records() if r.versions]
        if not (unreleased := [version for version in latest if version.state != "released"]):
            return
        version = self.rng.choice(unreleased)
        if not self.has_tables(version):
            expectation = pytest.raises(InputError, match="is in another workspace")
        elif self.uses_withdrawn_rows(version):
            expectation = pytest.raises(InputError, match="withdrawal has set aside")
        else:
            expectation = self.expect_newer_release([*self.workspace.list_releases(), version])
            self.accepted_days.update(map(date.fromisoformat, version.doubted))
            self.withdrawn_days.discard(version.day)
        with expectation:
            self.deployment.publish(version.day)

    def roll_back(self):
        merge_remote_ledger(self.deployment.config, self.workspace)
        releases = [v for record in self.workspace.list_records() for v in record.released]
        remaining = releases if self.has_incomplete_withdrawal() else releases[:-1]
        if remaining or self.has_newer_release(releases):
            expectation = self.expect_newer_release(remaining or releases)
        else:
            expectation = pytest.raises(InputError, match="no earlier release")
        with expectation:
            day = date.fromisoformat(self.deployment.roll_back().decisions[0][:10])
            if not any(version.day == day for version in remaining):
                self.withdrawn_days.add(day)

    def back_up(self):
        shutil.rmtree(self.backup_directory, ignore_errors=True)
        ignore = shutil.ignore_patterns("public", "rendered.json", "scratch")
        shutil.copytree(self.workspace.directory, self.backup_directory, ignore=ignore)

    def restore_backup(self):
        shutil.rmtree(self.workspace.directory)
        shutil.copytree(self.backup_directory, self.workspace.directory)
        self.publish_site()

    def expect_newer_release(self, releases):
        return expect_error(PublishError, "A newer forecast", self.has_newer_release(releases))

    def has_newer_release(self, releases):
        """Whether the ledger lists a later release that was lost before its upload finished."""
        ledger = json.loads((self.deployment.destination / "releases.json").read_bytes())
        decided = [v for v in self.workspace.list_versions() if v.state != "held"]
        for entry in ledger["entries"]:
            as_of, made = (datetime.fromisoformat(entry[key]) for key in ("as_of", "made"))
            is_lost = not any(v.as_of == as_of and v.made >= made for v in decided)
            if (
                entry["state"] == "released"
                and is_lost
                and (as_of, made) > max(v.key for v in releases)
            ):
                return True
        return False

    def has_incomplete_withdrawal(self):
        versions = [v for v in self.workspace.list_versions() if v.state != "held"]
        is_unfinished = max(versions, key=lambda version: version.changed).unfinished
        return (
            is_unfinished or "A withdrawn forecast is live" in self.deployment.describe_live_site()
        )

    def has_tables(self, version):
        return (self.workspace.get_version_directory(version) / "run.json").exists()

    def uses_withdrawn_rows(self, version):
        """Whether a withdrawn version of another day was the first to use one of its rows."""
        released = set().union(*map(self.get_digests, self.workspace.list_releases()))
        first_days = {}
        for other in self.workspace.list_versions():
            if other.state == "withdrawn":
                first_days = (
                    dict.fromkeys(self.get_digests(other) - released, other.day) | first_days
                )
        return any(
            first_days.get(row, version.day) != version.day for row in self.get_digests(version)
        )

    def get_digests(self, version):
        """A restored version's rows are known only by their dates."""
        if not version.origin:
            return set(self.workspace.read_rows(version)["digest"])
        rows = self.workspace.read_rows(version)
        days = version.suspects.dates if rows is None else rows["date"].dt.date
        return {digest for day in days for digest in self.deployment.deliveries[day]}

    def assert_invariants(self):
        destination, status = self.deployment.destination, self.deployment.describe_live_site()
        live_day = self.deployment.live_day
        if "It is live" in status:
            forecast = self.workspace.read(self.workspace.get_release())
            published = pd.read_csv(destination / f"{live_day}/data/national.csv")
            assert status.startswith(f"Released: {live_day}.") and forecast.day == live_day
            assert published.share.tolist() == pytest.approx(forecast.national.share, abs=0.06)
        else:
            assert f"one of {live_day}" in status
        unaccepted_days = self.deployment.anomalous_days - self.accepted_days
        for day in self.withdrawn_days | unaccepted_days:
            assert not (destination / str(day)).exists()
        for day in unaccepted_days:
            if day < live_day:
                assert "Set aside" in (page := (destination / "method.html").read_text())
                assert str(day) in page or "dated between" in page


def run_random_operations(deployment, seed, max_write_count):
    """About a third of the operations are killed, at a write index below `max_write_count`."""
    rng = random.Random(seed)
    model = DeploymentModel(deployment, rng)
    deployment.run_day(DAYS[0])
    model.run_next_day()
    model.back_up()
    operations = OPERATIONS + rng.sample(OPERATIONS, 4)
    for operation in rng.sample(operations, len(operations)):
        is_killed = operation != "back_up" and rng.random() < 0.35
        write_index = int(max_write_count ** rng.random())
        print(operation, f"killed at write {write_index}" if is_killed else "")
        with kill_at_write(write_index) if is_killed else nullcontext():
            getattr(model, operation)()
        model.assert_invariants()
