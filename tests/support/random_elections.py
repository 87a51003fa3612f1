"""Random small elections under every electoral system, each determined by its system and seed."""

import json
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forecast.domain import Forecast
from tests.support.sandbox import Sandbox

DAY = date(2031, 5, 6)
FORMULAS = ["dhondt", "sainte_lague", "largest_remainder"]
ONE_COUNT_SYSTEMS = [*FORMULAS, "national_first", "bonus"]
"""All lists are treated alike in a single count."""
SYSTEMS = [
    *("plurality", "electoral_college", "ranked", *FORMULAS, "national_first"),
    *("districts", "transferable", "levelling", "mixed", "grouped", "referendum", "opinion"),
    *("bonus", "parallel", "runoff"),
    *("races", "two_round"),
]
"""A system's index seeds its elections, so new systems are appended."""
CANDIDATE_SYSTEMS = [name for name in SYSTEMS if name not in ("grouped", "referendum", "opinion")]
"""These elect candidates, who are listed in a table."""
SEATS_PER_AREA = {
    "electoral_college": (3, 20),
    "districts": (2, 9),
    "transferable": (2, 5),
    "levelling": (2, 7),
}


@dataclass(frozen=True)
class RandomElection:
    parties: list[str]
    tables: dict[str, pd.DataFrame]
    """By their keys under [tables]."""
    system: dict[str, Any]
    rule: dict[str, Any] | None
    margin_parties: list[str] | None = None
    """The parties of `prior.relative_margin`, whose column is `lean`."""

    def write(self, directory: Path) -> Sandbox:
        sandbox = Sandbox(directory)
        sandbox.inputs.mkdir(parents=True)
        for name, table in self.tables.items():
            if name == "polls":
                (sandbox.inputs / name).mkdir()
                for file, polls in table.groupby("poll_file"):
                    polls = polls.drop(columns="poll_file").dropna(axis="columns")
                    polls.to_csv(sandbox.inputs / name / f"{file}.csv", index=False)
            else:
                table.to_csv(sandbox.inputs / f"{name}.csv", index=False)
        paths = {name: name if name == "polls" else f"{name}.csv" for name in self.tables}
        keys = {"name": "Random", "parties": self.parties, "tables": paths, "system": self.system}
        if self.margin_parties:
            keys["prior"] = {"relative_margin": {"column": "lean", "parties": self.margin_parties}}
        sandbox.file.write_text(f"polling_day = {DAY + timedelta(2)}\n{format_toml(keys)}")
        if self.rule is not None:
            law = {"name": "Law", "system": self.system["kind"], "default": self.rule}
            (sandbox.inputs / "law.toml").write_text(format_toml(law))
        return sandbox

    def run_forecast(self, directory: Path) -> Forecast:
        return self.write(directory).compute_forecast(DAY)

    def replace_table(self, name: str, table: pd.DataFrame) -> RandomElection:
        return replace(self, tables=self.tables | {name: table})

    def relabel(self, rng: np.random.Generator) -> tuple[RandomElection, dict[str, str]]:
        """The same election with new labels, rows and columns in a new order; and the old labels."""
        cells = {cell for table in self.tables.values() for cell in table.to_numpy().ravel()}
        old = sorted(cell for cell in {*cells, *self.parties} if str(cell).startswith("Old"))
        new = dict(zip(old, generate_labels("New", len(old), rng), strict=True))
        tables = {
            name: table.replace(new)
            .rename(columns=new)
            .sample(frac=1, random_state=rng)
            .sample(frac=1, random_state=rng, axis="columns")
            for name, table in self.tables.items()
        }
        parties = [new[party] for party in rng.permutation(self.parties)]
        margin_parties = self.margin_parties and [new[party] for party in self.margin_parties]
        relabelled = replace(self, parties=parties, tables=tables, margin_parties=margin_parties)
        return relabelled, {new[key]: key for key in new}


def format_toml(keys: dict[str, Any], prefix: str = "") -> str:
    return "\n".join(
        format_toml(value, f"{prefix}{key}.")
        if isinstance(value, dict)
        else f"{prefix}{key} = {json.dumps(value)}"
        for key, value in keys.items()
    )


def generate_labels(prefix: str, count: int, rng: np.random.Generator) -> list[str]:
    """Labels in no order, and too unlike for one to pass for a misspelling of another."""
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 9))
    return [prefix + "".join(row) for row in letters]


