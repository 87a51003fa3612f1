"""Electoral laws as data. docs/lists.md explains the keys."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, NonNegativeInt, ValidationInfo, model_validator

from forecast.config.sources import ConfigSection, resolve_data_path
from forecast.config.toml_files import read_toml, validate_settings
from forecast.errors import InputError, suggest_name
from forecast.runtime import normalize_label

LAWS_DIRECTORY = Path(__file__).parents[1] / "electoral_systems" / "laws"
Percent = Annotated[float, Field(ge=0, le=100)]
Seats = Annotated[int, Field(ge=1, le=2_000)]
EXCESS_POLICIES = {
    "levelling": ("kept", "overhang", "returned"),
    "mixed": ("kept", "overhang", "unseated"),
}
"""The allowed values of `upper_tier.excess`, for each system that has an upper tier."""
DISTRICT_THRESHOLD_KEYS = (
    *("threshold", "national_threshold", "coalition_thresholds"),
    *("independent_threshold", "minority_threshold"),
)
VALID_VOTES = "valid votes"


class Divisors(NamedTuple):
    """The sequence first, 1 + step, 1 + 2 * step, ... The step is 1 for D'Hondt and 2 for Sainte-Laguë."""

    step: int = 1
    first: float = 1


class UpperTier(ConfigSection):
    """Compensatory seats, which raise each list from its local seats to its proportional share."""

    level: Literal["nation", "region"] = "nation"
    seats: Seats | None = None
    """The total of the nation or of each region, including local seats."""
    added: Seats | None = None
    """The number of compensatory seats of the nation or of each region."""
    formula: Literal["largest_remainder"] | None = None
    """The Hare quota with largest remainders. None means the divisor method of the districts."""
    threshold: Percent = 0.0
    lifted_by_wins: Seats | None = None
    lifted_for_minorities: bool = False
    lifted_by_regions: tuple[Seats, Seats] | None = None
    """(2, 3) qualifies a list with the mean votes per local seat in 2 of exactly 3 regions."""
    excess: Literal["kept", "overhang", "returned", "unseated"] = "kept"
    smallest_returning_district: Seats = 1
    regional_lists: bool = False
    exhausted_lists: Literal["reallocated", "vacant"] = "reallocated"
    majority_guarantee: bool = False
    """If True, a list with over half of the qualifying votes gains seats until it has a majority."""

    @model_validator(mode="after")
    def _validate_seat_keys(self) -> Self:
        if (self.seats is None) == (self.added is None):
            raise ValueError("give either seats or added")
        if self.level == "region" and (self.lifted_by_regions or self.majority_guarantee):
            raise ValueError("lifted_by_regions and majority_guarantee need the level 'nation'")
        if self.lifted_by_regions and self.lifted_by_regions[0] > self.lifted_by_regions[1]:
            raise ValueError("the first number of lifted_by_regions must not exceed the second")
        return self

    def has_regional_route(self, region_count: int) -> bool:
        """True if `lifted_by_regions` applies to areas that lie in `region_count` regions."""
        return self.lifted_by_regions is not None and self.lifted_by_regions[1] == region_count

    def get_total_seats(self, local_seats: int) -> int:
        return self.seats or local_seats + (self.added or 0)


class ListTier(ConfigSection):
    """The list seats of a parallel system, which are apportioned regardless of constituency seats."""

    seats: Seats | None = None
    """The seats of one national district."""
    regions: dict[str, Seats] = {}
    """The seats of each regional district, by its label in the areas' column `region`."""
    vote_transfer: Literal["none", "losers", "losers_and_surplus"] = "none"
    """The constituency votes that are added to the list votes after thresholds are applied."""

    @model_validator(mode="after")
    def _validate_seat_keys(self) -> Self:
        if bool(self.seats) == bool(self.regions):
            raise ValueError("give either seats or regions")
        return self

    @property
    def total_seats(self) -> int:
        return self.seats or sum(self.regions.values())


