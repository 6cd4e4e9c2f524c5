"""The installation, as someone sees it who has no checkout."""

import os
import shutil
import subprocess

import pytest

CASE = ("--case", "ic16ih8oc16kh3ph1")
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


def elf_files(prefix):
    files = (path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def test_every_module_that_was_built_is_installed(prefix, build_dir):
    assert {path.name for path in prefix.rglob("*.so")} == {path.name for path in build_dir.glob("libconvbias*.so")}


def test_the_command_and_modules_load_the_installed_library(prefix):
    users = [path for path in elf_files(prefix) if not path.name.startswith("libconvbias.so")]
    assert prefix / "bin/bench_convbias" in users
    for path in users:
        libraries = subprocess.check_output(["ldd", path], text=True)
        assert "not found" not in libraries
        assert f"=> {prefix}/" in next(line for line in libraries.splitlines() if "libconvbias.so" in line)


def test_no_installed_file_names_the_checkout(prefix, root):
    """So it may be deleted. A oneDNN from scripts/fetch-onednn lies outside it."""
    files = [path for path in prefix.rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if os.fsencode(f"{root}/") in path.read_bytes()] == []


def test_a_moved_installation_runs_from_any_folder(prefix, installed, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "another place", symlinks=True)
    installed.path = tmp_path / "link"
    installed.path.symlink_to(moved / "bin/bench_convbias")
    rows = installed.rows("winograd", "im2col", *CASE, "--max-time", 0.05, cwd="/")
    assert [(row["algo"], row["status"]) for row in rows] == [("winograd", "ok"), ("im2col", "ok")]
    assert len(installed("cases", "--suite", "vgg16", cwd="/").stdout.splitlines()) == 1 + 9


@pytest.mark.parametrize("compiler", [("cc", "-xc", "-std=c11"), ("c++", "-xc++", "-std=c++11")], ids=["c", "c++"])
def test_each_header_compiles_alone(prefix, pkg_config, compiler, tmp_path):
    headers = sorted(path.name for path in (prefix / "include/convbias").iterdir())
    assert "convbias.h" in headers
    flags = pkg_config("--cflags")
    for header in headers:
        source = f"#include <convbias/{header}>\n" * 2
        command = [*compiler, *STRICT, *flags, "-fsyntax-only", "-"]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)


def test_the_examples_build_and_those_that_are_programs_run(root, pkg_config, tmp_path):
    programs = 0
    for source in shutil.copytree(root / "docs/examples", tmp_path / "examples").glob("*.c"):
        is_program = "int main(" in source.read_text()
        kind = pkg_config("--libs") if is_program else ["-shared", "-fPIC"]
        built = tmp_path / source.stem
        command = ["cc", "-std=c11", "-O2", "-fopenmp", *STRICT, *pkg_config("--cflags"), source, "-o", built, *kind]
        subprocess.run(command, cwd=tmp_path, check=True)
        if is_program:
            assert subprocess.check_output([built], cwd=tmp_path)
            programs += 1
    assert programs


def test_pkg_config_has_the_commands_version(installed, pkg_config):
    assert pkg_config("--modversion")[0] in installed("--version").stdout.split()
