"""The election file's current names, colours and groupings, applied to an archived forecast."""

from collections.abc import Mapping

from forecast.config import ElectionConfig
from forecast.domain import RunRecord
from forecast.rendering.view_models import PartyView
from forecast.rendering.wording.formatting import humanize_code
from forecast.storage import LABEL_MATCHERS, match_codes


class PartyLookup:
    """All codes that it returns are those of the archived forecast, which may have changed since."""

    def __init__(self, config: ElectionConfig, record: RunRecord) -> None:
        self.run = record
        self._archived_codes = match_codes(config.parties, record.parties)
        keys = {f"past_vote.{new}": f"past_vote.{old}" for new, old in self._archived_codes.items()}
        self._labels = {keys.get(key, key): label for key, label in config.site.labels.items()}
        # A match by colour alone may be a replacement, which must not rename its predecessor.
        matches = match_codes(config.parties, record.parties, LABEL_MATCHERS)
        settings = {archived: config.parties[code] for code, archived in matches.items()}
        self.stated_seats = {
            code: party.previous_seats
            for code, party in settings.items()
            if party.previous_seats is not None
        }
        """Each party's seats at the previous election, where the election file gives them."""
        self.parties: dict[str, PartyView] = {}
        for index, (code, stored) in enumerate(record.parties.items()):
            display = settings.get(code, stored)
            self.parties[code] = PartyView(
                code,
                display.name,
                display.colour,
                index,
                self._choose_letter(display.name),
                settings[code].full_name if code in settings else "",
                stored.pooled,
            )

    def index_members(self, groups: Mapping[str, list[str]]) -> dict[str, list[int]]:
        """Replace current codes by party indices, omitting groups with a member that is absent."""
        indices = {code: self.parties[old].number for code, old in self._archived_codes.items()}
        return {
            name: [indices[code] for code in dict.fromkeys(codes)]
            for name, codes in groups.items()
            if set(codes) <= set(indices)
        }

    def past_name(self, party: PartyView) -> str:
        """Return the name to show beside the previous result."""
        return self._labels.get(f"past_vote.{party.code}", party.name)

    def get_label(self, variable: str, level: str | None = None) -> str:
        """Return the display name of a frame variable, or of one of its levels."""
        if level is None:
            return self._labels.get(variable) or humanize_code(variable)
        if (key := f"{variable}.{level}") in self._labels:
            return self._labels[key]
        if variable.endswith("_vote") and level in self.run.nonvoter:
            return "Did not vote"
        if variable == "past_vote" and level in self.parties:
            return self.parties[level].name
        return humanize_code(level)

    def _choose_letter(self, name: str) -> str:
        """Choose the shortest abbreviation of `name` that no earlier party has."""
        used = {party.letter for party in self.parties.values()}
        initials = "".join(word[0] for word in name.split()).upper()[:2]
        options = [initials[:1], initials, name[:2], str(len(self.parties) + 1)]
        return next(option for option in options if option not in used)
