"""scripts/ci/cycles.py, which keeps the includes pointing one way."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("includes", "complaint"),
    [
        ({"algos/a/x.c": "algos/b/x.h", "algos/b/x.h": "layouts/x.h"}, ""),
        ({"algos/a/x.c": "algos/b/x.h", "algos/b/x.c": "algos/c/x.h", "algos/c/x.c": "algos/a/x.h"}, "a cycle"),
        ({"reports/x.c": "algos/x.h"}, "reports/ may not use algos/"),
    ],
)
def test_only_includes_that_point_one_way_pass(root, tmp_path, includes, complaint):
    for name, header in includes.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')
    command = [sys.executable, root / "scripts/ci/cycles.py", *includes]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == bool(complaint)
    assert complaint in done.stderr