class Bonus(ConfigSection):
    """Seats for the list with the most votes, which are deducted from those to apportion."""

    seats: Seats
    """The bonus at `threshold`."""
    threshold: Percent = 0.0
    step: float | None = Field(default=None, gt=0, le=100)
    """The percentage points above `threshold` that earn each further seat, up to `max_seats`."""
    max_seats: Seats | None = None
    per_member: bool = False
    """If True, a leading joint list needs more votes per member party than any single party has."""

    @model_validator(mode="after")
    def _validate_scale(self) -> Self:
        if (self.step is None) != (self.max_seats is None):
            raise ValueError("give both step and max_seats, or neither")
        if self.seat_limit < self.seats:
            raise ValueError(f"max_seats must be at least {self.seats}, got {self.max_seats}")
        return self

    @property
    def seat_limit(self) -> int:
        return self.max_seats or self.seats


class RunoffRule(ConfigSection):
    """The thresholds of a single seat in two rounds, in percent."""

    outright_votes: Percent = 50.0
    """A first-round winner needs more than this share of the valid votes."""
    outright_electorate: Percent = 0.0
    """A first-round winner also needs at least this share of the electorate."""
    qualifying_electorate: Percent | None = None
    """The share of the electorate that qualifies a candidate. If None, only the first two qualify."""


class Rule(ConfigSection):
    """How one country turns votes into seats."""

    name: str | None = None
    seats: Seats | None = None
    constituencies: dict[str, Seats] = {}
    national_first: bool = False
    requires_area_seats: bool = False
    """If True, an areas table without a column `seats` is an error, and not one seat for each area."""
    formula: Literal["dhondt", "sainte_lague", "largest_remainder", "transferable"] = "dhondt"
    first_divisor: float = Field(default=1, ge=1, le=3)
    quota: Literal["hare", "droop", "hagenbach_bischoff"] = "hare"
    quota_base: Literal["qualifying", "all"] = "qualifying"
    quota_rounding: Literal["none", "down", "nearest", "up"] = "none"
    second_quota: bool = False
    independent_surplus: Literal["counted", "set_aside"] = "counted"
    threshold: Percent | Literal["quota"] = 0.0
    national_threshold: Percent = 0.0
    threshold_base: str = VALID_VOTES
    coalition_thresholds: list[Percent] = []
    independent_threshold: Percent | Literal["quota"] | None = None
    minority_threshold: Percent = 0.0
    deferred: NonNegativeInt = 0
    defer: Literal["last_won", "smallest_remainder"] = "last_won"
    upper_tier: UpperTier | None = None
    list_tier: ListTier | None = None
    bonus: Bonus | None = None
    runoff: RunoffRule | None = None
    note: str = ""

    @model_validator(mode="before")
    @classmethod
    def _default_to_national_count(cls, keys: Any) -> Any:
        """A `bonus` implies `national_first`."""
        has_bonus = isinstance(keys, dict) and keys.get("bonus")
        return {"national_first": True} | keys if has_bonus else keys

    @model_validator(mode="after")
    def _validate_bonus(self) -> Self:
        if not self.bonus:
            return self
        if not (self.total_seats and self.national_first) or self.formula == "transferable":
            raise ValueError(
                "a bonus needs one national count of lists: give the chamber's seats, and leave "
                "out national_first and the formula 'transferable'"
            )
        if (limit := self.bonus.seat_limit) >= self.total_seats:
            raise ValueError(f"the bonus must be under the {self.total_seats} seats, got {limit}")
        return self

    @model_validator(mode="after")
    def _validate_list_tier(self) -> Self:
        if not self.list_tier:
            return self
        if self.total_seats or self.national_first or self.formula == "transferable":
            raise ValueError(
                "with a list_tier, leave out seats, constituencies, national_first and the "
                "formula 'transferable'"
            )
        if self.list_tier.vote_transfer != "none" and self.formula == "largest_remainder":
            raise ValueError("list_tier.vote_transfer needs the formula 'dhondt' or 'sainte_lague'")
        return self

    @model_validator(mode="after")
    def _validate_seat_keys(self) -> Self:
        if self.seats and self.constituencies:
            raise ValueError("give seats or constituencies, not both")
        if self.upper_tier and (self.seats or self.national_first):
            raise ValueError("with an upper_tier, leave out seats and national_first")
        if self.upper_tier and self.formula not in ("dhondt", "sainte_lague"):
            raise ValueError("an upper_tier needs the formula 'dhondt' or 'sainte_lague'")
        return self

    @property
    def has_two_tiers(self) -> bool:
        return bool(self.upper_tier or self.list_tier)

    @property
    def has_regional_seats(self) -> bool:
        """True if the second tier is counted separately in each region."""
        if self.list_tier:
            return bool(self.list_tier.regions)
        return self.upper_tier is not None and self.upper_tier.level == "region"

    @property
    def divisors(self) -> Divisors:
        return Divisors(2, self.first_divisor) if self.formula == "sainte_lague" else Divisors()

    @property
    def total_seats(self) -> int | None:
        return self.seats or sum(self.constituencies.values()) or None

    def get_constituency_seats(self, constituency: str) -> int | None:
        """The seats of `constituency`, or None if it is unknown. "national" means the whole country."""
        named = {normalize_label(name): seats for name, seats in self.constituencies.items()}
        return named.get(normalize_label(constituency)) or (
            self.total_seats
            if normalize_label(constituency) in ("", "national") or not named
            else None
        )


