"""pandas' own tests of `apply` and `map` with an engine, run from the installed package on ours."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tabular_checks import pd

FILES = ["apply/test_frame_apply.py", "apply/test_series_apply.py", "series/methods/test_map.py"]


@pytest.mark.cpu_only
@pytest.mark.heavy
def test_they_pass(tmp_path):
    tests = Path(pd.__file__).parent / "tests"
    (tmp_path / "pytest.ini").write_text("[pytest]\nfilterwarnings = ignore\n")
    options = ["-q", "-p", "as_mock_engine", "-p", "no:cacheprovider", "-c", tmp_path / "pytest.ini"]
    path = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            *options,
            "--confcutdir",
            tests.parent,
            *(tests / it for it in FILES),
        ],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 40  # pandas skips some without Numba.
