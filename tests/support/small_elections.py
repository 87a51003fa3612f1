"""Small poll-only elections for tests of the pages."""

import shutil

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import ROOT, Sandbox

FILES = ROOT / "tests/data/poll_files"
SPECIAL_FIRM = 'Ash  & "Sons" <i>'
POLLS = f"""\
pollster,start,end,sample_size,Red,Blue,Green,Yellow,Other,undecided
Oak,2031-05-03,2031-05-05,1200,36,31.5,13.5,6.3,2.7,10
Elm,2031-04-29,2031-05-02,900,41,34,15,,3,0
"{SPECIAL_FIRM.replace('"', '""')}",2031-04-30,2031-04-30,1000,80,60,30,7,3,0
""" + "".join(
    f"{firm},2031-04-{day:02},2031-04-{day:02},1000,{red},{75 - red},15,7,3,0\n"
    for day in range(1, 25, 3)
    for firm, red in (("Oak", 38), ("Elm", 42))
)


def create_four_party_sandbox(directory, rows=POLLS):
    sandbox = Sandbox(directory)
    shutil.copytree(FILES, sandbox.inputs)
    (sandbox.inputs / "polls/clean.csv").write_text(rows)
    return sandbox


def create_single_area_sandbox(directory, system, shares):
    """`system` has the keys of [system], and `shares` the one poll's figures for parties a to d."""
    sandbox = Sandbox(directory)
    sandbox.inputs.mkdir()
    files = {
        "election.toml": f'name = "T"\nparties = ["a", "b", "c", "d"]\n[tables]\ntoplines = "t.csv"\n[system]\n{system}',
        "law.toml": 'name = "L"\n[default]\nseats = 101\nthreshold = 5',
        "flows.csv": "from,to,share\nc,b,1\nd,b,1\na,b,1\nb,c,1\nother,b,1",
        "t.csv": f"pollster,end,sample_size,a,b,c,d\nOne,{LAST_DAY},2000,{shares}",
    }
    for name, text in files.items():
        (sandbox.inputs / name).write_text(text)
    return sandbox
