"""Download all the tables that change from day to day."""

import logging
from datetime import date
from pathlib import Path

from forecast.config import ElectionConfig
from forecast.config.table_sources import FIRST_ROUND_KEY
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.download.source_downloader import (
    HEADERS_BY_TABLE,
    MissingFileError,
    SourceDownloader,
)
from forecast.storage import Version, Workspace

logger = logging.getLogger(__name__)


class InputDownloader:
    """Downloads each file at most once, so that all the days of a run read the same content."""

    def __init__(self, config: ElectionConfig, workspace: Workspace) -> None:
        self._config, self._tables, self._workspace = config, config.tables, workspace
        sources = {key: getattr(config.tables, key) for key in HEADERS_BY_TABLE}
        self._downloaders = {
            key: SourceDownloader(config, workspace.pulls, key, source)
            for key, source in (sources | config.tables.single_file_sources).items()
            if source
        }

    def download_inputs(self, day: date) -> InputFiles:
        """Download and store every table's files for the window that ends on `day`."""
        origins: dict[Path, str] = {}
        for key, downloader in self._select_downloaders(day).items():
            try:
                origins |= downloader.download_window(day)
            except MissingFileError as error:
                # A later table of run-off polls may not exist until the first round is over.
                if key not in list(self._tables.runoff_poll_sources)[1:]:
                    raise
                logger.warning("%s The other tables of runoff_polls are used.", error)
        return self._group_by_table(origins)

    def get_archived_inputs(self, version: Version) -> InputFiles:
        """Return the stored files from which `version` was computed. Their origins are unknown."""
        paths = (self._workspace.directory / path for path in version.pulled)
        return self._group_by_table({path: str(path) for path in paths})

    def may_affect_day(self, day: date) -> bool:
        """Return whether a new or changed file can contain evidence for `day`."""
        return any(
            downloader.may_affect_day(day) for downloader in self._select_downloaders(day).values()
        )

    def _select_downloaders(self, day: date) -> dict[str, SourceDownloader]:
        """`tables.first_round` need not exist until the first round is over."""
        return {
            key: downloader
            for key, downloader in self._downloaders.items()
            if key != FIRST_ROUND_KEY or self._config.get_round(day) == 2
        }

    def _group_by_table(self, origins: dict[Path, str]) -> InputFiles:
        """The stored name of a single-file table starts with `_KEY-`."""
        evidence = {
            key: path
            for key in self._tables.single_file_sources
            for path in origins
            if path.name.startswith(f"_{key}-")
        }
        paths = [path for path in origins if path not in evidence.values()]
        polls = [
            path
            for path in paths
            if path.name.startswith("_toplines-") or not self._tables.respondents
        ]
        return InputFiles([path for path in paths if path not in polls], polls, evidence, origins)
