"""Infer the role, such as `toplines` or `previous`, of each table in a directory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from forecast.config import TableSource
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.formats.table_file import TABLE_SUFFIXES
from forecast.ingest.readers.source_files import DATE_PLACEHOLDER, parse_filename_date
from forecast.scaffolding.init import area_table_detection, poll_detection
from forecast.scaffolding.init.area_table_detection import ColumnMapping, choose_code_column
from forecast.scaffolding.init.table_profile import TableProfile, split_words

# For each role, the words in a file name that suggest it.
FILE_NAME_KEYWORDS = {
    "toplines": "toplines polls averages",
    "transfers": "transfers flows preferences",
    "turnout": "turnout cps voted",
    "previous": "previous past result results returns votes",
    "candidates": "candidates ballot standing",
    "frame": "frame poststrat poststratification census acs cells population",
    "respondents": "respondents survey panel interviews poll",
    "areas": "areas constituencies states districts seats",
}
# The required columns of each role whose rows may be people.
PERSONAL_TABLE_COLUMNS = {
    "turnout": ["voted"],
    "frame": ["area", "weight"],
    "respondents": ["area", "vote"],
}


@dataclass
class TableInventory:
    unassigned: list[TableProfile]
    read_errors: list[str]
    """The error message of each file that could not be read."""
    roles: dict[str, TableProfile] = field(default_factory=dict)

    def assign_role(
        self, role: str, match_columns: Callable[[TableProfile], ColumnMapping | None]
    ) -> None:
        """Assign `role` to the first table for which `match_columns` does not return None.

        Tables named for the role are tried first and those named for another last, then by length.
        """
        if role in self.roles:
            return
        for profile in sorted(
            self.unassigned, key=lambda f: (-_score_file_name(f, role), -len(f.table))
        ):
            if (columns := match_columns(profile)) is not None:
                profile.columns, profile.is_personal = columns, role in PERSONAL_TABLE_COLUMNS
                if "area" in columns:
                    # Polls may name an area by code or by name, so they do not affect the choice.
                    peers = [other for key, other in self.roles.items() if key != "toplines"]
                    columns["area"] = choose_code_column(
                        profile, columns["area"], peers + self.get_other_unassigned(profile)
                    )
                self.roles[role] = profile
                self.unassigned.remove(profile)
                return

    def get_other_unassigned(self, profile: TableProfile) -> list[TableProfile]:
        return [other for other in self.unassigned if other is not profile]

    def get_disclosable_levels(self, role: str, canonical: str) -> list[str]:
        """The levels of a role's column that can be written to the election file."""
        profile = self.roles.get(role)
        if not (profile and (actual := profile.columns.get(canonical))):
            return []
        return profile.filter_disclosable_levels(actual, profile.levels[actual])


def find_tables(directory: Path) -> TableInventory:
    """Read the tables in `directory` and assign their roles, the most distinctive role first."""
    inventory = _read_inventory(directory)
    inventory.assign_role(
        "toplines", lambda profile: {} if poll_detection.is_poll_table(profile) else None
    )
    polled: list[str] = []
    if polls := inventory.roles.get("toplines"):
        poll_detection.match_poll_columns(polls)
        polled = list(poll_detection.get_polled_shares(polls))
    inventory.assign_role("transfers", area_table_detection.match_transfer_columns)
    _assign_personal_tables(
        inventory,
        lambda profile, role: _is_named_for_role(profile, role) and not _is_area_table(profile),
    )
    inventory.assign_role("previous", lambda profile: _match_result(profile, polled, inventory))
    parties = inventory.get_disclosable_levels("previous", "party") or polled
    inventory.assign_role(
        "candidates", lambda profile: _match_candidates(profile, parties, inventory)
    )
    _assign_personal_tables(inventory, _has_columns)
    if frame := inventory.roles.get("frame"):
        inventory.assign_role(
            "respondents", lambda profile: {} if _has_frame_variables(profile, frame) else None
        )
    if polls and "respondents" not in inventory.roles:  # a frame or turnout table is then unused
        inventory.unassigned += [
            inventory.roles.pop(role) for role in PERSONAL_TABLE_COLUMNS if role in inventory.roles
        ]
    _assign_area_table(inventory)
    return inventory


