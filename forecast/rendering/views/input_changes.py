"""How a release's inputs differ from the previous release's, and whether that is new evidence."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

from pydantic import BaseModel

from forecast.config import ForecastTarget
from forecast.domain import SURVEY_KEY_COLUMNS, Forecast
from forecast.runtime import compute_hash
from forecast.storage import FORMAT_1_METHOD_HASHES

POLL_KEY = ["country", "file", *SURVEY_KEY_COLUMNS]
DIGEST_LENGTH = 10
METHOD_HASHES = ("method", "settings", "frame_and_turnout", "neighbours", *FORMAT_1_METHOD_HASHES)
"""The keys of `RunRecord.hashes` that describe the method. Every other key is evidence."""
TARGET_DESCRIPTIONS = {"polling_day": "polling day", "today": "a vote held now"}


class PollState(NamedTuple):
    end: date
    digest: str
    """Of its published shares. Empty if the forecast does not use the poll."""


class InputSummary(BaseModel):
    """The part of a forecast's inputs that `compare_inputs` needs."""

    day: date
    polls: dict[str, PollState]
    """Every poll within `reach_days`, by a digest of `POLL_KEY`."""
    reach_days: int
    last_interview: date | None
    respondent_count: int
    window_hash: str
    areas_hash: str
    method_hash: str
    """Of the inputs in `METHOD_HASHES`."""
    source_hashes: dict[str, str] = {}
    """The hashes of further sources of evidence, by their key in `RunRecord.hashes`."""
    target: ForecastTarget = "polling_day"

    @classmethod
    def from_forecast(cls, forecast: Forecast) -> Self:
        run, hashes = forecast.record, dict(forecast.record.hashes)
        window_hash, areas_hash, _ = (hashes.pop(k, "") for k in ("window", "areas", "toplines"))
        method_hashes = {key: hashes.pop(key) for key in METHOD_HASHES if key in hashes}
        return cls(
            day=run.day,
            polls=_summarize_polls(forecast),
            reach_days=run.polls.reach_days,
            last_interview=run.fieldwork[1] if run.fieldwork else None,
            respondent_count=run.rows.respondents or 0,
            window_hash=window_hash,
            areas_hash=areas_hash,
            method_hash=compute_hash(str(sorted(method_hashes.items()))),
            source_hashes=hashes,
            target=run.target,
        )


@dataclass(frozen=True)
class InputChanges:
    """Each item is a clause of a sentence on the front page."""

    new_evidence: list[str]
    other_causes: list[str]
    is_same_target: bool
    """If False, the two releases answer different questions, and pages show no movement."""

    @property
    def is_news(self) -> bool:
        return bool(self.new_evidence)


def compare_inputs(previous: InputSummary, current: InputSummary) -> InputChanges:
    """Name the differences between two releases' inputs.

    Built-in digests are compared only under the same method, as a new method may change them all.
    """
    is_same_method = previous.method_hash == current.method_hash
    is_same_target = previous.target == current.target
    used_before, used_now = (
        {key for key, poll in inputs.polls.items() if poll.digest} for inputs in (previous, current)
    )
    added = used_now - previous.polls.keys()
    revised = {key for key in used_now & used_before if current.polls[key] != previous.polls[key]}
    dropped = used_before - used_now
    expired = {
        key
        for key in dropped - current.polls.keys()
        if (current.day - previous.polls[key].end).days >= current.reach_days
    }
    is_window_changed = is_same_method and previous.window_hash != current.window_hash
    if current.last_interview and previous.last_interview:
        has_new_interviews = current.last_interview > previous.last_interview or (
            is_window_changed and current.respondent_count > previous.respondent_count
        )
    else:
        has_new_interviews = is_window_changed or (
            bool(current.respondent_count) and not previous.respondent_count
        )
    new_evidence = {
        "there are new interviews": has_new_interviews,
        f"we have added {_format_poll_count(added)}": added,
        f"we have corrected {_format_poll_count(revised)}": is_same_method and revised,
        "we have updated the candidates or other local details": (
            is_same_method and previous.areas_hash != current.areas_hash
        ),
        **{
            f"we have updated our {key.replace('_', ' ')} data": (
                digest != previous.source_hashes.get(key)
            )
            for key, digest in current.source_hashes.items()
        },
    }
    restored = used_now - used_before - added
    other_causes = {
        f"{_format_poll_count(expired)} became too old to count": expired,
        f"we have stopped counting {_format_poll_count(dropped - expired)}": dropped - expired,
        f"we now count {_format_poll_count(restored)} that we had left out": restored,
        "some earlier interviews have dropped out or been corrected": (
            is_window_changed and not has_new_interviews
        ),
        **{
            f"we have stopped using our {key.replace('_', ' ')} data": True
            for key in previous.source_hashes
            if key not in current.source_hashes
        },
        "we have changed our method or its settings": is_same_target and not is_same_method,
        (
            f"our figures are now for {TARGET_DESCRIPTIONS[current.target]}, "
            "so they cannot be compared with the last ones"
        ): not is_same_target,
    }
    return InputChanges(
        [clause for clause, applies in new_evidence.items() if applies],
        [clause for clause, applies in other_causes.items() if applies],
        is_same_target,
    )


def _summarize_polls(forecast: Forecast) -> dict[str, PollState]:
    if (polls := forecast.tables.polls) is None:
        return {}
    keys = [
        compute_hash(str(row))[:DIGEST_LENGTH]
        for row in polls.reindex(columns=POLL_KEY, fill_value="").astype(str).to_numpy().tolist()
    ]
    is_used = polls["used"].tolist()
    shares: dict[str, list[float]] = defaultdict(list)
    if (published := forecast.tables.poll_shares) is not None:
        for index, share in zip(published["poll"].tolist(), published["share"], strict=True):
            if is_used[index]:
                shares[keys[index]].append(share)
    used_keys = {key for key, used in zip(keys, is_used, strict=True) if used}
    digests = {key: compute_hash(str(shares[key]))[:DIGEST_LENGTH] for key in used_keys}
    return {
        key: PollState(end.date(), digests.get(key, ""))
        for key, end in zip(keys, polls["end"], strict=True)
    }


def _format_poll_count(keys: set[str]) -> str:
    return "1 poll" if len(keys) == 1 else f"{len(keys):,} polls"
