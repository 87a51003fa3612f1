"""`forecast learn` on simulated elections."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from flows.cli import main
from forecast import InputError, learn_hyperparameters
from forecast.config import load_hyperparameters
from forecast.domain import normalize_shares
from forecast.evaluation.backtests.past_election import PastElection, find_elections
from forecast.evaluation.learning.areas import fit_area_errors, fit_swing
from forecast.evaluation.learning.surveys import SurveyEstimate, fit_survey_errors
from forecast.evaluation.learning.training_set import load_training_set
from forecast.scaffolding.demo.republic import write_republic
from tests.support.grouped_lists import write_lines, write_list_election

SHIPPED = load_hyperparameters()
PARTIES = ["red", "blue", "green", "other"]
NATIONAL_SHARES = np.array([0.4, 0.35, 0.2, 0.05])
EXPONENT, AREA_SD = 0.7, 0.02


def add_root_noise(shares, sd, rng):
    """Add Student's t errors, with five degrees of freedom and standard deviation `sd`."""
    noise = sd * rng.standard_t(5, shares.shape) * np.sqrt(3 / 5)
    return normalize_shares((np.sqrt(shares) + noise) ** 2)


def write_election(directory, year=2031, area_count=20, has_previous=True):
    """The result is the previous shares to the power `EXPONENT`, with errors of `AREA_SD`."""
    rng, codes = np.random.default_rng(year), pd.RangeIndex(area_count, name="area")
    previous = rng.dirichlet(30 * NATIONAL_SHARES, area_count)
    actual = add_root_noise(normalize_shares(previous**EXPONENT), AREA_SD, rng)
    (directory / "truth").mkdir(parents=True)
    codes.to_frame().to_csv(directory / "areas.csv", index=False)
    for name, shares in {"previous.csv": previous, "truth/results.csv": actual}.items():
        pd.DataFrame(50_000 * shares, codes, PARTIES).round().to_csv(directory / name)
    figures = ",".join(f"{share:.1f}" for share in 100 * actual.mean(axis=0))
    write_lines(
        directory / "polls.csv",
        f"pollster,end,sample_size,{','.join(PARTIES)}",
        f"One,{year}-05-07,1000,{figures}",
    )
    write_lines(
        directory / "election.toml",
        *('name = "Test"', f"polling_day = {year}-05-08", f"parties = {PARTIES}"),
        *('sizes = "not-written-yet.toml"', "[tables]", 'toplines = "polls.csv"'),
        *('areas = "areas.csv"', 'previous = "previous.csv"' * has_previous),
    )
    return directory


def write_three_tables(directory, days_by_name, poll_error=0):
    """Every poll overstates red by `poll_error` points, or understates it in alternate elections."""
    results, polls = (
        ["election,party,share,previous_share"],
        ["election,poll,pollster,end,party,share"],
    )
    for index, (name, day) in enumerate(days_by_name.items()):
        error, end = poll_error * (-1) ** index, np.datetime64(day) - np.timedelta64(1, "D")
        results += [f"{name},red,45,45", f"{name},blue,45,45"]
        for party, share in {"red": 45 + error, "blue": 45 - error, "other": 10}.items():
            polls += [f"{name},{firm},{firm},{end},{party},{share}" for firm in "AB"]
    rows = (f"{name},{day}" for name, day in days_by_name.items())
    write_lines(directory / "elections.csv", "election,polling_day", *rows)
    write_lines(directory / "results.csv", *results)
    write_lines(directory / "polls.csv", *polls)
    return directory


def learn_into(tmp_path, *directories, **options):
    output = tmp_path / "sizes.toml"
    summary = learn_hyperparameters(directories, output, workspace=tmp_path / "work", **options)
    return summary, load_hyperparameters(output)


def get_fitted_tables(summary):
    return set(summary.tables.query("elections > 0")["table"])


@pytest.fixture(scope="module")
def large_election(tmp_path_factory):
    directory = tmp_path_factory.mktemp("elections")
    write_election(directory / "large", area_count=400)
    (election,) = load_training_set(find_elections(directory, directory), directory).areas
    return election


def test_known_swing_and_area_error_are_recovered(large_election):
    swing = fit_swing([large_election], initial=SHIPPED.swing)
    errors = fit_area_errors([large_election], swing, initial=SHIPPED.change)
    previous, predicted = large_election.ballot.previous_votes, large_election.predict_shares(swing)
    log_ratios = [np.log(shares[:, 0] / shares[:, 2]) for shares in (previous, predicted)]
    assert np.polyfit(*log_ratios, 1)[0] == pytest.approx(EXPONENT, abs=0.03)
    assert errors.area_sd == pytest.approx(AREA_SD, rel=0.2)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_known_survey_error_is_recovered(large_election, scale):
    negligible = {name: 1e-4 for name, _ in SHIPPED.change if name.endswith("_sd")}
    errors = SHIPPED.change.model_copy(
        update=negligible | {"area_sd": 0.01, "share_exponent": 0, "voter_exponent": 0}
    )
    shares = large_election.actual_shares
    actual = add_root_noise(shares, scale * 0.01, np.random.default_rng(0))
    election = replace(large_election, actual_shares=actual)
    estimate = SurveyEstimate.from_votes(election, True, shares[None], np.zeros((len(shares), 0)))
    fitted = fit_survey_errors([estimate], SHIPPED.swing, errors, SHIPPED.survey)
    assert fitted.scale_with_past_vote == pytest.approx(scale, rel=0.15)
    assert fitted.national_bias_sd == SHIPPED.survey.national_bias_sd


