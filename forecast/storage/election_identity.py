"""The election that a workspace or a destination belongs to."""

import json
from datetime import date
from typing import Self

from pydantic import BaseModel

from forecast.config import ElectionConfig
from forecast.config.election_config import REHEARSAL_PREFIX
from forecast.domain import RunRecord
from forecast.errors import InputError

MAX_POSTPONEMENT_DAYS = 366


class ElectionIdentity(BaseModel):
    id: str
    parties: list[str] = []
    polling_day: date | None = None
    fictional: bool | None = None

    @classmethod
    def from_config(cls, config: ElectionConfig) -> Self:
        return cls(
            id=config.identity,
            parties=list(config.parties),
            polling_day=config.polling_day,
            fictional=config.fictional,
        )

    @classmethod
    def from_run(cls, run: RunRecord) -> Self:
        return cls(
            id=run.id,
            parties=list(run.parties),
            polling_day=run.polling_day,
            fictional=run.fictional,
        )

    def require_match(self, config: ElectionConfig, location: str) -> None:
        """Raise InputError unless `config` describes this election.

        An explicit `id` suffices. Many elections share a name, so without one the parties, the
        polling day and `fictional` must agree too.
        """
        if config.is_rehearsal != self.id.startswith(REHEARSAL_PREFIX):
            raise InputError(
                f"{location} belongs to {self.id!r}. A rehearsal and a real election cannot share "
                "a location, so use another."
            )
        if config.identity != self.id or not (config.id or self._is_similar(config)):
            raise InputError(
                f"{location} belongs to another election, {self.id!r}. Use a separate location "
                "for this one. If it is the same election, renamed or changed, put id = "
                f"{json.dumps(self.id, ensure_ascii=False)} at the top of the election file."
            )

    def _is_similar(self, config: ElectionConfig) -> bool:
        stored, current = self.polling_day, config.polling_day
        return (
            2 * len(set(self.parties) & set(config.parties)) >= len(self.parties)
            and not (stored and current and abs((current - stored).days) > MAX_POSTPONEMENT_DAYS)
            and self.fictional in (None, config.fictional)
        )
