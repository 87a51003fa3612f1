import os
import shutil
import threading
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from forecast.rendering.preview_server import create_preview_server
from tests.support.result_pages import POLLING_DAY, copy_with_results, set_today

EXECUTABLES = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
DISABLED_FEATURES = [
    # Each of these starts a process for every window or page.
    *("PreloadTopChromeWebUI", "InitialWebUI", "WebUIReloadButton", "WebUIOmniboxPopup"),
    *("WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "SpareRendererForSitePerProcess"),
    "RenderDocument",
    # Chromium reads only the last --disable-features, so Playwright's own is repeated.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("DialMediaRouteProvider", "GlobalMediaControls", "MediaRouter", "HttpsUpgrades"),
    *("ThirdPartyStoragePartitioning", "BlockOriginHeaderModificationOnRedirect"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "AutoDeElevate", "LensOverlay", "Translate"),
    *("OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled"),
]


@pytest.fixture(scope="package")
def launch_browser():
    """Return a function that launches an installed browser, or gives the one already running.

    The browsers close before other tests start, as `asyncio.run` fails while Playwright is open.
    """
    with sync_playwright() as playwright:

        @cache
        def get_browser(browser_engine, use_bfcache=False):
            program = next(filter(None, map(shutil.which, EXECUTABLES[browser_engine])), None)
            if program is None:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(
                    f"{browser_engine} is not on PATH"
                )
            if browser_engine == "firefox":
                return playwright.firefox.launch(executable_path=program, channel="moz-firefox")
            ignored_arguments = ["--disable-back-forward-cache"] if use_bfcache else []
            return playwright.chromium.launch(
                executable_path=program,
                ignore_default_args=ignored_arguments,
                args=["--disable-gpu", f"--disable-features={','.join(DISABLED_FEATURES)}"],
            )

        yield get_browser


@pytest.fixture(params=["chromium", "firefox"])
def browser_engine(request):
    return request.param


@pytest.fixture
def open_site(launch_browser, browser_engine):
    """Return a context manager that serves a site under a path prefix and yields a browser page.

    A console error, a dialog or a request to another origin fails the test.
    """

    @contextmanager
    def open_directory(public_directory, use_bfcache=False, **options):
        with create_preview_server(public_directory.parent, 0) as server:
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            base = f"http://127.0.0.1:{server.server_port}/{public_directory.name}/"
            context, problems = (
                launch_browser(browser_engine, use_bfcache).new_context(base_url=base, **options),
                [],
            )
            page = context.new_page()
            page.on(
                "console", lambda message: message.type == "error" and problems.append(message.text)
            )
            page.on("pageerror", lambda error: problems.append(error))
            page.on("dialog", lambda dialog: problems.append(dialog))
            page.on(
                "request",
                lambda request: request.url.startswith(base) or problems.append(request.url),
            )
            try:
                yield page
            finally:
                context.close()
                server.shutdown()
        assert problems == []

    return open_directory


@pytest.fixture
def public_directory(completed_project):
    return completed_project.workspace.public


@pytest.fixture
def day_after_vote(monkeypatch):
    set_today(monkeypatch, POLLING_DAY + timedelta(1))


@pytest.fixture
def plurality_sandbox(tmp_path, build_gallery_sandbox):
    return copy_with_results(build_gallery_sandbox("plurality").workspace, tmp_path)
