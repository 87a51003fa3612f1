"""The validated election file. docs/election-file.md documents every key."""

from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from forecast.config.frame_steps import FrameStep, StartStep
from forecast.config.live_settings import LiveSettings
from forecast.config.poll_settings import ErrorSettings, ForecastTarget, PollSettings
from forecast.config.prior_settings import PriorSettings
from forecast.config.sections import (
    PALETTE,
    POOLED_CODE,
    POOLED_COLOUR,
    AnalystEstimate,
    PartyDisplaySettings,
    PartySettings,
    PublishSettings,
    ScheduleSettings,
    SiteSettings,
    TimeoutSettings,
)
from forecast.config.sources import ConfigSection, DataPath, RespondentSource, TableSource
from forecast.config.survey_settings import (
    AnchorSettings,
    SamplerSettings,
    SurveyModelSettings,
    TurnoutSettings,
    WindowSettings,
)
from forecast.config.system import SystemSettings
from forecast.config.table_sources import TableSources
from forecast.errors import suggest_name

REHEARSAL_PREFIX = "Rehearsal: "
FIT_KEYS = {"seed", "window", "model", "turnout", "sampler"}
METHOD_KEYS = FIT_KEYS | {
    "polling_day",
    "target",
    "method",
    "allies",
    "ally_transfer_rate",
    "estimates",
    "anchors",
    "prior",
    "polls",
    "error",
}


