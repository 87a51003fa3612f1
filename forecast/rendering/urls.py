"""The site-relative paths of pages and files, and the order in which they are written."""

import re
import unicodedata
from collections.abc import Collection
from datetime import date

from forecast.runtime import compute_hash
from forecast.storage import STATE_DIRECTORY, Version

FRONT_PAGE, AREAS_PAGE, RESULT_PAGE, FEED = "index.html", "areas.html", "result.html", "feed.xml"
SITEMAP, RESULT_STATE = "sitemap.xml", f"{STATE_DIRECTORY}result.json"
EMBED_PAGE, RESULT_DATA = "embed.html", "result.csv"
LIVE_DIRECTORY = "live/"
"""Holds the files of election night that change under a constant path, and are not pages."""
LIVE_STATUS = f"{LIVE_DIRECTORY}status.json"
OPTIONAL_PAGES = ("groups.html", "polls.html", "what-if.html", "coalitions.html", RESULT_PAGE)


def get_area_path(code: str) -> str:
    """Return the path of an area's page. A `code` that is not URL-safe gets a slug and a hash."""
    name = code.lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        words = re.findall("[a-z0-9]+", letters[:40])
        name = "-".join([*words, compute_hash(code)[:10]])
    return f"areas/{name}.html"


def get_version_directory(version: Version, superseded: bool = False) -> str:
    """Return the version's directory on the site. A superseded one moves to a numbered subdirectory."""
    return f"{version.day}/v{version.number}/" if superseded else f"{version.day}/"


def is_page(path: str) -> bool:
    """Return whether `path` is an HTML or XML document, rather than an asset or a download."""
    return path.endswith((".html", ".xml"))


def is_asset(path: str) -> bool:
    """Whether `path` is a generated asset, with a content hash in its name."""
    return re.fullmatch(r"assets/[^/]+\.[0-9a-f]{12}(\.\w+)?", path) is not None


def is_area_page(path: str) -> bool:
    return re.fullmatch(r"areas/[^/]+\.html", path) is not None


def is_live_path(path: str) -> bool:
    """Whether election night writes `path`, in place of any daily file."""
    is_main_file = path in (FRONT_PAGE, AREAS_PAGE, EMBED_PAGE, RESULT_PAGE, RESULT_DATA)
    return is_main_file or is_area_page(path) or path.startswith(LIVE_DIRECTORY)


def is_removable(path: str, withdrawn_days: Collection[date]) -> bool:
    """Whether `path` is deleted once a render omits it. Dated pages may still link to other files."""
    if path.startswith(("assets/simulations.", "assets/search-index.")):
        return bool(withdrawn_days)
    is_optional = path in (*OPTIONAL_PAGES, SITEMAP, RESULT_STATE, RESULT_DATA)
    is_generated = is_area_page(path) or path.startswith(LIVE_DIRECTORY)
    return is_generated or is_optional or path[:11] in {f"{day}/" for day in withdrawn_days}


def get_upload_rank(path: str, is_new: bool = False) -> int:
    """Return a sort key that puts a page's dependencies before it, and the front page last.

    Links between pages are cyclic, but a new page is unreachable until an existing one is
    replaced, so new pages come first. A restored workspace reads a version's data files if its
    snapshot exists, so a superseded version's files are copied before they are overwritten, and
    a snapshot follows its data files. Only LIVE_STATUS, which makes open pages fetch the others,
    follows the front page.
    """
    if path == LIVE_STATUS:
        return 6
    if path == FRONT_PAGE:
        return 5
    if path.endswith(".zip"):
        return 0
    if not is_page(path):
        return -2 if re.match(r"[\d-]{10}/v\d+/", path) else -1
    if is_new:
        return 1
    if path[:4].isdigit():
        return 2
    return 3 if "/" in path else 4
