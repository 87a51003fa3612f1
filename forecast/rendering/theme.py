"""The Jinja environment and static assets, with the publisher's overrides."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from forecast.config import ElectionConfig
from forecast.errors import InputError
from forecast.rendering.charts.svg_figures import truncate_label
from forecast.rendering.rounding import format_bounds
from forecast.rendering.wording.credits import format_estimate_credits
from forecast.rendering.wording.formatting import (
    capitalize_first,
    format_frequency,
    format_long_date,
    format_signed,
    format_time,
    join_names,
)
from forecast.runtime import (
    PACKAGE_DIRECTORY,
    compute_hash,
    get_bundled_directory,
    get_user_cache_directory,
)

MAIN_STYLESHEET = "site.css"
"""The other bundled stylesheets are appended to this one."""


class _BytecodeCache(jinja2.FileSystemBytecodeCache):
    """Recompiles a template only if it, Jinja or this module changes."""

    def __init__(self) -> None:
        directory = (
            get_user_cache_directory()
            / "templates"
            / compute_hash(Path(__file__), jinja2.__version__)
        )
        super().__init__(str(directory))

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # the cache may be read-only
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


def _create_bytecode_cache() -> _BytecodeCache | None:
    """Return None if there is no cache directory, which rendering does not require."""
    with suppress(OSError):
        return _BytecodeCache()
    return None


class Theme:
    def __init__(self, config: ElectionConfig) -> None:
        site = self._site = config.site
        for key, path in (
            ("logo", site.logo),
            ("stylesheet", site.stylesheet),
            ("templates", site.templates),
        ):
            if path and not (path.is_dir() if key == "templates" else path.is_file()):
                raise InputError(f"site.{key}: {path} was not found.")
        self.files: dict[str, bytes] = {}
        """The content of each asset by path. Paths include a content hash, so they are immutable."""
        static_paths = sorted(
            get_bundled_directory("site").iterdir(),
            key=lambda path: (path.name != MAIN_STYLESHEET, path),
        )
        styles = [path for path in static_paths if path.suffix == ".css"]
        sources = {path.name: path for path in static_paths if path not in styles}
        sources |= {
            name: path
            for name, path in (("logo", site.logo), ("publisher.css", site.stylesheet))
            if path
        }
        self.assets = {
            name: self.add_asset(Path(name).stem + path.suffix.lower(), path.read_bytes())
            for name, path in sources.items()
        }
        self.assets[MAIN_STYLESHEET] = self.add_asset(
            MAIN_STYLESHEET, b"".join(map(Path.read_bytes, styles))
        )
        default_loader = jinja2.FileSystemLoader(get_bundled_directory("templates"))
        publisher_loaders = [jinja2.FileSystemLoader(site.templates)] if site.templates else []
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(
                [
                    *publisher_loaders,
                    default_loader,
                    jinja2.PrefixLoader({"default": default_loader}),
                ]
            ),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_create_bytecode_cache(),
        )
        self._environment.filters |= {
            "estimate_credits": format_estimate_credits,
            "frequency": format_frequency,
            "long_date": format_long_date,
            "clock_time": format_time,
            "listed": join_names,
            "sentence": lambda clauses: (
                capitalize_first(f"{join_names(clauses)}.") if clauses else ""
            ),
            "signed": format_signed,
            "shorten": truncate_label,
            "commas": "{:,.0f}".format,
            "whole": "{:.0f}".format,
            "tenths": "{:.1f}".format,
        }
        self._environment.globals |= {
            "election": config,
            "site": site,
            "assets": self.assets,
            "format_bounds": format_bounds,
        }
        display_settings = config.model_dump_json(
            include={"name", "fictional", "parties", "system", "site"},
            exclude={"site": {"changes"}},
        )
        template_paths = [
            path
            for directory in (get_bundled_directory("templates"), site.templates)
            if directory
            for path in sorted(directory.rglob("*"))
        ]
        source_paths = [
            file
            for package in ("rendering", "summaries", "electoral_systems")
            for file in sorted((PACKAGE_DIRECTORY / package).rglob("*.py"))
        ]
        self.fingerprint = compute_hash(
            display_settings,
            *self.assets.values(),
            *filter(Path.is_file, template_paths),
            *source_paths,
        )
        """A hash of the settings, assets, templates and code that a dated page depends on."""

    def add_asset(self, name: str, content: bytes) -> str:
        """Register `content` under `name` with its hash inserted, and return that path."""
        path = f"assets/{Path(name).stem}.{compute_hash(content)[:12]}{Path(name).suffix}"
        self.files[path] = content
        return path

    def add_data_script(self, name: str, callback: str, data: Any) -> str:
        """Add a script that calls `callback` with `data`. Unlike fetch, it works on file: URLs."""
        text = json.dumps(json.dumps(data, separators=(",", ":")))
        return self.add_asset(name, f"{callback}(JSON.parse({text}));\n".encode())

    def get_macro(self, template: str, name: str) -> Callable[..., Markup]:
        macro: Callable[..., Markup] = getattr(
            self._environment.get_template(template).module, name
        )
        return macro

    def render_page(self, template: str, address: str, **context: Any) -> bytes:
        """Render `template` for the site-relative path `address`."""
        try:
            page = self._environment.get_template(template)
            return page.render(address=address, root="../" * address.count("/"), **context).encode()
        except jinja2.TemplateError as error:
            if not self._site.templates:
                raise
            raise InputError(
                f"site.templates: {template} could not be rendered: {error}."
            ) from None
