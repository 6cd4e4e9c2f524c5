"""What the tests of the measuring commands share."""

import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def faulty(root, tmp_path_factory):
    """The flags that load faulty.c."""
    library = tmp_path_factory.mktemp("plugin") / "faulty.so"
    source = Path(__file__).with_name("faulty.c")
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-I", root / "include", source, "-o", library, "-lm"], check=True)
    return ["--plugin", library]
