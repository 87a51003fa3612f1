import json
import subprocess
import sys

from forecast.domain import FitReport
from tests.support.sandbox import ROOT


def test_stored_reports_are_read_and_written_unchanged():
    files = ROOT.glob("tests/data/workspaces/format-1/*/archive/*/1/run.json")
    runs = [json.loads(file.read_text()) for file in files]
    stored = [report for run in runs for report in run["diagnostics"].values()]
    stored += [run["turnout_fit"] for run in runs if run.get("turnout_fit")]
    assert {report["method"] for report in stored} == {"nuts", "gaussian"}
    for report in stored:
        written = FitReport.model_validate(report).model_dump(exclude_none=True)
        assert json.dumps(written) == json.dumps(report)


def test_module_imports_no_heavy_library():
    heavy = {"numpy", "scipy", "pandas", "cmdstanpy"}
    code = f"import sys, forecast.domain.fit_report; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
