import pandas as pd

from forecast.rehearsal.night_clock import NightClock


def test_clock_runs_at_speed_and_shortens_long_pauses(monkeypatch):
    real_seconds = 1_000
    monkeypatch.setattr("forecast.rehearsal.night_clock.time.monotonic", lambda: real_seconds)
    times = pd.to_datetime(["2031-05-08T22:00Z", "2031-05-08T22:20Z", "2031-05-11T22:20Z"])
    clock = NightClock(times, speed=60)
    real_seconds += 5
    assert clock.get_time() == times[0]

    clock.start()
    real_seconds += 10
    assert clock.get_time() == pd.Timestamp("2031-05-08T22:10Z") and not clock.has_stopped
    real_seconds += 41
    assert clock.get_time() == times[-1] and clock.has_stopped
