"""Missing-value codes in tables of people, and rows of counts that would be counted twice."""

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.config.sources import PersonalDataSource
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.frame_table import read_frame
from forecast.ingest.validation.aggregates import find_aggregate
from forecast.ingest.validation.sentinels import reject_sentinels

AGE_BANDS = ["18-44", "45-64", "65+"]
AGES = list(range(18, 96))
ELECTORATES = "area,electorate\nA1,1000\nA2,1000"
TENURE = {"Owned": (600, 700), "Rented": (400, 300)}


def format_counts(counts, column="tenure"):
    rows = (
        f"A{number},{level},{count}"
        for level, by_area in counts.items()
        for number, count in enumerate(by_area, 1)
    )
    return "\n".join([f"area,{column},count", *rows])


@pytest.fixture
def build_frame(copy_case):
    """Builds the census case's frame with other files, keys for its start table, and more steps."""
    sandbox = copy_case("census-totals-as-levels")
    original = sandbox.file.read_text()

    def build_with_overrides(table_keys="", steps="", **files):
        for name, text in files.items():
            (sandbox.inputs / f"{name}.csv").write_text(text)
        table = f'table.path = "start.csv"\n{table_keys}\n{steps}'
        sandbox.file.write_text(original.replace('table = "start.csv"', table))
        sandbox.project.frame()
        return pd.read_parquet(sandbox.workspace / "frame/frame.parquet")

    return build_with_overrides


@pytest.fixture
def rake_to_margin(build_frame):
    def rake_frame(margin, step_keys="", table_keys=""):
        step = f'[[frame]]\nstep = "rake"\nmargins = [{{ path = "margin.csv"{table_keys} }}]\n{step_keys}'
        return build_frame(steps=step, margin=margin, areas=ELECTORATES).weight.round().tolist()

    return rake_frame


def test_age_999_is_rejected_unless_declared_missing(copy_case):
    sandbox = copy_case("age-999")
    [problem] = sandbox.project.check().problems
    assert "respondents.csv, row 2 (" in problem and "missing.age" in problem
    assert "999" not in problem.partition("respondents.csv")[2]
    sandbox.replace_setting(
        '"respondents.csv"', '{ path = "respondents.csv", missing.age = ["999"] }'
    )
    assert sandbox.project.check().problems == []


@pytest.mark.parametrize("has_bands_key", [False, True])
@pytest.mark.parametrize(
    ("column", "bands", "values", "invalid"),
    [
        *(("age", AGE_BANDS, AGES, [code]) for code in (999, 998, -9, 9999, 1985, 130, 0)),
        ("age", AGE_BANDS, AGES, [99] * 20),
        ("age", AGE_BANDS, [*AGES, 98, 99, 104], []),
        ("age", ["under 30", "30-59", "60+"], AGES, [0]),
        ("age", ["under 18", "18-59", "60+"], [0, 5, *AGES], []),
        ("q2", AGE_BANDS, AGES, [250]),
        ("household", ["1-2", "3-4", "5+"], [1, 2, 3, 4, 5, 12], [99]),
        ("income", ["0-49", "50-99", "100+"], [0, 20, 99, 130, 700, 999], []),
        ("income", ["0-49", "50-99", "100+"], [0, 20, 99, 130], [999]),
    ],
)
def test_sentinels_are_distinguished_from_valid_values(
    tmp_path, column, bands, values, invalid, has_bands_key
):
    path = tmp_path / "people.csv"
    pd.DataFrame({"area": "A1", column: [*values, *invalid]}).to_csv(path, index=False)
    source = PersonalDataSource(path=path, bands={column: bands} if has_bands_key else {})
    table = Table(source, ["area", column])
    if invalid:
        with pytest.raises(InputError, match=rf"row {len(values) + 2}\b.*missing\.{column}"):
            reject_sentinels(table, column, bands, "missing")
    else:
        assert not reject_sentinels(table, column, bands, "missing").any()


def test_age_999_is_rejected_in_microdata_and_imputation_surveys(build_frame):
    people = "area,age,owner\n" + "A1,30,yes\nA2,50,no\nA2,70,no\n" * 5 + "A1,999,no"
    keys = f'table.ignore = ["owner"]\ntable.bands.age = {AGE_BANDS}\n'
    with pytest.raises(InputError, match=r"start\.csv, row 17.*drop\.age"):
        build_frame(keys, start=people)
    keys += 'table.drop.age = ["999"]'
    assert build_frame(keys).weight.sum() == 15
    with pytest.raises(InputError, match=r"start\.csv, row 17.*missing\.age"):
        build_frame(keys, '[[frame]]\nstep = "impute"\nvariable = "owner"\nsurvey = "start.csv"')


def test_level_labelled_total_is_dropped(build_frame):
    frame = build_frame()
    assert frame.groupby("area").weight.sum().tolist() == [1000, 1000]
    assert set(frame.tenure) == {"Owned", "Rented"}


def test_small_level_labelled_total_is_kept(build_frame):
    counts = {"none": (800, 700), "partial": (150, 210), "total": (50, 90)}
    assert build_frame(start=format_counts(counts, "disability")).weight.sum() == 2000


