"""The headline figures of one update on election night."""

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import INTERVAL_LEVELS, Forecast
from forecast.summaries.simulated_outcomes import SimulatedOutcomes


def build_history_rows(config: ElectionConfig, forecast: Forecast, number: int) -> pd.DataFrame:
    """Return the rows of update `number` in `LiveUpdate.history`.

    `low` and `high` bound the seats, or the share if the election has no seats. The win
    probability of sister parties is given under the first of them.
    """
    parties = forecast.parties
    national = forecast.national.set_index("party").reindex(parties)
    headline = national.assign(seats=0)
    if (seats := forecast.tables.seats) is not None:
        headline = seats.set_index("party").reindex(parties, fill_value=0)
    sisters = [list(map(parties.index, codes)) for codes in config.system.sisters.values()]
    outcomes = SimulatedOutcomes(forecast, sisters)
    rows = headline[["seats", "low", "high"]].assign(
        share=national["share"],
        win_probability=(outcomes.winners[:, None] == np.arange(len(parties))).mean(axis=0),
    )
    coalitions = {}
    for name, codes in config.system.coalitions.items() if seats is not None else ():
        members = list(map(parties.index, codes))
        total = rows.loc[codes, ["share", "seats"]].sum()
        interval = np.quantile(
            outcomes.party_totals[:, members].sum(axis=1), INTERVAL_LEVELS, method="inverted_cdf"
        )
        coalitions[name] = dict(total) | {
            "low": min(interval[0], total["seats"]),
            "high": max(interval[1], total["seats"]),
            "win_probability": outcomes.compute_majority_probability(members),
        }
    rows = pd.concat([rows, pd.DataFrame.from_dict(coalitions, "index")]) if coalitions else rows
    time = pd.Timestamp(forecast.as_of).tz_convert("UTC")
    rows = rows.astype({"seats": int}).reset_index(names="party").assign(number=number, time=time)
    return rows[["number", "time", "party", "share", "seats", "low", "high", "win_probability"]]
