import math

import pandas as pd
import pytest

from forecast import InputError, Project
from tests.support.random_elections import DAY, generate_election
from tests.support.simulated_nights import simulate_snapshot_night


def read_files(*directories):
    paths = (path for directory in directories for path in directory.rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_rehearsal_and_its_editors_leave_the_real_site_alone(tmp_path):
    sandbox = generate_election("plurality", seed=1).write(tmp_path)
    sandbox.append_settings('publish.to = "../site"')
    project, real_site, test_site = sandbox.project, tmp_path / "site", tmp_path / "test-site"
    released = project.run(DAY)
    real_directories = real_site, sandbox.public, sandbox.workspace / "archive"
    real_files = read_files(*real_directories)

    final = project.rehearse(math.inf, to=test_site)
    assert final.tables["count_progress"]["complete"].all()

    # The second rehearsal is at an earlier time of the night than the page that it replaces.
    progress = project.rehearse(math.inf, to=test_site, until=20).tables["count_progress"]
    rehearsal = Project(sandbox.file, sandbox.workspace / "rehearsal")
    contest = progress["area"][progress["winner"] == ""].iloc[0]
    assert rehearsal.project_winner(contest, released.parties[0]).uploads
    update = rehearsal.workspace.night.read_release()
    assert update.is_rehearsal and update.calls[contest].by_editor and not update.is_complete
    pd.testing.assert_frame_equal(update.baseline.areas, released.areas)
    pages = {path.relative_to(test_site): path.read_text() for path in test_site.rglob("*.html")}
    assert all("Rehearsal" in text for text in pages.values())
    assert {path: (rehearsal.workspace.public / path).read_text() for path in pages} == pages

    rehearsal.rollback()
    for send in (rehearsal.publish, rehearsal.rollback):
        with pytest.raises(InputError, match="a rehearsal publishes only"):
            send(to=str(real_site / "nested"))
    with pytest.raises(InputError, match="cannot share a location"):
        project.publish(to=str(test_site))
    assert read_files(*real_directories) == real_files


def test_past_feed_is_replayed_with_labelled_alerts(tmp_path):
    sandbox = generate_election("districts", seed=1).write(tmp_path)
    night = simulate_snapshot_night(sandbox.load_snapshot(DAY))
    unknown = night.feed.iloc[:1].assign(area="Nowhere")
    feed = pd.concat([unknown, night.feed]).rename(columns={"area": "district"})
    feed.to_csv(sandbox.inputs / "count.csv", index=False, sep=";")
    sandbox.append_settings(
        'tables.live_results = { path = "count.csv", columns = { area = "district" } }\n'
    )
    alerts = []
    final = sandbox.project.rehearse(math.inf, on_alert=alerts.append)

    assert final.seats.set_index("party")["seats"].to_dict() == {
        party: seats
        for party, seats in zip(final.parties, night.seats, strict=True)
        if party != "other"
    }
    assert any("Nowhere" in alert.text for alert in alerts)
    assert all(alert.text.startswith("This is a rehearsal.") for alert in alerts)
