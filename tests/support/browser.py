"""Helpers for tests that drive a browser."""

import json
import re
from itertools import product

import pytest
from axe_playwright_python.base import AXE_SCRIPT

PHONE_VIEWPORT = {"width": 320, "height": 640}
chromium_only = pytest.mark.parametrize("browser_engine", ["chromium"])
"""For options that Firefox cannot emulate (no JavaScript, dark mode, touch), or browser-neutral tests."""
with_and_without_bfcache = pytest.mark.parametrize(
    ("browser_engine", "use_bfcache"), list(product(["chromium", "firefox"], [False, True]))
)
BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  for (let text; (text = walker.nextNode()); ) {
    if (text.parentElement.closest("svg, pre, script")) continue;
    for (const { 0: word, index } of text.data.matchAll(/\\p{L}{4,}/gu)) {
      const range = new Range();
      range.setStart(text, index), range.setEnd(text, index + word.length);
      if (new Set([...range.getClientRects()].map((box) => Math.round(box.top))).size > 1) broken.push(word);
    }
  }
  return broken;
}"""
VIOLATIONS = """axe.run({ resultTypes: ["violations"] })
  .then(({ violations }) => violations.map(({ id, nodes }) => [id, nodes[0].html]))"""
PAGE_FINGERPRINT = """JSON.stringify([
  navigator.userAgent, innerWidth, innerHeight, document.documentElement.outerHTML,
  ["(prefers-color-scheme: dark)", "(pointer: coarse)", "print"].map((query) => matchMedia(query).matches),
])"""
"""Everything that axe's result depends on. A stylesheet's URL includes the hash of its content."""
passed_by_axe = set()


def get_texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def parse_numbers(text):
    """Extract the numbers from `text`. A chance of "under 1" or "over 99" is read as 0 or 100."""
    text = text.replace("under 1 in", "0 in").replace("over 99 in", "100 in")
    text = re.sub(r"(?<=\d) in 100", "", text)
    return [float(n.replace("−", "-")) for n in re.findall(r"−?\d+\.?\d*", text)]


def assert_accessible(page, paths):
    for path in paths:
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        if (fingerprint := page.evaluate(PAGE_FINGERPRINT)) not in passed_by_axe:
            page.evaluate(AXE_SCRIPT)
            assert page.evaluate(VIOLATIONS) == [], path
            passed_by_axe.add(fingerprint)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert not (broken := page.evaluate(BROKEN_WORDS)), (path, broken)


def evaluate_after_back(page, use_bfcache, expression):
    """Navigate away, go back, and return the value of the JavaScript `expression`.

    Playwright can lose a page that comes from the cache, so the page reports to a second tab.
    """
    report = f"""addEventListener("pageshow", ({{ persisted }}) => {{
      if (localStorage.left === location.href)
        setTimeout(() => localStorage.report = JSON.stringify([persisted, {expression}]), 50);
    }})"""
    page.add_init_script(report)
    page.reload()
    if not use_bfcache:
        page.evaluate("addEventListener('unload', () => {})")
    url = page.url
    page.locator("footer a").first.click()
    page.wait_for_url("**/method.html")
    page.evaluate("left => { localStorage.left = left; setTimeout(() => history.back()) }", url)
    second_tab = page.context.new_page()
    second_tab.goto("archive.html")
    persisted, value = json.loads(second_tab.wait_for_function("localStorage.report").json_value())
    assert persisted == use_bfcache
    return value