def generate_election(system: str, seed: int) -> RandomElection:
    rng = np.random.default_rng([seed, SYSTEMS.index(system)])
    if system == "grouped":
        return _generate_grouped(rng)
    has_candidates = system in CANDIDATE_SYSTEMS
    parties = generate_labels("Old", rng.integers(3, 7) if has_candidates else 2, rng)
    codes = generate_labels("Old", rng.integers(6, 13), rng)
    areas = pd.DataFrame(
        {"area": codes, "region": np.resize(generate_labels("Old", 2, rng), len(codes))}
    )
    if system in SEATS_PER_AREA:
        areas["seats"] = rng.integers(*SEATS_PER_AREA[system], len(codes))
    previous, polls = _generate_votes([*parties, *["other"] * has_candidates], codes, rng)
    tables = {"areas": areas, "previous": previous, "toplines": polls}
    if has_candidates:
        tables["candidates"] = previous[["area", "party"]]
    if system in ("ranked", "transferable"):
        tables["transfers"] = _generate_transfers(parties, rng)
    if system == "races":
        tables["areas"] = areas.assign(lean=rng.normal(0, 15, len(codes)).round(1))
        race_polls = polls.assign(area=codes[: len(polls)], partisan=parties[0])
        tables["toplines"] = pd.concat([polls, race_polls], ignore_index=True)
        return RandomElection(parties, tables, {"kind": "plurality"}, None, parties[:2])
    if system == "two_round":
        tables["runoff_polls"] = (
            polls[["pollster", "end"]]
            .assign(
                candidate_a=parties[0],
                candidate_b=parties[1],
                share_a=rng.integers(40, 60, len(polls)),
            )
            .eval("share_b = 100 - share_a")
        )
        return RandomElection(parties, tables, {"kind": system}, None)
    if system == "runoff":
        tables["areas"] = areas.assign(electorate=rng.integers(65_000, 75_000, len(codes)))
        return RandomElection(parties, tables, {"kind": system, "law": "france"}, None)
    if system in ("plurality", "electoral_college", "ranked", "referendum", "opinion"):
        return RandomElection(parties, tables, {"kind": system}, None)
    kind = system if system in ("levelling", "mixed", "parallel") else "lists"
    rule = _generate_rule(
        system, int(areas["seats"].sum()) if "seats" in areas else len(codes), rng
    )
    if system == "national_first":
        tables["areas"] = areas.assign(
            seats=rng.multinomial(rule["seats"] - len(codes), np.full(len(codes), 1 / len(codes)))
            + 1
        )
    return RandomElection(parties, tables, {"kind": kind, "law": "law.toml"}, rule)


def _generate_rule(system: str, local_seats: int, rng: np.random.Generator) -> dict[str, Any]:
    threshold = int(rng.choice([0, 4, 5, 8]))
    if system == "bonus":
        bonus = {"seats": 20, "threshold": int(rng.choice([0, 25])), "step": 0.5, "max_seats": 50}
        formula = str(rng.choice(FORMULAS))
        return {"seats": 300, "formula": formula, "threshold": threshold, "bonus": bonus}
    if system == "parallel":
        tier = {"seats": int(rng.integers(5, 30)), "vote_transfer": "losers_and_surplus"}
        return {"formula": str(rng.choice(FORMULAS[:2])), "threshold": threshold, "list_tier": tier}
    if system in ONE_COUNT_SYSTEMS:
        formula = system if system in FORMULAS else str(rng.choice(FORMULAS))
        keys = {"seats": int(rng.integers(15, 200)), "national_first": system == "national_first"}
        return keys | {"formula": formula, "threshold": threshold}
    if system == "districts":
        return {"formula": str(rng.choice(FORMULAS)), "national_threshold": threshold}
    if system == "transferable":
        return {"formula": system}
    excess = ["kept", "overhang", "unseated" if system == "mixed" else "returned"]
    tier = {
        "added": int(rng.integers(local_seats // 4, local_seats + 1)),
        "threshold": threshold,
        "lifted_by_wins": int(rng.integers(1, 4)),
        "excess": str(rng.choice(excess)),
    }
    return {"formula": str(rng.choice(FORMULAS[:2])), "upper_tier": tier}


def _generate_votes(
    parties: list[str], areas: list[str], rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A previous result and some polls. After the two largest, parties are often near a threshold."""
    weights = np.r_[rng.uniform(25, 45, 2), rng.choice([0.3, 4, 5, 6, 12, 20], len(parties) - 2)]
    weights[np.array(parties) == "other"] = 2
    local = weights * rng.lognormal(0, 0.35, (len(areas), len(parties)))
    votes = local / local.sum(axis=1, keepdims=True) * rng.integers(30_000, 50_000, (len(areas), 1))
    previous = pd.DataFrame(votes.round().astype(int), areas, parties).stack()
    current = votes.sum(axis=0) * rng.lognormal(0, 0.12, len(parties))
    shares = rng.multinomial(2_000, current / current.sum(), 5) / 20
    polls = pd.DataFrame(shares, columns=parties).assign(
        pollster=["Alder", "Birch", "Cedar", "Elm", "Fir"],
        end=[str(DAY - timedelta(age)) for age in range(3, 8)],
        sample_size=2_000,
    )
    return previous.rename_axis(["area", "party"]).reset_index(name="votes"), polls


def _generate_transfers(parties: list[str], rng: np.random.Generator) -> pd.DataFrame:
    rows = [
        (origin, target, share)
        for origin in parties
        for target, share in zip(
            [*(party for party in parties if party != origin), "exhausted"],
            rng.dirichlet(np.ones(len(parties))),
            strict=True,
        )
    ]
    return pd.DataFrame(rows, columns=["from", "to", "share"])


def _generate_grouped(rng: np.random.Generator) -> RandomElection:
    """Each country is one constituency, with its own lists and polls."""
    groups, countries = generate_labels("Old", 3, rng), generate_labels("Old", 4, rng)
    parts: dict[str, list[pd.DataFrame]] = {
        name: [] for name in ("constituencies", "lists", "previous", "polls")
    }
    for number, country in enumerate(countries):
        lists, file = generate_labels("Old", rng.integers(3, 7), rng), f"file{number}"
        previous, polls = _generate_votes([*lists, "other"], ["national"], rng)
        keys = {"country": country, "poll_file": file}
        seats = rng.integers(6, 60)
        parts["constituencies"].append(
            pd.DataFrame([keys | {"constituency": "national", "seats": seats}])
        )
        members = np.resize(rng.permutation(groups), len(lists))
        parts["lists"].append(pd.DataFrame(keys | {"list": lists, "group": members}))
        parts["previous"].append(previous.assign(country=country))
        parts["polls"].append(polls.assign(poll_file=file))
    tables = {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    rule = {"formula": str(rng.choice(FORMULAS)), "threshold": 5}
    return RandomElection(groups, tables, {"kind": "lists", "law": "law.toml"}, rule)
