"""Score a forecast's shares and winners against the real votes by area."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import ActualResult, ElectionResult, Forecast, holds_shares
from forecast.errors import InputError
from forecast.evaluation.scoring.backtest import (
    Backtest,
    EvaluationInputs,
    read_declared_winners,
    to_vote_array,
)
from forecast.evaluation.scoring.ground_truth import GroundTruth
from forecast.evaluation.scoring.measures import (
    COLUMNS,
    FORECAST_METHOD,
    MARGIN,
    NATIONAL_SHARES,
    ScoreRow,
    build_score_row,
    format_matched_method,
)
from forecast.evaluation.scoring.metrics import compute_accuracy, compute_interval_calibration
from forecast.evaluation.scoring.peer_forecasts import read_peer_predictions
from forecast.evaluation.scoring.predictions import (
    Prediction,
    add_at_large_contests,
    build_forecast_prediction,
    build_hindsight_baselines,
    to_percent,
)

MIN_SCORED_SHARE = 3
"""In percent. Smaller parties have small absolute errors, and would lower the national scores."""


def score_areas(
    config: ElectionConfig,
    forecast: Forecast,
    inputs: EvaluationInputs,
    count_winners: Callable[[ElectionResult], np.ndarray] | None = None,
) -> Backtest:
    """Score `forecast`, the baselines and the peers by area, and `forecast` nationally.

    An at-large contest is scored in place of its areas, so that each voter counts once.
    `count_winners` returns each area's winner, if that is not the candidate with the most votes.
    """
    if forecast.parties[: len(config.parties)] != list(config.parties):
        raise InputError(
            f"the parties have changed since the forecast of {forecast.day}. Run it again."
        )
    contests, parties = forecast.tables.contests, forecast.parties
    areas = contests[~contests["at_large"]]
    results = inputs.read_results(config, list(areas["area"]), forecast.record.round_number)
    notes = max((_validate_coverage(r, forecast, inputs.results.path) for r in results), key=len)
    if is_in_shares := holds_shares(results[0].votes):
        voters = areas["voters"].to_numpy()
        results = [each.scale_areas(voters / each.votes.sum(axis="columns")) for each in results]
    main_result, local_result = results[0], results[-1]
    totals = np.nansum(to_vote_array(main_result, parties), axis=0)
    first, second = sorted(np.argsort(-totals)[:2].tolist())
    deciding_result = local_result
    if config.system.has_two_rounds:
        deciding_result = inputs.read_results(config, list(areas["area"]), round_number=2)[-1]
    winners = (
        count_winners(deciding_result.add_contests(forecast.record.at_large.values()))
        if count_winners
        else deciding_result.find_winners(parties, forecast.record.at_large.values())
    )
    declared = read_declared_winners(inputs.winners, config, list(contests["area"]))
    votes = add_at_large_contests(forecast, to_vote_array(local_result, parties))
    truth = GroundTruth(forecast, votes, np.where(declared < 0, winners, declared), (first, second))

    prediction = build_forecast_prediction(forecast, truth.pair)
    alternatives = _collect_alternatives(config, forecast, inputs, truth)
    if count_winners:
        for name, each in alternatives.items():
            shares = pd.DataFrame(np.nan_to_num(each.share), columns=parties)
            alternatives[name] = replace(each, winners=count_winners(ElectionResult(shares)))
    rows = list(_score_methods(truth, prediction, alternatives, inputs.two_party))
    calibration = truth.compute_calibration(prediction)
    pairs = {party: (prediction.share[:, i], truth.share[:, i]) for i, party in enumerate(parties)}
    pairs[MARGIN] = truth.compute_margin(prediction.share), truth.compute_margin(truth.share)
    if not (config.system.fixed_turnout or is_in_shares) and contests["electors"].notna().any():
        electors = add_at_large_contests(forecast, areas[["electors"]].to_numpy())[:, 0]
        votes_cast = np.where(truth.is_scored, votes.sum(axis=1), np.nan)
        pairs["turnout"] = (
            100 * contests["voters"].to_numpy() / electors,
            100 * votes_cast / electors,
        )
        rows.append(
            build_score_row(FORECAST_METHOD, "turnout", compute_accuracy(*pairs["turnout"]))
        )
    points = pd.concat(
        pd.DataFrame({"measure": measure, "area": contests["area"], "predicted": x, "real": y})
        for measure, (x, y) in pairs.items()
    )

    real_shares = pd.Series(np.nan if notes else to_percent(totals), parties)
    if len(large := _select_large_parties(forecast, real_shares)):
        simulations = forecast.tables.simulated_shares[large.index].to_numpy()
        share, real, low, high = large[["share", "real", "low", "high"]].to_numpy().T
        scores = compute_accuracy(share, real, low, high, simulations)
        rows.insert(0, build_score_row(FORECAST_METHOD, NATIONAL_SHARES, scores))
        national_calibration = compute_interval_calibration(NATIONAL_SHARES, simulations, real)
        calibration = pd.concat([national_calibration, calibration])

    lacks_a_ballot = len(results) > 1 and local_result.votes.equals(main_result.votes)
    decisive_share = 100 if lacks_a_ballot else 50 if count_winners else 0
    actual = ActualResult(
        areas=truth.build_area_results(declared >= 0, decisive_share, has_votes=not is_in_shares),
        one_ballot=lacks_a_ballot,
        partial=bool(notes),
        shares=real_shares.dropna().to_dict(),
        votes={} if notes or is_in_shares else truth.label_votes(totals),
        shares_estimated=is_in_shares and len(areas) > 1,
    )
    return Backtest(
        forecast,
        pd.DataFrame(rows, columns=COLUMNS),
        points.dropna(),
        forecast.national.assign(real=forecast.national["party"].map(real_shares)),
        calibration,
        actual,
        leaders=(parties[first], parties[second]),
        seats_won=None if notes else truth.seats_won,
        notes=notes,
    )


def _validate_coverage(result: ElectionResult, forecast: Forecast, file: Path) -> list[str]:
    """Raise `InputError` if `result` omits a party, and return a note if it omits opposed areas.

    It may omit the pooled party if the previous result did, as two-party figures do, or if it
    is of one office in two rounds, where every candidate may be named.
    """
    votes, candidacies, previous = result.votes, forecast.areas, forecast.tables.previous
    if len(previous) or "runoffs" in forecast.tables:
        pooled = {code for code, party in forecast.record.parties.items() if party.pooled}
        candidacies = candidacies[~candidacies["party"].isin(pooled - {*previous["party"]})]
    has_votes = votes.to_numpy().any(axis=1)
    missing_areas = votes.index[~has_votes & ~votes.index.isin(forecast.unopposed_areas)]
    is_counted = candidacies["area"].isin(votes.index[has_votes])
    if missing_parties := sorted({*candidacies["party"][is_counted].unique()} - {*votes.columns}):
        raise InputError(
            f"{file}: there is no result for {missing_parties[0]!r}. If it got no votes, give 0."
        )
    if missing_areas.empty:
        return []
    return [
        f"{file} has no result for {len(missing_areas):,} of {len(votes):,} areas, such as "
        f"{missing_areas[0]!r}. The others are scored, but the election as a whole is not."
    ]


def _collect_alternatives(
    config: ElectionConfig, forecast: Forecast, inputs: EvaluationInputs, truth: GroundTruth
) -> dict[str, Prediction]:
    """The hindsight baselines and the peers, by name."""
    alternatives = {}
    if inputs.includes_hindsight_baselines:
        alternatives = build_hindsight_baselines(forecast, truth.votes)
    for source in inputs.peers:
        peers = read_peer_predictions(source, config, forecast, truth.pair)
        if duplicates := peers.keys() & {FORECAST_METHOD, *alternatives}:
            raise InputError(
                f"{source.path}: the name {duplicates.pop()!r} is taken. Give the peer another."
            )
        alternatives |= peers
    if unknown := set(inputs.two_party) - set(alternatives):
        raise InputError(f"--two-party: no peer is called {unknown.pop()!r}.")
    return alternatives


def _score_methods(
    truth: GroundTruth,
    prediction: Prediction,
    alternatives: dict[str, Prediction],
    two_party: Sequence[str],
) -> Iterator[ScoreRow]:
    """Score each method on all that it covers, and `prediction` again on any different subset."""
    full_scores = {each: truth.score_prediction(prediction, each) for each in truth.measures}
    yield from (build_score_row(FORECAST_METHOD, *item) for item in full_scores.items() if item[1])
    for (name, alternative), measure in product(alternatives.items(), truth.measures):
        if scores := truth.score_prediction(alternative, measure, name in two_party):
            yield build_score_row(name, measure, scores)
            subset = truth.find_covered(alternative, measure)
            matched = truth.score_prediction(prediction, measure, name in two_party, subset)
            if matched != full_scores[measure]:
                yield build_score_row(format_matched_method(name), measure, matched)


def _select_large_parties(forecast: Forecast, real_shares: pd.Series) -> pd.DataFrame:
    """The national forecast and the real share of each named party above `MIN_SCORED_SHARE`."""
    named = [code for code, party in forecast.record.parties.items() if not party.pooled]
    large = [code for code in named if real_shares[code] >= MIN_SCORED_SHARE]
    national = forecast.national.set_index("party").reindex(large, fill_value=0.0)
    return national.assign(real=real_shares[large])
