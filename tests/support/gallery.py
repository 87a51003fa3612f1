"""Small fictional elections under each system, for any combination of evidence."""

from datetime import timedelta

import pandas as pd

from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.scaffolding.demo.synthetic_electorate import PARTIES

GALLERY_KINDS = [
    *("plurality", "electoral_college", "ranked", "lists"),
    *("levelling", "mixed", "referendum", "opinion"),
]
"""The kinds that the gallery builds. The others are covered by `random_elections` and their examples."""
SETTINGS = {
    "lists": 'law = "law.toml"',
    "levelling": 'law = "levelling.toml"',
    "mixed": 'law = "mixed.toml"',
}
UPPER_TIERS = {"levelling": 'excess = "returned"', "mixed": 'excess = "unseated"'}
TABLES = {
    "respondents": 'respondents = "respondents/{date}.csv"\nframe = "frame.parquet"',
    "toplines": 'toplines = "toplines.csv"',
}
TRANSFERS = {
    "harbour": {"union": 0.5, "isles": 0.5},
    "union": {"meadow": 0.8, "harbour": 0.2},
    "meadow": {"union": 0.9, "harbour": 0.1},
    "isles": {"union": 0.6, "harbour": 0.4},
    "other": {"union": 0.7, "harbour": 0.3},
}
"""Preferences favour `union`, so a ranked count differs from a plurality count."""
EVIDENCE = [["respondents"], ["toplines"], ["respondents", "toplines"]]


def compute_true_shares(world):
    return pd.Series(100 * world.compute_votes().sum(axis=0) / world.compute_votes().sum(), PARTIES)


def format_system_keys(kind):
    return f'kind = "{kind}"\n{SETTINGS.get(kind, "")}'


def configure_election(sandbox, world, evidence, system):
    """Rewrite the sandbox's election with three seats in each area, and polls of the true shares."""
    truth = compute_true_shares(world)
    polls = [
        {"pollster": f"Firm {n}", "end": LAST_DAY - timedelta(n), "sample_size": 2_000, **truth}
        for n in range(6)
    ]
    pd.DataFrame(polls).round(1).to_csv(sandbox.inputs / "toplines.csv", index=False)
    sandbox.edit_table("areas.csv", lambda rows: rows.assign(seats=3))
    (sandbox.inputs / "law.toml").write_text('name = "Lists"\n[default]\nthreshold = 3')
    for kind, excess in UPPER_TIERS.items():
        tier = f"[default.upper_tier]\nseats = 72\nthreshold = 3\n{excess}"
        (sandbox.inputs / f"{kind}.toml").write_text(f'name = "Tiers"\nsystem = "{kind}"\n{tier}')
    flows = [
        f"{origin},{target},{share}"
        for origin, shares in TRANSFERS.items()
        for target, share in shares.items()
    ]
    (sandbox.inputs / "transfers.csv").write_text("\n".join(["from,to,share", *flows]))
    names = ("areas", "previous", "candidates", "transfers")
    tables = [f'{name} = "{name}.csv"' for name in names]
    lines = [f'name = "T"\nparties = {PARTIES}\n[tables]', *tables, *map(TABLES.get, evidence)]
    sandbox.file.write_text("\n".join([*lines, "[system]", system]))
