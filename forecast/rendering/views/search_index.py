"""The index of the site's search. site/search.js does the matching."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlencode

from forecast.rendering.theme import Theme
from forecast.rendering.urls import AREAS_PAGE, FRONT_PAGE, RESULT_PAGE
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.poll_tables import filter_rows

CALLBACK = "search.receive"


class SearchEntry(NamedTuple):
    name: str
    note: str
    url: str
    areas: tuple[str, ...] = ()
    """The codes of the rows that the entry selects in the area table."""
    code: str = ""


@dataclass(frozen=True)
class SearchIndex:
    view: ForecastView
    geography: dict[str, Any]
    theme: Theme
    party_message: ClassVar[str] = "leader_in"
    """The key of the message that precedes the number of a party's areas."""
    redirects: ClassVar[dict[str, str]] = {}
    """The URL to use in place of each of these, for a site that lacks those pages."""

    @cached_property
    def index(self) -> str:
        """The path of the index's script. Of equally good matches, the earlier entry ranks first."""
        unmodelled = [row.party.name for row in self.view.seat_estimates if not row.modelled]
        assumed = [contest.name for contest in self.view.contests.values() if not contest.modelled]
        others = [
            *(
                SearchEntry(name, "Not modelled", "method.html")
                for name in unmodelled + self.geography.get("unmodelled_names", [])
            ),
            *self._list_regions(),
            *self._list_parties(),
            *self._list_party_lists(),
            *self._list_candidates(),
        ]
        missing_names = ", ".join(unmodelled + assumed)
        content = {
            "areas": [
                self._build_area_entry(contest)
                for contest in sorted(self.view.contests.values(), key=lambda contest: contest.name)
            ],
            "others": [
                entry._replace(url=self.redirects.get(entry.url, entry.url))
                for entry in dict.fromkeys(others)
            ],
            "pieces": self._add_place_shards(),
            "missing": missing_names and f"Not modelled: {missing_names}.",
        }
        return self.theme.add_data_script("search-index.js", CALLBACK, content)

    @property
    def hint(self) -> str:
        party = self.view.wording.nouns.party
        return "Name, place or postcode" if self.geography.get("places") else f"Name or {party}"

    def _build_area_entry(self, contest: ContestView) -> SearchEntry:
        """An area that is part of a larger contest selects that contest's row."""
        parent = self.view.parents.get(contest.code)
        note = f"Part of {parent.name}" if parent else self._describe_contest(contest)
        return SearchEntry(
            contest.name, note, contest.address, ((parent or contest).code,), contest.code
        )

    def _describe_contest(self, contest: ContestView) -> str:
        return contest.verdict

    def _list_regions(self) -> Iterator[SearchEntry]:
        regions = defaultdict(list)
        for contest in self.view.seat_contests.values():
            regions[contest.region].append(contest.code)
        return (
            SearchEntry(
                name, self._format_area_count(codes), _get_table_url(region=name), tuple(codes)
            )
            for name, codes in regions.items()
            if name and len(regions) > 1
        )

    def _list_parties(self) -> Iterator[SearchEntry]:
        view = self.view
        for code, party in view.parties.items():
            codes = [c.code for c in view.seat_contests.values() if c.favourite.party.code == code]
            note, url = "See the overall figures", f"{FRONT_PAGE}#shares"
            if codes:
                note = (
                    f"{view.wording.messages[self.party_message]} {self._format_area_count(codes)}"
                )
                url = _get_table_url(party=code)
            yield SearchEntry(party.name, note, url, tuple(codes), code)

    def _list_party_lists(self) -> Iterator[SearchEntry]:
        for row in filter_rows(self.view.tables.lists):
            if country := self.view.contests.get(row.country):
                yield SearchEntry(
                    row.list, f"List in {country.name}", country.address, (country.code,)
                )
            elif row.list not in self.view.parties:
                yield SearchEntry(row.list, "List", "polls.html")

    def _list_candidates(self) -> Iterator[SearchEntry]:
        return (
            SearchEntry(
                s.candidate, f"{s.party.name} candidate in {contest.name}", contest.address, (code,)
            )
            for code, contest in self.view.seat_contests.items()
            for s in contest.standings
            if s.candidate
        )

    def _add_place_shards(self) -> dict[str, str]:
        """Add a script for each two-letter prefix of place names, and return the paths by prefix."""
        shards = defaultdict(list)
        for place, area in self.geography.get("places", []):
            shards["".join(filter(str.isalnum, place.lower()))[:2]].append((place, area))
        return {
            prefix: self.theme.add_data_script("places.js", CALLBACK, places)
            for prefix, places in shards.items()
        }

    def _format_area_count(self, codes: list[str]) -> str:
        nouns = self.view.wording.nouns
        return f"{len(codes)} {nouns.area if len(codes) == 1 else nouns.areas}"


class ResultSearchIndex(SearchIndex):
    """Its `view` comes from `apply_outcomes`."""

    party_message = "winner_in"
    redirects = dict.fromkeys([f"{FRONT_PAGE}#shares", "method.html", "polls.html"], RESULT_PAGE)


def _get_table_url(**filters: str) -> str:
    return f"{AREAS_PAGE}?{urlencode(filters)}"
