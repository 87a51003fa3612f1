import socket
import time
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pandas as pd

from forecast import Project
from forecast.config import ElectionConfig
from forecast.domain import ReviewDecisions, get_end_of_day
from forecast.electoral_systems import SYSTEMS
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.snapshot import load_snapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.models.survey.fit import fit_survey
from forecast.pipeline import compute_forecast
from forecast.scaffolding.demo.survey_election import LAST_DAY

ROOT = Path(__file__).parents[2]
ELECTIONS = ROOT / "tests/data/elections"


class Sandbox:
    """A writable copy of a small election: its input files and its workspace."""

    def __init__(self, directory):
        self.inputs, self.workspace = directory / "inputs", directory / "workspace"
        self.file, self.public = self.inputs / "election.toml", self.workspace / "public"

    @property
    def project(self):
        return Project(self.file, self.workspace)

    @property
    def arguments(self):
        return self.file, "--workspace", self.workspace

    def append_settings(self, text):
        self.file.write_text(f"{self.file.read_text()}\n{text}\n")

    def replace_setting(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def read_table(self, name):
        return pd.read_csv(self.inputs / name, dtype=str, keep_default_na=False)

    def edit_table(self, name, transform):
        transform(self.read_table(name)).to_csv(self.inputs / name, index=False)

    def load_snapshot(self, day=LAST_DAY):
        """Load the inputs of `day`, ignoring any review decisions."""
        project = self.project
        static = load_static_inputs(project.config, project.workspace)
        files = InputDownloader(project.config, project.workspace).download_inputs(day)
        return load_snapshot(static, get_end_of_day(day), files, ReviewDecisions())

    def compute_forecast(self, day=LAST_DAY, quick=False):
        """Compute a forecast without saving it, rendering it or caching its draws."""
        return forecast_snapshot(self.load_snapshot(day), quick)


def forecast_snapshot(snapshot, quick=False):
    survey_fit = snapshot.sample and fit_survey(snapshot.sample, quick)
    return compute_forecast(snapshot, survey_fit, snapshot.settings)


def build_config(system=None, **keys):
    """Build an ElectionConfig from keyword arguments, without a file."""
    system = {"kind": "plurality"} | (system or {})
    return ElectionConfig(name="Test", system=SYSTEMS[system["kind"]](**system), **keys)


def get_states(report):
    return [outcome.state for _, outcome in sorted(report.days.items())]


class LinkParser(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.links = set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.links |= {value for name, value in attributes if name in ("href", "src", "action")}


def crawl_site(fetch):
    """Follow every link from the front page. `fetch` raises on a broken one."""
    visited, pending = {}, ["index.html"]
    while pending:
        url = pending.pop()
        if url in visited:
            continue
        visited[url] = content = fetch(url)
        if url.endswith(".html"):
            assert content.rstrip().endswith(b"</html>"), f"{url} is truncated"
            for link in LinkParser(content.decode()).links:
                assert not urlsplit(link).netloc and not link.startswith("/"), link
                target = urljoin(f"http://site/prefix/{url}", link)
                assert target.startswith("http://site/prefix/"), link
                pending.append(urlsplit(target).path.removeprefix("/prefix/"))
    return visited


def crawl_directory(directory):
    return crawl_site(lambda url: (directory / url).read_bytes())


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def convert_to_question(sandbox, kind):
    """Turn the election into a yes-or-no question."""
    text = sandbox.file.read_text()
    tables = text[text.index("[tables]") : text.index("[system]")].replace(
        'candidates = "candidates.csv"', ""
    )
    sandbox.file.write_text(
        f'name = "A question"\nparties = ["yes", "no"]\n{tables}[system]\nkind = "{kind}"\n'
    )
    answers = {"harbour": "yes", "isles": "yes", "union": "no", "meadow": "no", "other": "no"}
    for path in sandbox.inputs.glob("respondents/*"):
        sandbox.edit_table(path, lambda rows: rows.assign(vote=rows.vote.replace(answers)))
