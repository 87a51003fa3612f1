"""The package works outside the checkout. Its dependencies come from this environment."""

import site
import subprocess
import sys

from uv import find_uv_bin

from tests.support.sandbox import ROOT, crawl_directory


def test_demo_runs_from_an_installed_wheel(tmp_path, monkeypatch):
    for name in ("PYTHONPATH", "PREFECT_API_URL"):
        monkeypatch.delenv(name, raising=False)

    def run_process(*command):
        return subprocess.run(
            command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    uv, python = find_uv_bin(), tmp_path / "env/bin/python"
    # `uv build` makes the wheel from the source distribution, so both must be complete.
    run_process(uv, "build", "-q", "--out-dir", tmp_path, ROOT)
    (package,) = tmp_path.glob("*.whl")
    run_process(uv, "venv", "-q", "--python", sys.executable, "env")
    run_process(uv, "pip", "install", "-q", "--no-deps", "--compile", "--python", python, package)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(
        site.getsitepackages()[0]
    )
    assert run_process(python, "-c", "import forecast; print(forecast.__file__)").startswith(
        str(tmp_path)
    )
    run_process(tmp_path / "env/bin/forecast", "demo")
    pages = crawl_directory(tmp_path / "forecast-demo/public")
    assert b"How the forecast has moved" in pages["index.html"] and len(pages) > 121
    assert "coalitions.html" in crawl_directory(tmp_path / "forecast-demo/lists/public")
    assert b"Who reaches" in (tmp_path / "forecast-demo/two-round/public/index.html").read_bytes()
    assert b"Rehearsal" in (tmp_path / "forecast-demo/rehearsal/public/index.html").read_bytes()
    assert b"Overhang" in crawl_directory(tmp_path / "forecast-demo/mixed/public")["index.html"]
