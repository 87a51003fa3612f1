"""The bundled stylesheets."""

import re

from tests.support.sandbox import ROOT


def test_embed_colours_match_the_site():
    site, embed = (
        set(re.findall(r"--(?:paper|ink|muted|rule|wash): #\w+", (ROOT / name).read_text()))
        for name in ("site/site.css", "site/embed.css")
    )
    assert embed == site
