import time

import pytest

from flows.alerts import send_failure_alert
from forecast import ForecastError
from tests.support.servers import serve_http


@pytest.mark.parametrize(("status", "is_delivered"), [(301, False), (302, False), (307, True)])
def test_redirect_that_drops_the_body_is_logged(status, is_delivered, monkeypatch, caplog):
    bodies = []

    def respond(request, body):
        if request.path == "/old":
            return status, {"Location": "/new"}, b""
        return bodies.append(body) or (200, {}, b"")

    with serve_http(respond) as url:
        monkeypatch.setenv("FORECAST_WEBHOOK_URL", f"{url}/old")
        send_failure_alert("An election", ForecastError("It failed."))
    assert any(bodies) == is_delivered
    assert ("FORECAST_WEBHOOK_URL could not be called" in caplog.text) != is_delivered


def test_slow_webhook_times_out(monkeypatch, caplog):
    def respond_slowly(request, _):
        for byte in b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n":
            request.wfile.write(bytes([byte]))
            time.sleep(0.05)

    monkeypatch.setattr("flows.alerts.RESPONSE_TIMEOUT_SECONDS", 0.3)
    with serve_http(respond_slowly) as url:
        monkeypatch.setenv("FORECAST_WEBHOOK_URL", url)
        send_failure_alert("An election", ForecastError("It failed."))
    assert "TimeoutError" in caplog.text
