import httpx
import psutil
import pytest

from flows.server import PrefectServer


@pytest.fixture
def get_login(monkeypatch):
    """Return a function that gives the login of a server, without starting it."""
    monkeypatch.setattr(PrefectServer, "start", lambda _: None)
    for name in ("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"):
        monkeypatch.delenv(name, raising=False)
    return lambda home: PrefectServer(home=home).environment["PREFECT_API_AUTH_STRING"]


def test_server_requires_its_login(prefect):
    user, password = prefect.environment["PREFECT_API_AUTH_STRING"].split(":")
    url = f"{prefect.url}/flows/filter"
    assert httpx.post(url).status_code == 401
    assert httpx.post(url, auth=(user, password)).status_code == 200
    assert password not in " ".join(psutil.Process(prefect.process.pid).cmdline())


def test_persistent_login_is_readable_only_by_its_owner(get_login, tmp_path):
    home = tmp_path / "prefect"
    assert get_login(home) == get_login(home) == (home / "secret").read_text()
    assert (home / "secret").stat().st_mode & 0o777 == 0o600
    assert get_login(home) != get_login(tmp_path / "another")


@pytest.mark.parametrize("name", ["PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"])
def test_login_from_the_environment_is_used_and_not_stored(get_login, name, tmp_path, monkeypatch):
    monkeypatch.setenv(name, "me:mine")
    assert get_login(tmp_path) == "me:mine"
    assert not (tmp_path / "secret").exists()


def test_server_starts_with_a_read_only_cache(make_read_only, tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAST_CACHE", str(tmp_path))
    make_read_only(tmp_path)
    server = PrefectServer()
    try:
        server.wait_until_ready()
    finally:
        server.stop()
