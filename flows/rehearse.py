"""The command that rehearses election night. It needs no Prefect server."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from threading import Thread

from flows.options import DEFAULT_PATHS, PathOptions

DEMO_SPEED = 1_500


def rehearse(
    election: Path,
    /,
    *,
    speed: float = 120,
    port: int | None = None,
    to: str | None = None,
    feed: Path | None = None,
    seed: int | None = None,
    until: float = 100,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Replay a past or simulated night in WORKSPACE/rehearsal, apart from the real site.

    Args:
        election: The election file.
        speed: How many times faster than the night itself.
        port: Serve the rehearsal on this port of this machine, until Ctrl-C.
        to: Also publish to this directory or s3://bucket/prefix, which must be apart from publish.to.
        feed: A past feed with times. By default tables.live_results, or else a simulated night.
        seed: Simulate a night with this seed, even if there is a past feed.
        until: Stop after this percentage of the reports.
    """
    from flows.alerts import send_night_alert
    from forecast.rehearsal.isolation import get_rehearsal_workspace
    from forecast.rendering.preview_server import create_preview_server

    project = paths.open_project(election)
    rehearsal = get_rehearsal_workspace(project.workspace)
    send_alert = partial(send_night_alert, project.config.label_as_rehearsal().name)
    # Alerts have their own thread, so that a slow webhook delays no update.
    with ExitStack() as stack, ThreadPoolExecutor(1) as alerts, suppress(KeyboardInterrupt):
        location, server_thread = str(rehearsal.public / "index.html"), None
        if port is not None:
            server = stack.enter_context(create_preview_server(rehearsal.public, port))
            (server_thread := Thread(target=server.serve_forever, daemon=True)).start()
            stack.callback(server.shutdown)
            location = f"http://127.0.0.1:{server.server_port}/ (Ctrl-C to stop)"
        advice = f"To practise an editor's command, give it --workspace {rehearsal.directory}"
        project.rehearse(
            speed,
            to=to,
            feed=feed,
            seed=seed,
            until=until,
            on_alert=lambda alert: alerts.submit(send_alert, alert),
            on_start=partial(print, advice, location, sep="\n", flush=True),
        )
        print("The rehearsal has ended.", flush=True)
        if server_thread:
            server_thread.join()


def rehearse_demo(workspace: Path) -> None:
    """Rehearse part of the demo's night in a few seconds, and say how to watch it all."""
    from forecast.rehearsal.isolation import get_rehearsal_workspace

    file = workspace / "inputs" / "election.toml"
    project = PathOptions(None, workspace).open_project(file)
    project.rehearse(DEMO_SPEED, until=60)
    print(get_rehearsal_workspace(project.workspace).public / "index.html")
    command = shlex.join(["forecast", "rehearse", str(file), "--workspace", str(workspace)])
    print(f"That page is a simulated election night. To watch one unfold:\n  {command} --port 8000")
