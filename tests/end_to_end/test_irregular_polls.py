"""What the published site shows of excluded polls and joint figures."""

import pytest

from tests.support.poll_reading import create_poll_sandbox
from tests.support.sandbox import crawl_directory
from tests.support.synthetic_polls import DAY


@pytest.mark.parametrize(
    ("name", "reason"), [("typo", "It gives Red 4,"), ("sums-to-180", "add up to 180")]
)
def test_polls_page_gives_reason_for_excluding_outlier(tmp_path, name, reason):
    sandbox = create_poll_sandbox(tmp_path, name)
    sandbox.project.run(DAY)
    assert reason in crawl_directory(sandbox.public)["polls.html"].decode()


def test_joint_figure_is_shown_as_published(copy_case):
    sandbox = copy_case()
    sandbox.replace_setting(', Lantern = "Lant", other = "Others"', "")
    sandbox.append_settings('sisters = { "ML/Alliance" = ["Meadow", "Lantern"] }')
    sandbox.edit_table(
        "polls.csv",
        lambda rows: rows[["Firm", "From", "To", "Sample"]].assign(
            Harbour=42, Union=38, **{"ML/Alliance": 20}
        ),
    )
    shares = sandbox.project.run(DAY).tables.poll_shares.query("poll == 0").set_index("list")
    assert shares.share.dropna().to_dict() == {"Harbour": 42, "Union": 38, "ML/Alliance": 20}
    assert shares.valid_share[["Meadow", "Lantern"]].sum() == pytest.approx(20, abs=0.3)
    page = (sandbox.public / "polls.html").read_text()
    assert "ML/Alliance</span></th>" in page and '<td>20<td class="why">' in page
    assert 'data-party="ML/Alliance"' in page and 'data-party="Meadow"' not in page
