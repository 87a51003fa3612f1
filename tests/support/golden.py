"""Golden outputs: every table of a forecast, for each electoral system and kind of evidence.

`python -m tests.support.golden` records them. Do that only together with a change of `METHOD_VERSION`.
"""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from forecast.domain import METHOD_VERSION
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.republic import write_republic
from forecast.scaffolding.demo.survey_election import LAST_DAY, write_survey_election
from forecast.scaffolding.demo.synthetic_electorate import SyntheticElectorate
from tests.support.gallery import GALLERY_KINDS, configure_election, format_system_keys
from tests.support.random_elections import SYSTEMS, generate_election
from tests.support.sandbox import ROOT, Sandbox

GOLDEN_DIRECTORY = ROOT / "tests/data/golden" / f"method-{METHOD_VERSION}"
RECORDED_SIMULATION_ROWS = 40
STORED_ELECTIONS = [
    *("candidate-drops-out", "independent-seat-polls", "merger", "uncontested"),
    *("unopposed-seat", "withdrawn-20-of-25"),
]


def write_random_election(system, directory):
    generate_election(system, seed=1).write(directory)


def write_gallery_election(kind, evidence, directory, settings=""):
    world, sandbox = SyntheticElectorate(seed=7, area_count=24), Sandbox(directory)
    write_survey_election(world, sandbox.inputs, day_count=4, daily_sample_size=500)
    configure_election(sandbox, world, evidence, format_system_keys(kind))
    prepend_settings(sandbox, settings)


def write_grouped_election(directory, settings=""):
    write_federation(Sandbox(directory).inputs, seed=3, country_count=3)
    prepend_settings(Sandbox(directory), settings)


def write_two_ballot_election(directory):
    write_republic(Sandbox(directory).inputs, seed=3, area_count=24)


def write_unmodelled_referendum(directory):
    election = generate_election("referendum", seed=1)
    answer = election.parties[0]
    prior = {"electorate": 90_000, "turnout_pct": 60, f"{answer}_pct": 44, f"{answer}_sd": 5}
    election.replace_table("unmodelled", pd.DataFrame([{"area": "Isle"} | prior])).write(directory)


def copy_election(source, directory, settings=""):
    sandbox = Sandbox(directory)
    shutil.copytree(ROOT / source, sandbox.inputs, ignore=shutil.ignore_patterns("workspace"))
    prepend_settings(sandbox, settings)


def write_at_large_election(directory):
    copy_election("examples/from-polls", directory)
    Sandbox(directory).append_settings('at_large.N = { areas = ["C01", "C02", "C03"], seats = 2 }')


def prepend_settings(sandbox, settings):
    sandbox.file.write_text(f"{settings}\n{sandbox.file.read_text()}")


ANALYST_SETTINGS = """allies = [["Union", "Meadow"]]
estimates.C07 = { shares = { Lantern = 40 }, reason = "A local candidate." }"""
CASES = {
    **{f"polls-{system}": partial(write_random_election, system) for system in SYSTEMS},
    **{
        f"both-{kind}": partial(write_gallery_election, kind, ["respondents", "toplines"])
        for kind in GALLERY_KINDS
    },
    "survey": partial(write_gallery_election, "plurality", ["respondents"]),
    "survey-with-prior": partial(
        write_gallery_election, "mixed", ["respondents"], settings="anchors.previous = true"
    ),
    "survey-yougov": partial(
        write_gallery_election, "plurality", ["respondents"], settings='method = "yougov"'
    ),
    "countries": write_grouped_election,
    "countries-europe-elects": partial(write_grouped_election, settings='method = "europe_elects"'),
    "two-ballots": write_two_ballot_election,
    "unmodelled-areas": write_unmodelled_referendum,
    "at-large": write_at_large_election,
    "analyst": partial(copy_election, "examples/from-polls", settings=ANALYST_SETTINGS),
    **{name: partial(copy_election, f"tests/data/elections/{name}") for name in STORED_ELECTIONS},
}


def compute_outputs(case, directory):
    """Return the case's tables by name, with each table of simulations summarised.

    Survey fits are quick ones, because the sampler magnifies rounding differences between processors.
    """
    CASES[case](directory)
    tables = Sandbox(directory).compute_forecast(LAST_DAY, quick=True).tables
    return {
        name: summarize_simulations(table) if name.startswith("simulated_") else table
        for name, table in tables.items()
    }


def summarize_simulations(table):
    moments = table.astype(float).agg(["count", "mean", "std"])
    return pd.concat([moments, table[:RECORDED_SIMULATION_ROWS]], ignore_index=True)


def format_outputs(tables):
    """Return each table as CSV text, with six significant digits."""
    return {name: table.to_csv(index=False, float_format="%.6g") for name, table in tables.items()}


def record_outputs():
    GOLDEN_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        with TemporaryDirectory() as directory:
            texts = format_outputs(compute_outputs(case, Path(directory)))
        pd.Series(texts).to_json(GOLDEN_DIRECTORY / f"{case}.json.xz")


if __name__ == "__main__":
    record_outputs()
