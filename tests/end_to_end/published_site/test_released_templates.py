"""Copies of release 0.2.0's templates still render, as publishers have such copies."""

import shutil
from datetime import timedelta

import pytest

from forecast.rendering.site_builder import SiteBuilder, render_site
from tests.support.pages import read_page_text
from tests.support.result_pages import POLLING_DAY, copy_with_results, set_today
from tests.support.sandbox import ROOT

RELEASED_TEMPLATES = ROOT / "tests/data/released_templates"


def render_with_templates(project, templates, output_directory):
    site = project.config.site.model_copy(
        update={"templates": templates, "address": "https://example.org"}
    )
    config = project.config.model_copy(update={"site": site})
    # Data files use no template, and take most of the rendering time.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SiteBuilder, "_render_data_files", lambda *_: [])
        return render_site(config, project.workspace, preview=output_directory)


@pytest.mark.parametrize("kind", ["electoral_college", "ranked", "lists", "mixed", "opinion"])
def test_all_released_templates_render_a_result(build_gallery_sandbox, monkeypatch, tmp_path, kind):
    set_today(monkeypatch, POLLING_DAY + timedelta(1))
    project = copy_with_results(build_gallery_sandbox(kind).workspace, tmp_path).project
    project.render()
    site = render_with_templates(project, RELEASED_TEMPLATES, tmp_path / "site")
    assert "How often our ranges held" in read_page_text(site / "result.html")
    assert "Ranges hold 95 in 100 simulations, so" in read_page_text(site / "index.html")


@pytest.mark.parametrize("fixture_name", ["completed_project", "federation"])
def test_all_released_templates_render_a_campaign(request, tmp_path, fixture_name):
    site = render_with_templates(
        request.getfixturevalue(fixture_name), RELEASED_TEMPLATES, tmp_path
    )
    assert "How the forecast has moved" in read_page_text(site / "index.html")


@pytest.mark.parametrize("name", ["macros.html", "trend.html", "poll-macros.html", "overview.html"])
def test_one_released_template_works_with_the_bundled_ones(federation, tmp_path, name):
    """These are the templates that others import or that include others."""
    (tmp_path / "templates").mkdir()
    shutil.copy(RELEASED_TEMPLATES / name, tmp_path / "templates")
    site = render_with_templates(federation, tmp_path / "templates", tmp_path / "site")
    assert "Who could govern" in read_page_text(site / "index.html")
