"""A search index without estimates, so that one file serves the whole night."""

from collections.abc import Iterator

from forecast.rendering.urls import FRONT_PAGE
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.search_index import SearchEntry, SearchIndex


class LiveSearchIndex(SearchIndex):
    def _describe_contest(self, contest: ContestView) -> str:
        return contest.region

    def _list_parties(self) -> Iterator[SearchEntry]:
        for code, party in self.view.parties.items():
            yield SearchEntry(party.name, "See the overall figures", FRONT_PAGE, code=code)
