"""What the tests of the measuring commands share."""

import subprocess
from pathlib import Path

import pytest


def build_plugin(root, folder, name, *flags):
    library = folder / f"{name}.so"
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", *flags, "-shared", "-fPIC", "-I", root / "include", source, "-o", library, "-lm"], check=True)
    return ["--plugin", library]


@pytest.fixture(scope="session")
def faulty(root, tmp_path_factory):
    """The flags that load faulty.c."""
    return build_plugin(root, tmp_path_factory.mktemp("plugin"), "faulty", "-O1")


@pytest.fixture(scope="session")
def dw3x3(root, tmp_path_factory):
    """The flags that load dw3x3.c."""
    if not {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("dw3x3.c needs AVX2")
    return build_plugin(root, tmp_path_factory.mktemp("plugin"), "dw3x3", "-O2", "-mavx2", "-mfma", "-fopenmp")


@pytest.fixture(scope="session")
def narrow(root, tmp_path_factory):
    """The flags that load narrow.c."""
    return build_plugin(root, tmp_path_factory.mktemp("plugin"), "narrow", "-O1")


@pytest.fixture(scope="session")
def lazy(root, tmp_path_factory):
    """The flags that load lazy.c."""
    return build_plugin(root, tmp_path_factory.mktemp("plugin"), "lazy", "-O2", "-fopenmp")
