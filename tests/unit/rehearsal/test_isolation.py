import pytest

from forecast import InputError
from forecast.rehearsal.isolation import open_rehearsal_workspace, resolve_destination
from forecast.storage import Workspace
from tests.support.sandbox import build_config


def open_rehearsal(real_destination, destination):
    config = build_config(
        parties=["a", "b"], tables={"toplines": "polls.csv"}, publish={"to": real_destination}
    )
    return open_rehearsal_workspace(config, Workspace("work"), resolve_destination(destination))


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "www/site")


@pytest.mark.parametrize(
    ("real_destination", "destination"),
    [
        ("s3://bucket/site", "s3://bucket/site/"),
        ("s3://bucket/site", "s3://bucket/site/rehearsal"),
        ("s3://bucket/site", "s3://bucket"),
        ("s3://bucket", "s3://bucket/rehearsal"),
        ("www/site", "www/other/../site"),
        ("www/site", "www"),
        ("www/site", "link/rehearsal"),
        ("work/rehearsal/site", "elsewhere"),
        ("www/site", "work/public"),
        ("www/site", "work/archive/night"),
        ("www/site", "work"),
    ],
)
def test_overlapping_destination_is_refused(real_destination, destination):
    with pytest.raises(InputError, match="overlaps"):
        open_rehearsal(real_destination, destination)


@pytest.mark.parametrize(
    ("real_destination", "destination"),
    [("s3://bucket/site", "s3://bucket/site-test"), ("www/site", "www/site-test")],
)
def test_sibling_destination_is_accepted(real_destination, destination):
    assert open_rehearsal(real_destination, destination).directory.name == "rehearsal"


def test_directory_with_other_files_is_refused(tmp_path):
    (tmp_path / "work/rehearsal").mkdir(parents=True)
    (tmp_path / "work/rehearsal/notes.txt").touch()
    with pytest.raises(InputError, match="holds other files"):
        open_rehearsal("www/site", "elsewhere")