@pytest.mark.parametrize(("poll_error", "direction"), [(0, -1), (8, 1)])
def test_polling_error_moves_toward_that_of_the_elections(tmp_path, poll_error, direction):
    days = {f"e{year}": f"{year}-05-08" for year in (2030, 2034)}
    summary, learned = learn_into(tmp_path, write_three_tables(tmp_path / "in", days, poll_error))
    assert np.sign(learned.polls.industry_bias_sd - SHIPPED.polls.industry_bias_sd) == direction
    assert get_fitted_tables(summary) == {"polls"}
    assert learned.model_copy(update={"polls": SHIPPED.polls}) == SHIPPED


def test_command_leaves_an_election_out_of_every_directory(tmp_path, capsys):
    by_area = write_election(tmp_path / "areas/general").parent
    write_election(by_area / "broken").joinpath("truth/results.csv").unlink()
    national = write_three_tables(tmp_path / "national", {"renamed": "2031-05-08"}, 8)
    output, held_out = tmp_path / "sizes.toml", tmp_path / "loo"
    options = "--output", output, "--leave-one-out", held_out, "--workspace", tmp_path / "work"
    assert main(["learn", *map(str, [by_area, national, *options])]) == 0
    printed = capsys.readouterr().out
    assert "broken, everything: broken/truth/results.csv: no such file" in printed
    assert "the shipped values are kept: tactical_voting, seat_runoffs, local_polls" in printed
    assert load_hyperparameters(output).change.area_sd < SHIPPED.change.area_sd
    files = {file.stem: load_hyperparameters(file) for file in held_out.iterdir()}
    assert files == {"general": SHIPPED, "renamed": SHIPPED}
    assert not list((tmp_path / "work").iterdir())


def test_election_without_a_previous_result_keeps_the_shipped_swing(tmp_path):
    summary, _ = learn_into(tmp_path, write_election(tmp_path / "in/a", has_previous=False).parent)
    assert get_fitted_tables(summary) == {"polls", "new_party"} and summary.skipped.empty


def test_two_ballots_give_list_shares_nationally_and_constituency_shares_by_area(tmp_path):
    directory = write_republic(tmp_path / "in", seed=1).parent
    training = load_training_set([PastElection("mixed", directory)], tmp_path)
    votes = pd.read_csv(directory / "truth/results.csv", index_col=["ballot", "area"])
    expected = normalize_shares(votes.loc["list"].sum().to_numpy())
    assert training.polled[0].actual_shares == pytest.approx(expected)
    expected = normalize_shares(votes.loc["constituency"].to_numpy())
    assert training.areas[0].actual_shares == pytest.approx(expected)


def test_grouped_lists_give_the_shares_of_lists(tmp_path):
    sandbox = write_list_election(tmp_path)
    sandbox.file.write_text("polling_day = 2024-06-02\n" + sandbox.file.read_text())
    rows = "Split,5,25", "Joint,9,40", "New,4,15", "Local,2,10", "Unforeseen,0,3"
    write_lines(sandbox.inputs / "truth/results.csv", "list,seats,share", *rows)
    training = load_training_set([PastElection("lists", sandbox.inputs)], tmp_path)
    assert training.polled[0].actual_shares == pytest.approx([0.4, 0.25, 0.15, 0.1, 0, 0.1])
    assert not training.areas and not training.skipped


@pytest.mark.parametrize(("missing_count", "is_used"), [(1, True), (2, False)])
def test_result_may_omit_few_areas(tmp_path, missing_count, is_used):
    past = PastElection("partial", write_election(tmp_path / "in"))
    pd.read_csv(past.results)[missing_count:].to_csv(past.results, index=False)
    training = load_training_set([past], tmp_path)
    if is_used:
        assert training.areas[0].actual_shares.sum(axis=1) == pytest.approx(np.ones(20))
    else:
        assert not training.areas and "no result for 2 of 20 areas" in training.skipped[0][2]


def test_existing_file_is_replaced_only_with_force(tmp_path):
    directory = write_three_tables(tmp_path / "in", {"a": "2031-05-08"})
    (tmp_path / "sizes.toml").write_text("# edited")
    with pytest.raises(InputError, match=r"sizes\.toml: it exists\. Give --force"):
        learn_into(tmp_path, directory)
    assert (tmp_path / "sizes.toml").read_text() == "# edited"
    assert learn_into(tmp_path, directory, force=True)[1] != SHIPPED


def test_election_name_cannot_leave_the_output_directory(tmp_path):
    directory = write_three_tables(tmp_path / "in", {"../a": "2031-05-08"})
    with pytest.raises(InputError, match="would be outside"):
        learn_into(tmp_path, directory, leave_one_out=tmp_path / "loo")


def test_nothing_is_written_if_no_election_can_be_read(tmp_path):
    write_lines(tmp_path / "broken/election.toml", "name = ")
    with pytest.raises(InputError, match=r"no election could be learned from.\nbroken: .*TOML"):
        learn_into(tmp_path, tmp_path)
    assert not (tmp_path / "sizes.toml").exists()
