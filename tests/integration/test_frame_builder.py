import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from shapely import box as build_rectangle

from benchmarks.peers import build_raking_problem, rake_with_ipfn
from forecast import InputError
from forecast.ingest.readers.election import read_election
from forecast.population.raking import rake_frame
from tests.support.sandbox import Sandbox

START = '[[frame]]\nstep = "start"\ntable = "people.csv"\n'
PEOPLE = "region,age,sex\n" + "".join(
    f"{r},{a},{s}\n" for r in "NS" for a in ("18-27", "28-67", "68+") for s in "fm"
)


def test_raking_matches_ipfn():
    start, targets, frame, margins = build_raking_problem(5, (4, 2, 3), seed=0)
    assert rake_frame(frame, margins).weight == pytest.approx(
        rake_with_ipfn(start, targets).ravel(), rel=1e-4
    )


@pytest.fixture
def build_frame(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.inputs.mkdir()

    def build_frame(steps, extra="", **files):
        files = {
            "areas": "area,region,electorate,pro\n01,N,100,60\n02,N,200,30\n03,S,300,50",
            "people": PEOPLE,
        } | files
        for name, text in files.items():
            (sandbox.inputs / f"{name}.csv").write_text(text)
        sandbox.file.write_text(
            f'name = "T"\nparties = ["a", "b"]\n[tables]\nrespondents = "r"\nareas = "areas.csv"\n{extra}\n{steps}'
        )
        sandbox.project.frame()
        return pd.read_parquet(sandbox.workspace / "frame/frame.parquet").astype({"area": str})

    build_frame.sandbox = sandbox
    return build_frame


def sum_weights(frame, *by):
    return frame.groupby(list(by), observed=True).weight.sum().round(1).tolist()


def format_rake_step(*margins, more=""):
    return f'{START}[[frame]]\nstep = "rake"\nmargins = {[f"{m}.csv" for m in margins]}\n{more}\n'


@pytest.mark.parametrize(
    "sex",
    [
        "area,variable,level,count\n01,sex,f,60\n01,sex,m,40\n02,sex,f,100\n02,sex,m,100\n03,sex,f,120\n03,sex,m,180",
        "area,sex,share\n1,F,0.6\n1,M,0.4\n2,F,0.5\n2,M,0.5\n3,F,0.4\n3,M,0.6",
        "Census table 7\nArea;sex_f;sex_m;Total\n01;60%;40%;100\n02;50,0%;50%;100\n03;40%;60%;100",
    ],
    ids=["long counts", "shares", "wide"],
)
def test_margins_are_read_in_every_layout_and_geography(build_frame, sex):
    ages = (
        "region,age,count\nN,18-27,30\nN,28-67,180\nN,68+,90\nS,18-27,100\nS,28-67,100\nS,68+,100"
    )
    frame = build_frame(
        format_rake_step("sex", "ages", more='electorate = "electorate"'), sex=sex, ages=ages
    )
    assert sum_weights(frame, "area", "sex") == [60, 40, 100, 100, 120, 180]
    assert sum_weights(frame[frame.area != "03"], "age") == [30, 180, 90]


def test_joint_national_margin_and_partial_shares_are_met(build_frame):
    joint = "age,sex,count\n" + "".join(
        f"{a},{s},{n}\n" for a, n in (("18-27", 50), ("28-67", 150), ("68+", 100)) for s in "fm"
    )
    assert sum_weights(build_frame(format_rake_step("joint"), joint=joint), "age", "sex") == [
        50,
        50,
        150,
        150,
        100,
        100,
    ]
    shares = 'shares = [{ variable = "age", percent = { "18-27" = "pro" }, among = ["18-27", "68+"] }]\nelectorate = "electorate"'
    assert sum_weights(build_frame(format_rake_step(more=shares)), "area", "age")[
        :3
    ] == pytest.approx([40, 33.3, 26.7])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {
                "m": "area,f,m,18-27,28-67,68+\n01,50,50,30,30,40\n02,100,100,90,90,90\n03,150,150,100,100,100"
            },
            r"disagree\.\n02: sex in m\.csv adds up to 200, but age in m\.csv to 270",
        ),
        (
            {
                "m": "area,f,m\n01,50,60\n02,90,90\n03,99,99",
                "people": PEOPLE.replace("S,18-27,m\n", "")
                .replace("S,28-67,m\n", "")
                .replace("S,68+,m\n", ""),
            },
            r"no cell.*\n03: sex in m\.csv requires 99 of 'm'",
        ),
        (
            {
                "m": "area,f,m,18-27,68+\n01,50,70,20,100\n02,90,90,90,90\n03,99,99,99,99",
                "people": "age,sex\n18-27,f\n68+,m",
            },
            r"did not converge.*\n01: ",
        ),
        ({"m": "area,f,m\n01,50,60\n02,90,90"}, "no figures of sex for '03'"),
        ({"m": "area,f,male\n01,50,60"}, "column 'male'"),
    ],
    ids=["disagree", "structural zero", "contradiction", "area missing", "level unknown"],
)
def test_infeasible_margin_error_names_the_cause(build_frame, files, message):
    with pytest.raises(InputError, match=f"(?s)frame step 2.*{message}"):
        build_frame(format_rake_step("m"), **files)


def test_ageing_applies_survival_and_adds_new_voters(build_frame):
    cells = "area,age,past_vote,weight\n" + "".join(
        f"{a},18-27,a,100\n{a},28-67,a,400\n{a},68+,none,100\n" for a in ("01", "02", "03")
    )
    steps = f'{START}[[frame]]\nstep = "age"\nyears = 2\nsurvival = "alive.csv"'
    frame = build_frame(steps, people=cells, alive="age,survival\n18-27,1\n28-67,1\n68+,0.9").query(
        "area == '01'"
    )
    assert sum_weights(frame, "age", "past_vote") == [80, 20, 400, 20, 81]


def test_crosswalk_by_table_or_polygons_converts_frames_and_results(build_frame):
    cells, directory = "area,sex,weight\nX,f,100\nY,m,300", build_frame.sandbox.inputs
    gpd.GeoDataFrame(
        {"area": ["X", "Y"]},
        geometry=[build_rectangle(0, 0, 4, 1), build_rectangle(4, 0, 6, 1)],
        crs=6933,
    ).to_crs(4326).to_file(directory / "old.gpkg")
    gpd.GeoDataFrame(
        {"area": ["01", "02", "03"]},
        geometry=[
            build_rectangle(0, 0, 1, 1),
            build_rectangle(1, 0, 5, 1),
            build_rectangle(5, 0, 6, 1),
        ],
        crs=6933,
    ).to_file(directory / "new.shp")
    for crosswalk in ('overlap = "overlap.csv"', 'boundaries = "old.gpkg"'):
        steps = START.replace('"people.csv"', f'{{ path = "people.csv", {crosswalk} }}')
        extra = f'boundaries = "new.shp"\nprevious = {{ path = "then.csv", {crosswalk} }}'
        frame = build_frame(
            steps,
            extra,
            areas="area\n01\n02\n03",
            people=cells,
            overlap="from,to,weight\nX,01,1\nX,02,3\nY,02,5\nY,03,5",
            then="area,a,b\nX,720,80\nY,200,200",
        )
        assert sum_weights(frame, "area", "sex") == [25, 75, 150, 150]
        assert read_election(
            build_frame.sandbox.project.config
        ).main_ballot.previous_votes == pytest.approx(
            np.array([[180, 20], [640, 160], [100, 100]]), abs=0.1
        )
