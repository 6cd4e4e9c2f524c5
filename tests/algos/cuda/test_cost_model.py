"""The CUDA cost models against the kept timings, and the program that fits them."""

import lzma
import re
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def fit(root, build_dir, tmp_path):
    """fit(layers, ...) fits a copy of the rates to the timings of those layers, and gives the run and the copy."""
    if not (build_dir / "cuda_model").exists():
        pytest.skip("the CUDA module was not built")
    gpu, *lines = lzma.decompress((root / "scripts/studies/timings/hopper.txt.xz").read_bytes()).decode().splitlines()

    def run(layers, *args):
        timings, table = tmp_path / "timings.txt.xz", tmp_path / "rates.c"
        timings.write_bytes(lzma.compress("\n".join([gpu, *(x for x in lines if re.match(layers, x))]).encode()))
        shutil.copy(root / "algos/cuda/runtime/rates.c", table)
        command = [sys.executable, root / "scripts/studies/fit_cuda_model.py", "--build", build_dir]
        done = subprocess.run([*command, "--timings", timings, "--table", table, *args], capture_output=True, text=True)
        return done, table.read_text()

    return run


def test_a_fit_changes_only_the_rates_that_are_named(fit, root):
    done, table = fit(r"\S+/tf32 ", "--only", "mma.sum", "mma.operand")
    assert done.returncode == 0, done.stderr
    before, after = map(float, re.findall(r"mean regret ([\d.]+)%", done.stdout))
    assert after < before
    old = (root / "algos/cuda/runtime/rates.c").read_text()
    changed = [new.split()[0] for line, new in zip(old.splitlines(), table.splitlines(), strict=True) if line != new]
    assert changed == [".sum", ".operand"]


def test_an_unknown_rate_is_named(fit):
    done, _ = fit("vgg16", "--only", "mma.speed")
    assert done.returncode == 2
    assert "has no mma.speed" in done.stderr


def test_the_rates_are_written_in_the_order_of_their_fields(fit, root, build_dir):
    written = re.findall(r"= ([\d.e+-]+),", (root / "algos/cuda/runtime/rates.c").read_text())
    assert list(map(float, written)) == list(map(float, subprocess.check_output([build_dir / "cuda_model"]).split()))


def test_f32_results_do_not_get_a_tile_that_fills_the_registers(compiled):
    (reason,) = compiled(90, "cuda.gemm:math=tf32", "--case", "mb64ic256ih56oc512kh1sh2")
    pixels, channels, warps = map(int, re.search(r"wgmma tf32 (\d+)x(\d+) warps \dx(\d)", reason).groups())
    assert pixels * channels / (32 * warps) <= 128