def _read_inventory(directory: Path) -> TableInventory:
    """A subdirectory of dated files is represented by its latest file."""
    inventory = TableInventory([], [])
    for entry in sorted(directory.glob("[!.]*")):
        file = max(filter(parse_filename_date, entry.glob("*")), default=entry)
        pattern = (
            file.relative_to(directory)
            .as_posix()
            .replace(str(parse_filename_date(file)), DATE_PLACEHOLDER)
        )
        if file.suffix.lower() in TABLE_SUFFIXES and pattern not in [
            f.pattern for f in inventory.unassigned
        ]:
            try:
                table = Table(TableSource(path=file), [])
                table.require_rows()
                table.require_header()
                inventory.unassigned.append(TableProfile(pattern, table))
            except InputError as error:
                inventory.read_errors.append(str(error).removeprefix(f"{directory}/"))
    return inventory


def _is_named_for_role(profile: TableProfile, role: str) -> bool:
    return bool(set(FILE_NAME_KEYWORDS[role].split()) & split_words(profile.pattern))


def _score_file_name(profile: TableProfile, role: str) -> int:
    return (
        1
        if _is_named_for_role(profile, role)
        else -any(_is_named_for_role(profile, other) for other in FILE_NAME_KEYWORDS)
    )


def _is_area_table(profile: TableProfile) -> bool:
    has_unique_areas = profile.find_column_by_name("area") in profile.unique_columns
    return has_unique_areas and not profile.find_column_by_name("vote")


def _has_columns(profile: TableProfile, role: str) -> bool:
    return all(
        map(profile.find_column_by_name, PERSONAL_TABLE_COLUMNS[role])
    ) and not _is_area_table(profile)


def _has_frame_variables(profile: TableProfile, frame: TableProfile) -> bool:
    """Whether the table shares at least two columns with `frame`, such as its area and one variable."""
    shared = [c for c in frame.text_columns if profile.find_column_by_values(frame.levels[c], c)]
    return len(shared) >= 2 and not _is_area_table(profile)


def _assign_personal_tables(
    inventory: TableInventory, is_match: Callable[[TableProfile, str], bool]
) -> None:
    for role in PERSONAL_TABLE_COLUMNS:
        inventory.assign_role(role, lambda profile: {} if is_match(profile, role) else None)  # noqa: B023


def _match_result(
    profile: TableProfile, polled: list[str], inventory: TableInventory
) -> ColumnMapping | None:
    if _is_named_for_role(profile, "candidates") and not profile.find_column_by_name("votes"):
        return None
    columns = area_table_detection.match_result_columns(
        profile, polled, inventory.get_other_unassigned(profile)
    )
    if (
        columns is None
        and _is_named_for_role(profile, "previous")
        and len(profile.numeric_columns) >= 2
    ):
        return _map_area(profile.find_column_by_name("area", profile.unique_columns))
    return columns


def _match_candidates(
    profile: TableProfile, parties: list[str], inventory: TableInventory
) -> ColumnMapping | None:
    """Unless its file name suggests candidates, the table must have areas and no vote counts."""
    columns = area_table_detection.match_candidate_columns(
        profile, parties, inventory.get_other_unassigned(profile)
    )
    if columns is None or _is_named_for_role(profile, "candidates"):
        return columns
    count_columns = [
        c
        for c in profile.numeric_columns
        if c not in columns.values() and len(profile.levels[c]) > 2
    ]
    return columns if "area" in columns and not count_columns else None


def _match_areas_by_name(profile: TableProfile) -> ColumnMapping | None:
    """If only the file name suggests areas, the first unique-valued column is the key."""
    area = profile.find_column_by_name("area", profile.unique_columns)
    if (
        not area
        and _is_named_for_role(profile, "areas")
        and not profile.find_column_by_name("party")
    ):
        area = next(iter(profile.unique_columns), None)
    return _map_area(area)


def _map_area(column: str | None) -> ColumnMapping | None:
    return {"area": column} if column else None


def _assign_area_table(inventory: TableInventory) -> None:
    """Assign the table that lists the result's areas, which may be a wide-format result itself."""
    codes = inventory.get_disclosable_levels(
        "previous", "area"
    ) or inventory.get_disclosable_levels("candidates", "area")

    inventory.assign_role(
        "areas", lambda profile: _map_area(area_table_detection.find_area_key(profile, codes))
    )
    inventory.assign_role("areas", _match_areas_by_name)
    result = inventory.roles.get("previous")
    if result and codes and "party" not in result.columns:
        parties = area_table_detection.find_party_columns(result)
        result.ignored = [
            c for c in result.filter_unassigned(result.numeric_columns) if c not in parties
        ]
        if not {"areas", "frame"} & set(inventory.roles):
            kept = [
                result.find_column_by_name(canonical, result.ignored)
                for canonical in ("seats", "electorate")
            ]
            unused = [c for c in result.filter_unassigned(result.numeric_columns) if c not in kept]
            inventory.roles["areas"] = TableProfile(
                result.pattern, result.table, dict(result.columns), ignored=unused
            )
