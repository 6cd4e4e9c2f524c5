"""The installed convbias-plot."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest


@pytest.fixture
def plot(prefix, tmp_path):
    def run(*args, status=0):
        command = [sys.executable, prefix / "bin/convbias-plot", *args]
        done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


def texts_of(path):
    return ["".join(node.itertext()).strip() for node in ElementTree.parse(path).findall(".//{*}text")]


def test_a_sweep_gets_all_three_panels_and_names_stay_text(plot, results, tmp_path):
    names = ["=cmd()", r"$\frac{a}$ <b>&", "a\x01b"]
    cases = [
        results.case(i, {"a": 100 / threads, "b": 300}, name=name, threads=threads, sweep=f"threads={threads}")
        for threads in [1, 2]
        for i, name in enumerate(names)
    ]
    assert plot(results.write("r.csv", *cases).name).stdout == "r.svg\n"
    assert {
        *["Speed-up by layer", "Roofline", "Thread scaling", "a vs b on Test CPU", "a threads=2", "a", "b"],
        *["=cmd()", r"$\frac{a}$ <b>&", r"a\x01b", "f32, 2 threads: 100000 GFLOPS, 500 GB/s"],
    } <= set(texts_of(tmp_path / "r.svg"))


def test_one_panel_as_png(plot, network, tmp_path):
    plot(network, "--kind", "speedup", "-o", "r.png")
    picture = (tmp_path / "r.png").read_bytes()
    assert (picture[:4], int.from_bytes(picture[16:20], "big")) == (b"\x89PNG", 780)


def test_refusals(plot, network, tmp_path):
    assert "several thread counts" in plot(network, "--kind", "scaling", status=2).stderr
    assert ".svg or .png" in plot(network, "-o", network, status=2).stderr
    assert "No such file" in plot("absent.csv", status=2).stderr
    assert list(tmp_path.iterdir()) == [network]
