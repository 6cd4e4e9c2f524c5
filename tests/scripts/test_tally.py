"""scripts/ci/tally.py, on whose count and status CI rests."""

import json
import subprocess
import sys

import pytest

TWO_PASS = "[ RUN      ] a\n[       OK ] a\n[ RUN      ] b\n[       OK ] b\n[==========] 2 test(s) run.\n"
ONE_CRASHES = "[ RUN      ] a\n[       OK ] a\n[ RUN      ] b\n"
PASSES = '<testsuite><testcase name="p"/><testcase name="s"><skipped message="no GPU"/></testcase></testsuite>'
FAILS = '<testsuite><testcase name="p"><failure/></testcase><testcase name="e"><error/></testcase></testsuite>'


@pytest.mark.parametrize(
    ("result", "output", "report", "line"),
    [
        pytest.param("OK", TWO_PASS, PASSES, "3 passed, 0 failed", id="all pass"),
        pytest.param("FAIL", TWO_PASS, PASSES, "3 passed, 1 failed", id="a leak after the tests"),
        pytest.param("FAIL", ONE_CRASHES, PASSES, "2 passed, 1 failed", id="a crash"),
        pytest.param("OK", TWO_PASS, FAILS, "2 passed, 2 failed", id="pytest fails"),
        pytest.param("OK", TWO_PASS, "<testsuite/>", "2 passed, 1 failed", id="pytest runs nothing"),
    ],
)
def test_closing_line(root, tmp_path, result, output, report, line):
    (tmp_path / "unit").write_text(json.dumps({"name": "program", "result": result, "stdout": output}))
    (tmp_path / "end_to_end").write_text(report)
    command = [sys.executable, root / "scripts/ci/tally.py", "unit", "end_to_end"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines()[-1] == line
    assert done.returncode == (not line.endswith(" 0 failed"))
