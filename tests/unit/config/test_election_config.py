import pytest

from forecast import InputError
from forecast.electoral_systems.loading import load_election_config
from tests.support.sandbox import ROOT

MINIMAL_FILE = 'name = "Test"\nparties = ["a", "b", "other"]\n[tables]\nrespondents = "r.csv"\nframe = "f.csv"\n'


def load_text(tmp_path, text, **options):
    (tmp_path / "e.toml").write_bytes(text.encode())
    return load_election_config(tmp_path / "e.toml", **options)


def test_minimal_file_gets_defaults(tmp_path):
    config = load_text(tmp_path, MINIMAL_FILE)
    assert config.window.days == 7
    assert config.pooled_index == 2
    assert config.parties["a"].colour != config.parties["b"].colour
    assert config.tables.frame.path == tmp_path / "f.csv"


def test_paths_are_relative_to_the_data_directory(tmp_path):
    assert (
        load_text(tmp_path, MINIMAL_FILE, data=tmp_path / "d").tables.frame.path
        == tmp_path / "d" / "f.csv"
    )


def test_byte_order_mark_and_crlf_are_accepted(tmp_path):
    assert load_text(tmp_path, "\ufeff" + MINIMAL_FILE.replace("\n", "\r\n")) == load_text(
        tmp_path, MINIMAL_FILE
    )


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("[window]\ndays = 0", "window.days"),
        ("[window]\ndyas = 3", "window.dyas: unknown key"),
        ("[system]\nkind = 'lottery'", "system.kind"),
        ("[system]\ncoalitions.x = ['a', 'z']", "system.coalitions.x: 'z'"),
        ("[system]\nsimulations = 10", "system.simulations"),
        ("[schedule]\ncron = 'daily'", "schedule.cron"),
        ("[site]\naccent = 'red; x'", "site.accent"),
        ("[publish]\nto = 'ftp://x'", "publish.to"),
        ("areas = 'https://example.org/a.csv'", "tables.areas"),
        ("[error]\nsampling_only = true", 'error.sampling_only: .*method = "europe_elects"'),
        ("[error]\nconstituency = 3", "error.constituency: .*error.area"),
        ("oops\n", "line 6"),
    ],
)
def test_errors_name_the_key(tmp_path, extra, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, MINIMAL_FILE + extra)


@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("examples/*/election.toml")), ids=lambda f: f.parent.name
)
def test_example_files_are_valid(file):
    assert len(load_election_config(file).parties) >= 2
