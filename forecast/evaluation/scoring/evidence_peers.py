"""Disclose in a backtest that the forecast used other forecasters' estimates as evidence."""

from dataclasses import replace

from forecast.domain import RunRecord
from forecast.evaluation.scoring.backtest import Backtest
from forecast.evaluation.scoring.measures import FORECAST_METHOD, format_matched_method
from forecast.runtime import strip_label

EVIDENCE_SUFFIX = " (used as evidence)"


def mark_evidence_peers(backtest: Backtest) -> Backtest:
    """Append `EVIDENCE_SUFFIX` to each peer that the forecast used, and add a note that names all.

    Every output shows a peer by its method name, so none can omit the mark.
    """
    record = backtest.forecast.record
    if not record.published_estimates:
        return backtest
    used = {strip_label(release.forecaster) for release in record.published_estimates}
    names = {
        name: name + EVIDENCE_SUFFIX
        for peer in set(backtest.scores["method"]) - {FORECAST_METHOD}
        if strip_label(peer) in used
        for name in (peer, format_matched_method(peer))
    }
    return replace(
        backtest,
        scores=backtest.scores.replace({"method": names}),
        notes=[*backtest.notes, describe_evidence_peers(record)],
    )


def describe_evidence_peers(record: RunRecord) -> str:
    """Return the disclosure for one forecast; empty if it used no published estimates."""
    if not (releases := record.published_estimates):
        return ""
    names = ", ".join(dict.fromkeys(release.forecaster for release in releases))
    text = f"The forecast used the published estimates of {names} as evidence, so it is not independent of them."
    if any(release.day is None for release in releases):
        text += f" Undated estimates count as known on {record.day}, even if they were made later."
    return text
