"""The time limit of a fit."""

from forecast.errors import FitError
from forecast.runtime import Deadline, cancellation_event


class FitDeadline(Deadline):
    """A time limit that starts at construction, and also expires if the current task is cancelled."""

    def __init__(self, minutes: float) -> None:
        super().__init__(minutes)
        self._cancellation = cancellation_event.get()

    def raise_if_expired(self) -> None:
        """Raise `FitError` if the time limit has passed or the task was cancelled."""
        if self._cancellation and self._cancellation.is_set():
            raise FitError("The fit was interrupted.")
        if self.remaining_seconds <= 0:
            raise FitError(
                f"The fit was stopped after {self.minutes:g} minutes. "
                "Raise deadlines.fit, or use fewer terms or draws."
            )
