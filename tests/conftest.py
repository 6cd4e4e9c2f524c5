"""Fixtures for the end-to-end tests, which use the command as a user does.

CONVBIAS_BUILD names the build folder (default: build/). CONVBIAS_PREFIX names an installation to test in place of a
temporary one.
"""

import csv
import io
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Some machines set it for every program, which would hold im2col to one instruction set.
os.environ.pop("OPENBLAS_CORETYPE", None)


class Command:
    """Runs one bench_convbias, by default in the test's temporary folder."""

    def __init__(self, path, cwd):
        self.path = path
        self.cwd = cwd

    def __call__(self, *args, status=0, env=None, **options):
        """Fails unless it exits with `status` (None: any). `env` is added to ours; `options` go to subprocess.run."""
        command = [str(self.path), *map(str, args)]
        options = {"cwd": self.cwd, "timeout": 300, "text": True, "capture_output": True, **options}
        added = {name: str(value) for name, value in (env or {}).items()}
        done = subprocess.run(command, env={**os.environ, **added}, check=False, **options)
        assert status in (None, done.returncode), (
            f"{shlex.join(command)}\nexited {done.returncode}, not {status}\n{done.stdout}\n{done.stderr}"
        )
        return done

    def rows(self, *args, **options):
        """The rows that `--csv -` prints, as dictionaries."""
        return list(csv.DictReader(io.StringIO(self(*args, "--csv", "-", **options).stdout)))


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def build_dir():
    path = ROOT / os.environ.get("CONVBIAS_BUILD", "build")
    assert (path / "bench_convbias").exists(), f"{path} has no bench_convbias: run scripts/test, or set CONVBIAS_BUILD"
    return path


@pytest.fixture
def bench(build_dir, tmp_path):
    """The built command."""
    return Command(build_dir / "bench_convbias", tmp_path)


@pytest.fixture(scope="session")
def shared():
    """Reference data that lies beside the checkout and is not distributed with it."""
    path = ROOT.parent / "shared"
    if not (path / "deduce.jsonl").exists():
        pytest.skip("../shared is absent")
    return path


@pytest.fixture(scope="session")
def prefix(request, tmp_path_factory):
    """The folder that holds an installation's bin/, include/, lib/ and share/."""
    if "CONVBIAS_PREFIX" in os.environ:
        return Path(os.environ["CONVBIAS_PREFIX"])
    build = request.getfixturevalue("build_dir")
    destdir = tmp_path_factory.mktemp("installed")
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", destdir], check=True)
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    return destdir / next(option["value"] for option in options if option["name"] == "prefix").lstrip("/")


@pytest.fixture
def installed(prefix, tmp_path):
    """The installed command."""
    return Command(prefix / "bin/bench_convbias", tmp_path)


@pytest.fixture(scope="session")
def pkg_config(prefix):
    """pkg_config("--cflags", "--libs") gives the installation's flags as a list."""
    folder = next(prefix.rglob("convbias.pc")).parent

    def flags(*args):
        command = ["pkg-config", f"--define-variable=prefix={prefix}", *args, "convbias"]
        return shlex.split(subprocess.check_output(command, env={**os.environ, "PKG_CONFIG_PATH": folder}, text=True))

    return flags


@pytest.fixture
def convolve(bench, tmp_path):
    """`run` on NumPy arrays given as src, filter, bias and z. It gives dst's bytes, or None for an allowed decline."""

    def run(*args, may_decline=False, **tensors):
        for name, tensor in tensors.items():
            if tensor is not None:
                tensor.tofile(tmp_path / name)
                args += (f"--{name}-file", name)
        done = bench("run", *args, "--dst-file", "dst", status=None)
        if may_decline and ": declined: " in done.stderr:
            return None
        assert done.returncode == 0, f"{args}\n{done.stderr}"
        return (tmp_path / "dst").read_bytes()

    return run
