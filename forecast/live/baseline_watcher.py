"""Keep the night's baseline current, so that an exit poll is used as soon as it arrives."""

import logging
from datetime import datetime

from forecast.config import ElectionConfig
from forecast.errors import WorkspaceBusyError
from forecast.live.baseline import hash_baseline_inputs, load_live_baseline
from forecast.live_pipeline import LiveBaseline
from forecast.runtime import Deadline
from forecast.storage import Workspace

logger = logging.getLogger(__name__)

CHECK_INTERVAL_SECONDS = 15


class BaselineWatcher:
    def __init__(
        self, config: ElectionConfig, workspace: Workspace, fixed: LiveBaseline | None
    ) -> None:
        """A `fixed` baseline is never replaced."""
        self._config, self._workspace, self._is_fixed = config, workspace, fixed is not None
        self._inputs_hash, self._next_check = "", Deadline(0)
        self.baseline = fixed

    def refresh_baseline(self, as_of: datetime) -> LiveBaseline:
        """Load the baseline again if its inputs have changed. After an error, the old one remains."""
        if not self._is_fixed:
            with self._workspace.lock_for_run():
                inputs_hash = hash_baseline_inputs(self._config, self._workspace, as_of)
                if inputs_hash != self._inputs_hash:
                    logger.info("Loading the forecast that the night starts from.")
                    self.baseline = load_live_baseline(
                        self._config, self._workspace, as_of, is_reload=self.baseline is not None
                    )
                    self._inputs_hash = inputs_hash
        self._next_check = Deadline(CHECK_INTERVAL_SECONDS / 60)
        assert self.baseline
        return self.baseline

    def refresh_if_due(self, as_of: datetime) -> None:
        """Refresh at intervals. A daily run in progress only delays the check of a loaded baseline."""
        if self._next_check.remaining_seconds <= 0:
            try:
                self.refresh_baseline(as_of)
            except WorkspaceBusyError:
                if self.baseline is None:
                    raise
