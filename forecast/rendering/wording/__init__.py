"""Everything on the site that depends on the kind of election, keyed by a forecast's `kind`."""

from forecast.config import SiteSettings
from forecast.domain import Forecast
from forecast.rendering.wording.base_wording import Wording
from forecast.rendering.wording.chamber_control import ChamberControlWording
from forecast.rendering.wording.majoritarian import (
    ElectoralCollegeWording,
    PluralityWording,
    RankedWording,
    RunoffWording,
)
from forecast.rendering.wording.proportional import (
    LevellingWording,
    ListWording,
    MixedWording,
    ParallelWording,
)
from forecast.rendering.wording.two_round import TwoRoundWording
from forecast.rendering.wording.vote_share import (
    OfficeWording,
    OpinionWording,
    RankedOfficeWording,
    ReferendumWording,
)

WORDINGS: dict[str, type[Wording]] = {
    "plurality": PluralityWording,
    "electoral_college": ElectoralCollegeWording,
    "ranked": RankedWording,
    "runoff": RunoffWording,
    "lists": ListWording,
    "levelling": LevellingWording,
    "mixed": MixedWording,
    "parallel": ParallelWording,
    "two_round": TwoRoundWording,
    "referendum": ReferendumWording,
    "opinion": OpinionWording,
}
SINGLE_SEAT_WORDINGS: dict[type[Wording], type[Wording]] = {
    Wording: OfficeWording,
    PluralityWording: OfficeWording,
    ElectoralCollegeWording: OfficeWording,
    RankedWording: RankedOfficeWording,
}


def get_wording(forecast: Forecast, site: SiteSettings) -> Wording:
    """Look up the wording of `forecast`. A kind that is not in WORDINGS gets a generic one."""
    default = OfficeWording if forecast.tables.seats is None else Wording
    wording = WORDINGS.get(forecast.record.kind, default)
    if forecast.record.chamber == 1:
        wording = SINGLE_SEAT_WORDINGS.get(wording, wording)
    elif wording is PluralityWording and _is_about_control(forecast):
        wording = ChamberControlWording
    if issubclass(wording, TwoRoundWording):
        wording = wording.select_variant(forecast)
    return wording(forecast, site)


def _is_about_control(forecast: Forecast) -> bool:
    record = forecast.record
    return bool(record.has_candidate_races or record.tie_break or forecast.holdovers.any())
