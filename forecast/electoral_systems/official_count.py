"""Apply a law to a table of official votes."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import load_law
from forecast.electoral_systems import SYSTEMS
from forecast.errors import InputError, suggest_name
from forecast.ingest.readers.vote_returns import VoteReturns, read_vote_returns

logger = logging.getLogger(__name__)


def allocate(
    votes: str | Path,
    law: str | Path,
    seed: int = 1,
    *,
    areas: str | Path | None = None,
    transfers: str | Path | None = None,
    totals: bool = False,
) -> pd.DataFrame:
    """Count the file `votes` under `law`, separately for each election and country in it.

    Returns the file's rows as text with a column `seats`, followed by rows for any upper tier; or,
    if `totals` is true, each party's seats. A law of two rounds adds a column `status`.
    `seed` determines how ties are broken.
    """
    loaded_law = load_law(law)
    kinds = [kind for kind, definition in SYSTEMS.items() if "law" in definition.model_fields]
    if loaded_law.system not in kinds:
        raise InputError(
            f"{law}: system: there is no count for {loaded_law.system!r}. "
            + suggest_name(loaded_law.system, kinds)
        )
    if transfers and not loaded_law.ranks_candidates:
        raise InputError("--transfers: this law does not count ranked ballots.")
    definition = SYSTEMS[loaded_law.system]
    areas, transfers = (None if file is None else Path(file) for file in (areas, transfers))
    returns = read_vote_returns(Path(votes), areas, transfers, definition.has_two_rounds)
    rows, rng, upper_rows = returns.rows.assign(seats=0), np.random.default_rng(seed), []
    for (election, country), group in returns.rows.groupby(["election", "country"], sort=False):
        country_returns = replace(returns, rows=group)
        try:
            rule = loaded_law.get_rule(str(country))
        except InputError as error:
            raise country_returns.build_error("country", str(error)) from None
        if rule.bonus:
            logger.info("Counting with the seat bonus of the law %r.", loaded_law.name)
        counted = definition.count_returns(country_returns, rule, rng)
        rows.loc[counted.seats.index, "seats"] = counted.seats
        if counted.status is not None:
            rows.loc[counted.status.index, "status"] = counted.status
        if counted.upper is not None:
            upper_rows.append(counted.upper.assign(election=str(election), country=str(country)))
    if totals:
        return _sum_party_seats(pd.concat([rows, *upper_rows]))
    table = _append_seats(returns, rows["seats"], upper_rows)
    if "status" in rows:
        table["status"] = rows["status"].reindex(table.index, fill_value="")
    return table


def _sum_party_seats(rows: pd.DataFrame) -> pd.DataFrame:
    """The parties with seats, in descending order within each election."""
    keys = ["election"] if rows["election"].nunique() > 1 else []
    totals = rows[rows["seats"] > 0].groupby([*keys, "party"])["seats"].sum().reset_index()
    return totals.sort_values(
        [*keys, "seats"], ascending=[True] * len(keys) + [False], kind="stable", ignore_index=True
    )


def _append_seats(
    returns: VoteReturns, seats: pd.Series, upper_rows: list[pd.DataFrame]
) -> pd.DataFrame:
    """The rows of the file, under its own headers, with their seats and any rows of an upper tier."""
    table = returns.table
    seats = seats.reindex(range(len(table)), fill_value=0)
    rows = pd.DataFrame({name: table.read_text(name) for name in table.columns if name != "seats"})
    if not upper_rows:
        return rows.rename(columns=table.get_header_name).assign(seats=seats)
    upper = pd.concat(upper_rows).rename(columns={"area": returns.area_column})
    labels = upper.assign(ballot="list").reindex(columns=rows.columns, fill_value="")
    combined = pd.concat(
        [rows.assign(tier="local"), labels.assign(tier="upper")], ignore_index=True
    )
    return combined.rename(columns=table.get_header_name).assign(seats=[*seats, *upper["seats"]])