class Law(ConfigSection):
    name: str
    system: str = "lists"
    """The `system.kind` that the law is for."""
    countries: dict[str, Rule] = {}
    default: Rule | None = None

    @model_validator(mode="after")
    def _validate_rules(self) -> Self:
        for rule in filter(None, [self.default, *self.countries.values()]):
            tier, allowed = rule.upper_tier, EXCESS_POLICIES.get(self.system, ())
            if allowed and not tier:
                raise ValueError(f"the system {self.system!r} needs an upper_tier in every rule")
            if tier and not allowed:
                raise ValueError(
                    f"an upper_tier needs the system {' or '.join(map(repr, EXCESS_POLICIES))}"
                )
            if tier and tier.excess not in allowed:
                raise ValueError(f"under {self.system!r}, upper_tier.excess is one of {allowed}")
            if tier and tier.lifted_by_regions and self.system != "levelling":
                raise ValueError("upper_tier.lifted_by_regions needs the system 'levelling'")
            if (self.system == "parallel") != bool(rule.list_tier):
                raise ValueError("the system 'parallel', and no other, needs a list_tier")
            if rule.bonus and self.system != "lists":
                raise ValueError(f"a bonus needs the system 'lists', got {self.system!r}")
            if self.system == "mixed" and any(
                getattr(rule, key) for key in DISTRICT_THRESHOLD_KEYS
            ):
                raise ValueError("under 'mixed', the only threshold is upper_tier.threshold")
        return self

    @property
    def ranks_candidates(self) -> bool:
        rules = filter(None, [self.default, *self.countries.values()])
        return self.system == "ranked" or any(rule.formula == "transferable" for rule in rules)

    def require_system(self, kind: str) -> None:
        if self.system != kind:
            raise InputError(
                f"system.kind: it is {kind!r}, but the law {self.name!r} is for {self.system!r}."
            )

    def get_rule(self, country: str) -> Rule:
        """The rule of `country`, or else the default. An empty code matches a law's only country."""
        matched = next(
            (
                rule
                for code, rule in self.countries.items()
                if normalize_label(code) == normalize_label(country)
            ),
            self.default,
        )
        if matched is None and not country and len(self.countries) == 1:
            return next(iter(self.countries.values()))
        if matched is None:
            raise InputError(
                f"the law {self.name!r} has no country {country!r}. {suggest_name(country, self.countries)}"
            )
        return matched


def _resolve_law_path(name: str, info: ValidationInfo) -> str:
    return str(resolve_data_path(Path(name), info)) if name.endswith(".toml") else name


LawName = Annotated[str, AfterValidator(_resolve_law_path)]
"""The name of a shipped law, or the path of a TOML file, resolved against the data directory."""


def load_law(name: str | Path) -> Law:
    """Read and validate a shipped law by its name, or a TOML file by its path."""
    shipped = {path.stem: path for path in sorted(LAWS_DIRECTORY.glob("*.toml"))}
    if str(name) not in shipped and Path(name).suffix != ".toml":
        raise InputError(
            f"there is no law {str(name)!r}. {suggest_name(str(name), shipped)} Or name a .toml file."
        )
    file = shipped.get(str(name), Path(name))
    return validate_settings(Law, read_toml(file), file)
