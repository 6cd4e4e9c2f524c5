"""scripts/studies/fit_model.py, on timings that the cost models themselves give for planted rates."""

import platform
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

MACHINE = ["Scripted-1-2-avx2", "avx2", "32768", "524288", "33554432"]
LAYERS = [f"mb1ic{ic}ih{size}oc{oc}kh1" for ic, size, oc in product((32, 96, 256, 768), (7, 20, 56), (32, 128, 512))]
ROWS = [(layer, "f32", "1", contestant) for layer in LAYERS for contestant in ("direct:path=dense", "strassen")]


def output_of(*command, text=""):
    return subprocess.check_output(command, input=text, text=True)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="describes an x86 CPU")
def test_a_planted_rate_is_found_and_becomes_the_row_of_its_cpu(root, build_dir, tmp_path):
    words = output_of(build_dir / "estimate", MACHINE[0]).split()
    rates = dict(zip(words[1::2], words[2::2], strict=True)) | {"strassen_dst_cycles": "70"}
    question = "\n".join([*map(" ".join, ROWS), "", " ".join(rates.values())])
    cycles = output_of(build_dir / "estimate", *MACHINE, text=question).split()
    lines = [",".join([*row, str(float(own) / 3000)]) for row, own in zip(ROWS, cycles, strict=True)]
    timings, table = tmp_path / "timings.csv", tmp_path / "model.c"
    timings.write_text("\n".join([" ".join(["#", *MACHINE]), "layer,dtype,threads,contestant,us", *lines]))
    shutil.copy(root / "algos/machine/model.c", table)

    command = [sys.executable, root / "scripts/studies/fit_model.py", "scripted", "--build", build_dir]
    command += ["--timings", timings, "--table", table]
    before, after = re.findall(r"error ([\d.]+)%, mean regret ([\d.]+)%", output_of(*command))
    assert float(after[0]) < float(before[0]) / 3
    assert float(after[1]) < float(before[1]) / 3
    written = table.read_text()
    row = re.search(
        r'models\[\] = \{\s*\{.name = "scripted", .cpus = "Scripted-1-2-avx2", GENERIC,(.*?)\}', written, re.S
    )
    assert 45 < float(re.search(r"strassen_dst_cycles = ([\d.]+)", row[1])[1]) < 80
    assert "winograd" not in row[1]
    subprocess.run(["cc", "-fsyntax-only", "-Werror", "-I", root, "-I", root / "include", table], check=True)

    output_of(*command)
    assert table.read_text() == written


@pytest.mark.skipif(platform.system() != "Linux" or platform.machine() != "x86_64", reason="reads x86's cpuinfo")
def test_the_cpu_is_identified_as_linux_does(build_dir):
    text = Path("/proc/cpuinfo").read_text()
    parts = [re.search(rf"^{key}\s*: (\S+)", text, re.M)[1] for key in ("vendor_id", "cpu family", "model")]
    assert output_of(build_dir / "estimate").startswith("-".join(parts) + "-")
