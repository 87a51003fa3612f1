"""Sources of evidence. To add one, subclass `EvidenceSource` in a module and list it here."""

from forecast.models.sources.evidence_source import EvidenceSource
from forecast.models.sources.published_estimates import PublishedEstimates
from forecast.models.sources.published_polls import PublishedPolls
from forecast.models.sources.respondents import Respondents
from forecast.models.sources.runoff_polls import RunoffPolls

EVIDENCE_SOURCES: list[type[EvidenceSource]] = [
    Respondents,
    PublishedPolls,
    PublishedEstimates,
    RunoffPolls,
]
"""In the order in which they update the prior. Append a new source, as pages list its step
after those of the built-in ones.
"""


def list_evidence_keys() -> list[str]:
    """Return the key under `[tables]` of each registered source."""
    return [source.table_key for source in EVIDENCE_SOURCES]