@pytest.mark.parametrize(
    ("counts", "label"),
    [
        ({"Base": (1000, 1000)} | TENURE, "Base"),
        ({"All households": (1090, 1050)} | TENURE, "All households"),
        ({"Base": (48215, 39120), "Owned": (30110, 11005), "Rented": (18100, 28120)}, "Base"),
        (TENURE | {"Owned outright": (350, 350), "Owned: mortgage": (250, 350)}, "Owned"),
        ({"Own": (6113, 7052), "Rent": (3870, 2911), "Social": (2704, 433), "Private": (1166, 2478)}, "Rent"),
        ({"18-34": (300, 200), "25-34": (100, 90), "35+": (700, 800)}, "18-34"),
        ({"18+": (990, 990), "65+": (200, 300)}, "18+"),
    ],
)  # fmt: skip
def test_aggregate_level_is_rejected_unless_dropped(build_frame, counts, label):
    with pytest.raises(InputError, match=r"start\.csv.*counted twice") as error:
        build_frame(start=format_counts(counts))
    assert f'drop.tenure = ["{label}"]' in str(error.value)
    frame = build_frame(f'table.drop.tenure = ["{label}"]')
    assert set(frame.tenure) == set(counts) - {label}


def test_coincidental_sum_is_accepted_with_keep(build_frame):
    counts = format_counts({"a": (500, 500), "b": (300, 300), "c": (200, 200)})
    assert build_frame('table.keep.tenure = ["a", "b", "c"]', start=counts).weight.sum() == 2000


def test_duplicate_cross_table_row_is_rejected(build_frame):
    with pytest.raises(InputError, match=r"start\.csv, row 6.*repeats"):
        build_frame(start=format_counts(TENURE) + "\nA1,Owned,600")


def test_supplied_frame_totals_are_dropped_or_rejected(copy_case):
    sandbox = copy_case("age-999")
    cells = pd.read_csv(sandbox.inputs / "frame.csv")
    cells = pd.concat([cells, cells[cells.area == "A1"].assign(area="A3")])

    def read_with_sum(column, label, areas):
        keys = [key for key in ("area", "sex", "age") if key != column]
        sums = cells.groupby(keys, as_index=False).weight.sum().assign(**{column: label})
        pd.concat([cells, sums]).to_csv(sandbox.inputs / "frame.csv", index=False)
        return read_frame(sandbox.project.config, ["A1", "A2", "A3", *areas])

    assert read_with_sum("sex", "Total", []).weight.sum() == cells.weight.sum()
    with pytest.raises(InputError, match=r"frame\.csv, row 20.*drop\.sex"):
        read_with_sum("sex", "Any", [])
    with pytest.raises(InputError, match=r"frame\.csv, row 20.*drop\.area"):
        read_with_sum("area", "Isles", ["Isles"])


@pytest.mark.parametrize("seed", range(3))
def test_find_aggregate_detects_only_inserted_sums(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        strata_count, level_count = rng.integers(2, 60), rng.integers(4, 14)
        composition = rng.dirichlet(np.full(level_count, 3)) * rng.choice([10, 100, 1e4])
        counts = 50_000 * rng.dirichlet(composition + 1, strata_count)
        unit = rng.choice([1, 5, 1000])
        counts, labels = unit * np.round(counts / unit), [f"L{n}x" for n in range(level_count + 1)]
        assert find_aggregate(counts, labels[:-1], 2) is None
        has_evidence = strata_count > 20 and unit < 1000
        parts = rng.permutation(level_count)[
            : rng.integers(2, level_count) if has_evidence else None
        ]
        with_sum = np.column_stack([counts, counts[:, parts].sum(axis=1)])
        assert find_aggregate(with_sum, labels, 2) == (level_count, sorted(parts))


@pytest.mark.parametrize(
    "margin",
    [
        format_counts(TENURE | {"Total": (1000, 1000)}),
        format_counts(TENURE) + "\nTotal,Owned,1300\nTotal,Rented,700",
        "area,Owned,Rented,Grand total\nA1,600,400,1000\nA2,700,300,1000\nTotal,1300,700,2000",
        "area,ward,tenure,count\nA1,1,Owned,300\nA1,2,Owned,300\nA1,1,Rented,400\nA2,3,Owned,700\nA2,3,Rented,300",
    ],
)
def test_margin_accepts_total_rows_and_finer_rows(rake_to_margin, margin):
    assert rake_to_margin(margin) == [600, 400, 700, 300]


@pytest.mark.parametrize("step_keys", ["", 'electorate = "electorate"'])
@pytest.mark.parametrize(
    ("margin", "message"),
    [
        (format_counts(TENURE) + "\nA1,owned,610", r"margin\.csv, row 6.*earlier row"),
        ("area,Owned,Rented\nA1,600,400\nA2,700,300\nA1,600,400", r"margin\.csv, row 4.*earlier row"),
        ("variable,level,count\ntenure,Owned,1300\ntenure,Rented,700\ntenure,Rented,700", r"margin\.csv, row 4"),
        (format_counts(TENURE | {"Owned": (6000, 700)}), r"A1: tenure in margin\.csv adds up to 6,400"),
        ("area,tenure,share\nA1,Owned,60\nA1,Rented,40\nA2,Owned,70", "must sum to 100 in 'A2', got 70"),
    ],
)  # fmt: skip
def test_invalid_margin_is_rejected(rake_to_margin, margin, message, step_keys):
    with pytest.raises(InputError, match=message):
        rake_to_margin(margin, step_keys)


def test_subtotal_recoded_with_its_parts_is_rejected(rake_to_margin):
    margin = format_counts(TENURE | {"Owned A": (100, 400), "Owned B": (500, 300)})
    recode = ', recode.tenure = { "Owned A" = "Owned", "Owned B" = "Owned" }'
    with pytest.raises(InputError, match=r"margin\.csv, row 2.*'Owned' is the sum"):
        rake_to_margin(margin, table_keys=recode)


def test_margin_of_twice_the_electorate_is_accepted_only_as_shares(rake_to_margin):
    margin = format_counts({"Owned": (1200, 1400), "Rented": (800, 600)})
    with pytest.raises(InputError, match='set electorate = "electorate"'):
        rake_to_margin(margin)
    assert rake_to_margin(margin, 'electorate = "electorate"') == [600, 400, 700, 300]
