"""The encoding of responses that give no level or no party."""

from datetime import date

import numpy as np
import pandas as pd

from forecast.domain import Areas, Ballot, Frame, build_plain_candidates
from forecast.ingest.formats.table import BLANK
from forecast.ingest.readers.responses import NOT_VOTING, UNDECIDED, read_responses
from tests.support.sandbox import build_config

PEOPLE = """area,age,sex,vote
a,Prefer not to say,Prefer not to say,Would not vote
a,45,female,I wouldn’t vote
a,18-39,Refused,Prefer not to say
a,20,female,blue
"""


def read_response_rows(tmp_path, **keys):
    file = tmp_path / "people.csv"
    file.write_text(PEOPLE)
    parties, tables = ["red", "blue"], {"respondents": file, "frame": "frame.csv"}
    profiles = pd.DataFrame({"age": ["18-39", "40+"], "sex": ["female", "prefer_not_to_say"]})
    frame = Frame.from_cells(
        profiles.astype("category"), np.zeros(2, int), np.arange(2), np.ones(2)
    )
    ballot = Ballot.create(
        Areas(pd.DataFrame({"name": ["Ash"]}, ["a"])), build_plain_candidates(parties)
    )
    config = build_config(parties=parties, tables=tables, **keys)
    return read_responses(config, [file], ballot, frame, date(2031, 5, 6)).rows


def test_refusal_is_blank_unless_it_is_a_frame_level(tmp_path):
    rows = read_response_rows(tmp_path)
    assert (list(rows.age), list(rows.sex)) == ([BLANK, 1, 0, 0], [1, 0, BLANK, 0])
    assert list(rows.vote) == [NOT_VOTING, NOT_VOTING, BLANK, 1]


def test_window_labels_override_default_labels(tmp_path):
    rows = read_response_rows(
        tmp_path, window={"undecided": ["Would not vote", "Prefer not to say"]}
    )
    assert list(rows.vote) == [UNDECIDED, NOT_VOTING, UNDECIDED, 1]