class ElectionConfig(ConfigSection):
    """Field names are the keys of the election file."""

    name: str = Field(min_length=1)
    id: str | None = Field(default=None, min_length=1)
    polling_day: date | None = None
    target: ForecastTarget = "polling_day"
    timezone: ZoneInfo = ZoneInfo("UTC")
    seed: int = Field(default=1, ge=0, lt=2**31)
    fictional: bool = False
    parties: dict[str, PartySettings] = Field(min_length=2, max_length=30)
    method: Literal["combined", "europe_elects", "yougov"] = "combined"
    sizes: DataPath | None = None
    allies: list[Annotated[list[str], Field(min_length=2)]] = []
    ally_transfer_rate: float | None = Field(default=None, ge=0, le=1)
    estimates: dict[str, AnalystEstimate] = {}
    tables: TableSources
    system: SerializeAsAny[SystemSettings]
    frame: list[FrameStep] = []
    window: WindowSettings = WindowSettings()
    model: SurveyModelSettings = SurveyModelSettings()
    turnout: TurnoutSettings = TurnoutSettings()
    sampler: SamplerSettings = SamplerSettings()
    anchors: AnchorSettings = AnchorSettings()
    prior: PriorSettings = PriorSettings()
    polls: PollSettings = PollSettings()
    error: ErrorSettings = ErrorSettings()
    site: SiteSettings = SiteSettings()
    publish: PublishSettings = PublishSettings()
    live: LiveSettings = LiveSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    deadlines: TimeoutSettings = TimeoutSettings()

    @field_validator("parties", mode="before")
    @classmethod
    def _fill_party_defaults(cls, parties: Any) -> Any:
        """Accept a list of codes, or a colour in place of a party's table."""
        if isinstance(parties, list):
            parties = {str(code): {} for code in parties}
        if not isinstance(parties, dict):
            return parties
        filled = {}
        for index, (code, given) in enumerate(parties.items()):
            is_pooled = code.casefold() == POOLED_CODE
            colour = POOLED_COLOUR if is_pooled else PALETTE[index % len(PALETTE)]
            defaults = {"name": code, "colour": colour, "pooled": is_pooled}
            party = {"colour": given} if isinstance(given, str) else given
            filled[code] = defaults | party if isinstance(party, dict) else party
        return filled

    @model_validator(mode="after")
    def _validate_parties(self) -> Self:
        for key, codes in self._collect_party_references().items():
            if unknown := [code for code in codes if code not in self.parties]:
                suggestion = self._suggest_party_codes(unknown[0])
                raise ValueError(f"{key}: {unknown[0]!r} is not one of the parties. {suggestion}")
        if sum(party.pooled for party in self.parties.values()) > 1:
            raise ValueError("parties: only one party can be pooled")
        if any(party.takes_rest and not party.pooled for party in self.parties.values()):
            raise ValueError("parties: only the pooled party can have takes_rest")
        sisters = [code for codes in self.system.sisters.values() for code in codes]
        if len(set(sisters)) < len(sisters):
            raise ValueError("system.sisters: a party is named twice")
        if len({code.casefold() for code in self.parties}) < len(self.parties):
            raise ValueError("parties: two codes differ only in case")
        if clash := set(self.system.unmodelled) & set(self.parties):
            raise ValueError(f"system.unmodelled: {clash.pop()!r} is a party; use another name")
        return self

    @model_validator(mode="after")
    def _validate_sections(self) -> Self:
        tables = self.tables
        if tables.unmodelled and (self.system.elects_candidates or len(self.parties) != 2):
            raise ValueError("tables.unmodelled: only a referendum with two answers takes priors")
        has_chamber = self.system.elects_candidates and not self.system.has_national_runoff
        if (tables.holdovers or self.system.tie_break) and not has_chamber:
            raise ValueError(
                f"kind {self.system.kind!r} has no chamber, so omit tables.holdovers and system.tie_break"
            )
        if self.system.tie_break and self.system.majority:
            raise ValueError("system.tie_break: it applies at half of the seats, so omit majority")
        if tables.respondents and bool(self.frame) == ("frame" in tables.model_fields_set):
            raise ValueError("give either tables.frame or [[frame]] steps that build one")
        if tables.lists and (self.allies or self.estimates):
            raise ValueError("allies and estimates cannot be used with lists and constituencies")
        if self.ally_transfer_rate is not None and not self.allies:
            raise ValueError("ally_transfer_rate: it needs allies")
        if self.method == "yougov" and not tables.respondents:
            raise ValueError('method: "yougov" needs tables.respondents')
        if self.uses_europe_elects and not tables.published_polls:
            raise ValueError('method: "europe_elects" needs tables.toplines or tables.polls')
        if self.prior.relative_margin and (
            not tables.areas or tables.respondents or tables.lists or self.method != "combined"
        ):
            raise ValueError(
                "prior.relative_margin: it needs tables.areas, and cannot be used with "
                'tables.respondents, tables.lists or a method other than "combined"'
            )
        start_indices = [
            index for index, step in enumerate(self.frame) if isinstance(step, StartStep)
        ]
        if self.frame and (start_indices != [0] or not tables.areas):
            raise ValueError(
                'frame: it needs tables.areas, and one step = "start" that comes first'
            )
        return self

    @model_validator(mode="after")
    def _validate_rounds(self) -> Self:
        second_round = self.system.second_round
        if second_round and not (self.polling_day and self.polling_day < second_round):
            raise ValueError(
                f"system.second_round: {second_round} must be after polling_day, which is the "
                "day of the first round"
            )
        if self.tables.runoff_polls and not self.system.has_national_runoff:
            raise ValueError('tables.runoff_polls: it needs system.kind = "two_round"')
        if self.system.has_national_runoff and self.method != "combined":
            raise ValueError(f"method: {self.method!r} cannot forecast a run-off")
        if self.tables.first_round and not second_round:
            raise ValueError("tables.first_round: it needs system.second_round")
        return self

    @model_validator(mode="after")
    def _add_pooled_party(self) -> Self:
        """Add a pooled party for the votes that polls do not attribute, unless a survey names all."""
        elects_from_polls = self.system.elects_candidates and not self.tables.respondents
        if (elects_from_polls or self.tables.lists) and self.pooled_index is None:
            self.parties.setdefault(
                POOLED_CODE, PartySettings(name="Other votes", colour=POOLED_COLOUR, pooled=True)
            )
        return self

    @property
    def uses_europe_elects(self) -> bool:
        return self.method == "europe_elects"

    @property
    def respondents(self) -> RespondentSource:
        assert self.tables.respondents
        return self.tables.respondents

    @property
    def window_days(self) -> int:
        """The number of days of evidence that a forecast uses: respondents if any, else polls."""
        return self.window.days if self.tables.respondents else self.polls.reach_days

    @property
    def identity(self) -> str:
        """The identifier recorded in the workspace, the destination and the feed."""
        return self.id or self.name

    @property
    def is_rehearsal(self) -> bool:
        return self.identity.startswith(REHEARSAL_PREFIX)

    def label_as_rehearsal(self) -> Self:
        """A copy whose name and identity are a rehearsal's, which no real destination accepts."""
        labels = {"name": REHEARSAL_PREFIX + self.name, "id": REHEARSAL_PREFIX + self.identity}
        return self.model_copy(update=labels)

    @property
    def pooled_index(self) -> int | None:
        """The index of the party that represents all remaining candidates."""
        return next((k for k, party in enumerate(self.parties.values()) if party.pooled), None)

    @property
    def party_indices_by_label(self) -> dict[str, int]:
        """Each party's index, by both its code and its name."""
        names = {party.name: k for k, party in enumerate(self.parties.values())}
        return names | {code: k for k, code in enumerate(self.parties)}

    @property
    def ally_indices(self) -> list[list[int]]:
        """The party indices of each set of `allies`."""
        codes = list(self.parties)
        return [[codes.index(code) for code in dict.fromkeys(members)] for members in self.allies]

    def get_yesterday(self) -> date:
        """The day before today in the election's time zone."""
        return datetime.now(self.timezone).date() - timedelta(1)

    def count_days_left(self, day: date) -> int:
        """Days from `day` to its next polling day, or 0 if there is none or `target` is "today"."""
        polling_day = self.get_polling_day(day)
        return (polling_day - day).days if polling_day and self.target != "today" else 0

    @property
    def last_polling_day(self) -> date | None:
        """The polling day of the last round."""
        return self.system.second_round or self.polling_day

    def get_round(self, day: date) -> int:
        """The number of the round that a forecast of `day` is for: 2 after the first of two."""
        return 2 if self.system.second_round and day > (self.polling_day or day) else 1

    def get_polling_day(self, day: date) -> date | None:
        """The polling day of `get_round(day)`."""
        return self.last_polling_day if self.get_round(day) == 2 else self.polling_day

    def get_cutoff(self, day: date) -> datetime | None:
        """The `publish.cutoff` that applies on `day`. One before a first round recurs before the second."""
        cutoff = self.publish.cutoff
        return self._move_to_round(cutoff, 2) if self.get_round(day) == 2 else cutoff

    def isolate_round(self, round_number: int) -> Self:
        """A copy whose `polling_day` and `live.polls_close` are one round's, for reading its feed."""
        polls_close = self._move_to_round(self.live.polls_close, round_number)
        changes = {
            "polling_day": self.last_polling_day if round_number == 2 else self.polling_day,
            "live": self.live.model_copy(update={"polls_close": polls_close}),
        }
        return self.model_copy(update=changes)

    def _move_to_round(self, moment: datetime | None, round_number: int) -> datetime | None:
        """Shift a `moment` that is nearer to the other round by the interval between the rounds.

        One that is far from both, such as that of a past night in a rehearsal, is unchanged.
        """
        if not (moment and self.polling_day and self.system.second_round):
            return moment
        interval = self.system.second_round - self.polling_day
        offset = (moment.date() - self.polling_day) / interval
        if not -1 <= offset <= 2:
            return moment
        nearest_round = 2 if offset > 0.5 else 1
        return moment + (round_number - nearest_round) * interval

    def replace_frame(self, file: Path) -> Self:
        """A copy whose `tables.frame` is `file`, the output of the `[[frame]]` steps."""
        tables = self.tables.model_copy(update={"frame": TableSource(path=file)})
        return self.model_copy(update={"tables": tables})

    @property
    def fit_settings(self) -> str:
        """JSON of the non-default keys that the survey's posterior draws depend on."""
        return self.model_dump_json(include=FIT_KEYS, exclude_defaults=True)

    @property
    def method_settings(self) -> str:
        """JSON of the non-default keys that affect a forecast. The method version covers defaults."""
        keys: dict[str, Any] = dict.fromkeys(METHOD_KEYS, True)
        keys["parties"] = {
            "__all__": set(PartySettings.model_fields) - set(PartyDisplaySettings.model_fields)
        }
        return (
            self.model_dump_json(include=keys, exclude_defaults=True) + self.system.method_settings
        )

    def _suggest_party_codes(self, label: str) -> str:
        """Return a sentence with the codes for `label`: a display name, a joint name or a typo."""
        codes_by_name = self.system.sisters | {
            party.name: [code] for code, party in self.parties.items()
        }
        codes = codes_by_name.get(label)
        if codes and label not in codes:  # A joint name may repeat an unknown member's code.
            return f"Use codes instead of names: {', '.join(map(repr, codes))}."
        return suggest_name(label, self.parties)

    def _collect_party_references(self) -> dict[str, list[str]]:
        """The party codes that each key of the file mentions."""
        margin = self.prior.relative_margin
        return {
            **{
                f"system.coalitions.{name}": codes for name, codes in self.system.coalitions.items()
            },
            "system.sisters": [code for codes in self.system.sisters.values() for code in codes],
            "system.tie_break": [self.system.tie_break] if self.system.tie_break else [],
            "anchors.topline_parties": self.anchors.topline_parties or [],
            "prior.relative_margin.parties": list(margin.parties) if margin else [],
            "error.unrelated": self.error.unrelated,
            "allies": [code for codes in self.allies for code in codes],
            **{
                f"parties.{code}.parent": [p.parent] for code, p in self.parties.items() if p.parent
            },
            **{
                f"estimates.{area}.shares": list(each.shares)
                for area, each in self.estimates.items()
            },
        }
