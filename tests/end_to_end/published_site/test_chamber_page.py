"""The front page of a proportional chamber with one constituency."""

import numpy as np

from forecast.rendering.wording.formatting import format_frequency
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.browser import PHONE_VIEWPORT, chromium_only, get_texts, parse_numbers
from tests.support.small_elections import create_single_area_sandbox

LONG_NAME = "Donaudampfschifffahrtsgesellschaftspartei"


@chromium_only
def test_single_constituency_has_blocs_and_a_threshold_and_no_search(open_site, tmp_path):
    sandbox = create_single_area_sandbox(
        tmp_path,
        'law = "law.toml"\ncoalitions = { left = ["b", "c"], right = ["a", "d"] }',
        "38,33,24,5",
    )
    sandbox.replace_setting(
        '["a", "b", "c", "d"]',
        '{ a = { previous_seats = 30, full_name = "Alliance" }, b = {}, c = { name = "LONG" }, d = {} }'.replace(
            "LONG", LONG_NAME
        ),
    )
    forecast = sandbox.project.run(LAST_DAY)
    seats = forecast.tables.simulated_seats
    with open_site(sandbox.public, viewport=PHONE_VIEWPORT) as page:
        page.goto("index.html")
        assert page.inner_text("h1").startswith("Majority for left")
        assert get_texts(page, "h2")[:3] == ["Who could govern", "Clearing the threshold", "Seats"]
        assert get_texts(page, "#blocs tbody tr")[0].endswith(
            format_frequency(np.mean(seats.b + seats.c >= 51))
        )
        assert "A list needs 5% of valid votes." in page.inner_text("#threshold")
        assert get_texts(page, "#threshold li") == [f"d {format_frequency(np.mean(seats.d > 0))}"]
        *_, central, change = parse_numbers(page.inner_text("#seats [data-party=a]"))
        assert change == central - 30 and "Alliance" in page.text_content("#seats details")
        assert page.locator("[role=search], [href='areas.html']").count() == 0
        assert int(get_texts(page, "#blocs tbody b")[0]) == np.median(seats.b + seats.c)
        for path in ("coalitions.html", "polls.html", "index.html"):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert page.evaluate(
            "(s => s.scrollWidth <= s.clientWidth)(seats.querySelector('.scroll'))"
        )
        for path in ("embed.html", "archive.html"):
            page.goto(path)
            assert page.inner_text("main").count("Majority for left") == 2
