"""Each day's page links to the adjacent days, and no such link is ever broken."""

import re

import pytest

from forecast.domain import AppliedRule
from forecast.publishing import stores
from forecast.rendering import site_writer
from forecast.rendering.site_builder import render_site
from tests.support.sandbox import crawl_directory
from tests.support.stub_deployment import DAYS, RenderedDeployment

FIRST, SECOND, THIRD = DAYS[:3]


@pytest.fixture
def deployment(tmp_path):
    return RenderedDeployment(tmp_path)


def render_deployment(deployment):
    return render_site(deployment.config, deployment.workspace)


def assert_days_are_linked(directory, days):
    for previous, day, following in zip([None, *days], days, [*days[1:], None], strict=False):
        page = (directory / f"{day}/index.html").read_text()
        links = dict(re.findall(r'rel="(prev|next)" href="\.\./(.*?)/index.html"', page))
        assert links == {k: str(v) for k, v in (("prev", previous), ("next", following)) if v}


def test_links_resolve_throughout_a_backfill_a_correction_and_withdrawals(deployment, monkeypatch):
    destination = deployment.destination

    def publish_and_check(*days):
        deployment.upload_site()
        assert_days_are_linked(destination, days)

    def crawl_after_writes(module, directory):
        def write_and_crawl(path, *arguments, write=module.write_atomically):
            write(path, *arguments)
            if path.name == "index.html":
                crawl_directory(directory)

        monkeypatch.setattr(module, "write_atomically", write_and_crawl)

    for day in (FIRST, THIRD):
        deployment.save_day(day)
    publish_and_check(FIRST, THIRD)
    monkeypatch.setattr("forecast.publishing.sync.MAX_CONNECTIONS", 1)
    crawl_after_writes(site_writer, deployment.workspace.public)
    crawl_after_writes(stores, destination)
    original = deployment.save_day(SECOND)
    publish_and_check(FIRST, SECOND, THIRD)
    correction = deployment.save_day(SECOND)
    publish_and_check(FIRST, SECOND, THIRD)
    for version in (correction, original):
        deployment.workspace.set_state(version, "withdrawn")
    publish_and_check(FIRST, THIRD)
    assert crawl_directory(destination) and not (destination / str(SECOND)).exists()


def test_link_from_an_interrupted_render_is_removed_with_its_day(deployment, monkeypatch):
    deployment.save_day(FIRST)
    render_deployment(deployment)
    latest = deployment.save_day(SECOND)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        # The pages are written, but the build manifest is not.
        patch.setattr("forecast.rendering.site_builder.write_atomically", None)
        render_deployment(deployment)
    assert_days_are_linked(deployment.workspace.public, [FIRST, SECOND])
    deployment.workspace.set_state(latest, "withdrawn")
    assert_days_are_linked(render_deployment(deployment), [FIRST])


def test_past_day_does_not_link_to_a_removed_section(deployment):
    deployment.save_day(FIRST)
    latest = deployment.save_day(SECOND, kind="lists", law={"": AppliedRule()})
    assert "what-if.html" not in crawl_directory(render_deployment(deployment))
    deployment.workspace.set_state(latest, "withdrawn")
    assert "coalitions.html" not in crawl_directory(render_deployment(deployment))
