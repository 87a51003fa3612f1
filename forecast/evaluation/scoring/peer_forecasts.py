"""Read other forecasters' predictions by area."""

import numpy as np

from forecast.config import ElectionConfig, TableSource
from forecast.domain import Forecast
from forecast.errors import InputError
from forecast.evaluation.scoring.predictions import Prediction
from forecast.ingest.formats.table import Table
from forecast.runtime import normalize_label


def read_peer_predictions(
    source: TableSource, config: ElectionConfig, forecast: Forecast, pair: tuple[int, int]
) -> dict[str, Prediction]:
    """Return each forecaster's prediction, from shares by party or from a margin within `pair`."""
    table = PeerTable(source, forecast)
    if "party" in table.rows:
        return table.read_shares(config)
    settings = config.prior.relative_margin
    if settings and (predictions := table.read_races(settings.parties, pair)):
        return predictions
    if predictions := table.read_margins(*pair, sign=1) or table.read_margins(*pair[::-1], sign=-1):
        return predictions
    code = forecast.parties[pair[0]]
    raise InputError(
        f"{source.path}: expected the columns party and share, or {code}_margin or "
        f"{code}_win_probability."
    )


class PeerTable:
    """The rows of a peer's file that are for the forecast's contests."""

    def __init__(self, source: TableSource, forecast: Forecast) -> None:
        self.rows = table = Table(source, ["area"])
        self._file, self._parties = source.path, forecast.parties
        self._candidates = forecast.tables.candidates
        codes = [normalize_label(code) for code in forecast.tables.contests["area"]]
        table.keep_rows(np.isin([normalize_label(text) for text in table.read_text("area")], codes))
        if not len(table):
            raise InputError(f"{self._file}, column 'area': it has none of the forecast's areas.")
        self._shape = len(codes), len(forecast.parties)
        self._contest_indices = table.read_codes("area", codes, "an area")
        self._forecasters = (
            table.read_text("forecaster")
            if "forecaster" in table
            else np.full(len(table), self._file.stem)
        )

    def read_shares(self, config: ElectionConfig) -> dict[str, Prediction]:
        """A party that a forecaster omits from some of its contests is predicted at zero there."""
        indices = {normalize_label(label): i for label, i in config.party_indices_by_label.items()}
        labels = map(normalize_label, self.rows.read_text("party"))
        party_indices = np.array([indices.get(label, -1) for label in labels], int)
        if (party_indices < 0).all():
            raise InputError(f"{self._file}, column 'party': it has none of the parties.")
        columns = [self._read_numbers(name, f"{name}_pct") for name in ("share", "low", "high")]
        probabilities = self._read_numbers("win_probability")
        predictions = {}
        for name in dict.fromkeys(self._forecasters):
            arrays = np.array([self._pivot_rows(name, each, party_indices) for each in columns])
            has_share = np.isfinite(arrays[0])
            arrays[:, ~has_share & has_share.any(axis=1, keepdims=True) & has_share.any(axis=0)] = 0
            share, low, high = arrays
            probability = self._pivot_rows(name, probabilities, party_indices)
            predictions[name] = Prediction(share, low, high, probability)
        return predictions

    def read_margins(self, party: int, opponent: int, sign: int) -> dict[str, Prediction]:
        """Read the margin, times `sign`, and the win probability of `party`. Empty if both are absent."""
        code = normalize_label(self._parties[party])
        margins = self._read_numbers(f"{code}_margin")
        probabilities = self._read_numbers(f"{code}_win_probability")
        return self._build_predictions(party, opponent, sign * margins, probabilities)

    def read_races(self, codes: tuple[str, str], pair: tuple[int, int]) -> dict[str, Prediction]:
        """Read `margin`, the first of `codes` less the second, and `p_CODE` for either of them.

        That probability is of a caucus, so it is dropped wherever a third party can win.
        """
        first, second = map(self._parties.index, codes)
        sign = {(first, second): 1, (second, first): -1}.get(pair, np.nan)
        own, opposing = (self._read_numbers(f"p_{normalize_label(code)}") for code in codes)
        third_parties = self._candidates.query("can_win and party not in @codes")
        has_third_party = np.isin(
            [normalize_label(text) for text in self.rows.read_text("area")],
            [normalize_label(code) for code in third_parties["area"]],
        )
        probabilities = np.where(has_third_party, np.nan, np.fmax(own, 1 - opposing))
        margins = sign * self._read_numbers("margin")
        return self._build_predictions(first, second, margins, probabilities)

    def _build_predictions(
        self, party: int, opponent: int, margins: np.ndarray, probabilities: np.ndarray
    ) -> dict[str, Prediction]:
        """`margins` and the `probabilities` that `party` wins have one value for each row."""
        if np.isnan(margins).all() and np.isnan(probabilities).all():
            return {}
        party_indices, predictions = np.full(len(self.rows), party), {}
        for name in dict.fromkeys(self._forecasters):
            probability = self._pivot_rows(name, probabilities, party_indices)
            probability[:, opponent] = 1 - probability[:, party]
            margin = self._pivot_rows(name, margins, party_indices)[:, party]
            predictions[name] = Prediction(
                np.full(self._shape, np.nan), win_probability=probability, margin=margin
            )
        return predictions

    def _read_numbers(self, *columns: str) -> np.ndarray:
        """The first of `columns` that exists, or else NaN."""
        column = self.rows.find_first_column(*columns) or columns[0]
        return self.rows.read_numbers(column, allow_blank=True, default=np.nan)

    def _pivot_rows(
        self, forecaster: str, values: np.ndarray, party_indices: np.ndarray
    ) -> np.ndarray:
        mask = (self._forecasters == forecaster) & (party_indices >= 0)
        cells = np.full(self._shape, np.nan)
        cells[self._contest_indices[mask], party_indices[mask]] = values[mask]
        return cells
