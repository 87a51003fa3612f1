"""The number of seats that a rule gives to a set of districts and their regions."""

import numpy as np

from forecast.config import ListTier, Rule
from forecast.electoral_systems.components.lower_tier import Districts
from forecast.errors import InputError, suggest_name
from forecast.runtime import normalize_label


def compute_max_seats(districts: Districts, rule: Rule) -> int:
    """An upper bound on the seats of all tiers. Raises if `districts` do not suit the second tier."""
    local_count = int(districts.seats.sum())
    if rule.list_tier:
        return local_count + int(find_list_tier_seats(districts, rule.list_tier).sum())
    if not (tier := rule.upper_tier):
        return local_count
    tier_indices = districts.regions if tier.level == "region" else np.zeros_like(districts.regions)
    local_seats = np.bincount(tier_indices, districts.seats).astype(int)
    if local_seats.max() > tier.get_total_seats(local_seats.max()):
        raise InputError(
            f"the areas' column 'seats': one {tier.level} has {local_seats.max()}, "
            f"but the law gives it only {tier.seats} in all."
        )
    size = sum(map(tier.get_total_seats, local_seats.tolist()))
    size += local_count * (tier.excess == "overhang")
    return 2 * size + 1 if tier.majority_guarantee else size


def find_list_tier_seats(districts: Districts, tier: ListTier) -> np.ndarray:
    """The list seats of the nation, or of each region. Raises unless the regions are the law's."""
    if tier.seats:
        return np.array([tier.seats])
    seats = {normalize_label(name): count for name, count in tier.regions.items()}
    labels = {normalize_label(label): label for label in districts.region_labels}
    if unknown := [label for key, label in labels.items() if key not in seats]:
        raise InputError(
            f"the areas' column 'region': the law's list_tier.regions has no {unknown[0]!r}. "
            + suggest_name(unknown[0], tier.regions)
        )
    if unused := [name for name in tier.regions if normalize_label(name) not in labels]:
        raise InputError(
            f"the areas' column 'region': no area is in {unused[0]!r}, "
            "which has seats in the law's list_tier.regions."
        )
    return np.array([seats[normalize_label(label)] for label in districts.region_labels])
