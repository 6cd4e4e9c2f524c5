"""convbias.contrast, verify and tune, and their results."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import convbias
from convbias import flags

np = pytest.importorskip("numpy")
pytest.importorskip("cloudpickle")

QUICK = {"processes": 1, "min_time": 0.01, "max_time": 0.02}


def product(filter, src):
    return np.einsum("oi,nihw->nohw", filter[:, :, 0, 0], src)


@convbias.kernel(options={"scale": [1.0, 0.5]})
def mine(layer, filter, bias, scale):
    if layer.kh > 1:
        raise convbias.Decline("needs <1x1>")
    return lambda src, z, dst: scale * product(filter, src)


@pytest.fixture(scope="module")
def results():
    layer = {"ic": 4, "ih": 5, "oc": 3, "bias": "none", "act": "identity"}
    cases = [{"name": "1", "kh": 1, "count": 3, **layer}, {"name": '=a,"b"', "kh": 3, "stride_h": 2, **layer}]
    return convbias.contrast([mine, "mine:scale=0.5", "naive"], cases=cases, batch=2, z=False, **QUICK)


def test_rows_have_types(results):
    assert [row["status"] for row in results.rows] == ["ok", "wrong", "ok", "declined", "declined", "ok"]
    assert not results.ok
    first, last = results.rows[0], results.rows[-1]
    assert (first["name"], first["count"], first["src_shape"], first["stride_h"]) == ("1", 3, (2, 4, 5, 5), 1)
    assert (last["name"], last["count"], last["stride_h"], last["z"]) == ('=a,"b"', 1, 2, "no")
    assert (type(first["time_us"]), type(last["speedup"]), type(first["flops"])) == (float, float, int)
    assert results.rows[1]["time_us"] is None


def test_tables(results):
    assert "needs <1x1>" in repr(results)
    assert "needs &lt;1x1&gt;</td>" in results._repr_html_()


def test_printing_fits_a_terminal(results, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert max(map(len, repr(results).splitlines())) <= 80 < max(map(len, results.table.splitlines()))
    assert "mine:scale=0.5" in repr(results)


def test_frame(results):
    pytest.importorskip("pandas")
    assert results.to_pandas()["time_us"].count() == 3


def test_plot(results, tmp_path):
    pytest.importorskip("matplotlib")
    assert results.plot(tmp_path / "r.svg", kind="speedup").axes
    assert "mine" in (tmp_path / "r.svg").read_text()


def test_verify_tune_and_files(tmp_path):
    assert convbias.verify(mine, gemm=[(3, 4, 5), "2,2,2"], csv=tmp_path / "r.csv").csv.count("\n") == 3
    assert convbias.tune(mine, gemm=(3, 4, 5), tuning=tmp_path / "t.jsonl").ok
    assert json.loads((tmp_path / "t.jsonl").read_text().splitlines()[0])
    assert [row["status"] for row in convbias.contrast(mine, case="ic1ih5oc1kh3")] == ["declined"]
    with pytest.raises(ValueError, match="nope"):
        convbias.verify("nope", gemm=(3, 4, 5), csv=tmp_path / "r.csv")


@pytest.mark.parametrize(
    ("contestants", "keywords", "error", "message"),
    [
        ([product], {}, TypeError, "@convbias.kernel"),
        ([mine], {"colour": 1}, ValueError, "--colour"),
        (["mine:scale=2"], {}, ValueError, "0.5"),
        ([mine], {"cases": [{"ic": 0, "ih": 1, "oc": 1, "kh": 1}]}, ValueError, r"cases\[0\]: ic must"),
        ([mine], {"cases": []}, ValueError, "empty"),
        ([mine], {"act": False}, ValueError, "act=False: only"),
        ([mine], {"csv_": True}, ValueError, "csv_=True: only"),
        ([mine], {"cases": [{"ic": 1, "ih": 1, "oc": 1, "kh": 1, "bias": None}]}, ValueError, "bias=None could mean"),
        (["mine", "pytorch"], {}, ValueError, "choose from: naive.* mine, torch, .* peers"),
    ],
)
def test_bad_input(contestants, keywords, error, message):
    with pytest.raises(error, match=message):
        convbias.contrast(contestants, gemm=(2, 2, 2), **keywords)


def test_a_taken_name_is_refused_and_spoils_nothing():
    with pytest.raises(ValueError, match="already an algorithm named 'direct'"):
        convbias.verify(convbias.kernel(name="direct")(lambda layer, filter, bias: None), gemm=(2, 2, 2))
    assert convbias.verify(["direct", "mine:scale=1.0"], gemm=(2, 2, 2)).ok


def test_true_and_false_are_never_dropped(bench):
    case = {"ic": 1, "ih": 1, "oc": 1, "kh": 1}
    rows = convbias.verify("naive", cases=[case | {"bias": False}, case | {"bias": True}], sampled=False).rows
    assert [row["bias"] for row in rows] == ["none", "channel"]
    [row] = convbias.verify("naive", cases=case, bias=False, z=True, extreme=True).rows
    assert (row["bias"], row["z"], "--extreme" in row["command"]) == ("none", "yes", True)
    usage = bench("--usage").stdout + bench("verify", "--usage").stdout + bench("tune", "--usage").stdout
    assert set(re.findall(r"\[--([\w-]+)\]", usage)) - {"help", "usage", "version"} == set(flags.SWITCHES)


def test_a_frame_keeps_its_index_and_its_gaps():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"name": ["a", "b"], "n": 3, "ic": 1, "ih": 1, "oc": 1, "kh": 1, "bias": ["none", None]})
    rows = convbias.verify("naive", cases=frame.set_index(["name", "n"])).rows
    assert [(row["name"], row["n"], row["bias"]) for row in rows] == [("a", 3, "none"), ("b", 3, "channel")]
    assert [row["name"] for row in convbias.verify("naive", cases=frame.iloc[1])] == ["b"]


def test_a_kernel_in_text_is_not_taken_for_its_namesake():
    def twin(scale):
        return convbias.kernel(name="twin")(lambda _, filter, bias: lambda src, z, dst: scale * product(filter, src))

    right, wrong = twin(1), twin(2)
    for beside in [], [wrong]:
        with pytest.raises(ValueError, match="two kernels are named twin"):
            convbias.verify([f"{right}:threads=1", *beside], gemm=(2, 2, 2))
    assert convbias.verify([right, f"{right}:threads=1"], gemm=(2, 2, 2)).ok


def test_a_cell_that_runs_again_replaces_its_kernel():
    cell = "@convbias.kernel\ndef cell(layer, filter, bias): return lambda src, z, dst: {} * product(filter, src)"
    scopes = [dict(globals()), dict(globals())]
    for scale, scope in zip((2, 1), scopes, strict=True):
        exec(cell.format(scale), scope)
        text = f"{scope['cell']}:threads=1"
    assert convbias.verify(text, gemm=(2, 2, 2)).ok


def test_a_failure_prints_the_call_that_repeats_it(capsys):
    assert not convbias.verify("mine:scale=0.5", gemm=(3, 4, 5), seed=7, extreme=True).ok
    call = capsys.readouterr().err.partition("To repeat it:")[2].strip()
    assert call.startswith("convbias.verify('mine:scale=0.5', case=")
    assert [(row["status"], row["bias"]) for row in eval(call)] == [("wrong", "none")]


def test_the_manual_s_kernel_is_right_on_all_that_it_takes():
    code = (Path(__file__).parents[2] / "docs/python.md").read_text().split("```")[1].removeprefix("python")
    scope = {"__name__": __name__}
    exec(code.partition("print(")[0].replace("def mine", "def manual"), scope)
    results = convbias.verify(scope["manual"], random=5, case=["ic2ih3oc2kh1ph1", "ic2ih3iw3oc2kh1kw1sw2"])
    assert [row["status"] for row in results].count("ok") == 5
    assert results.ok


def test_bad_kernels():
    with pytest.raises(ValueError, match="format takes"):
        convbias.kernel(format="chw")
    with pytest.raises(TypeError, match=r"\(layer, filter, bias, block\)"):
        convbias.kernel(name="f", options={"block": [1]})(lambda layer, filter, bias: None)
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent"):
        convbias.contrast(convbias.kernel(name="f")(lambda layer, filter, bias: lock), gemm=(2, 2, 2))


SCRIPT = """
import inspect, linecache, pathlib, signal, time, convbias
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
CELL = '''
def sourced(): return "text that is in no file"

@convbias.kernel
def slow(layer, filter, bias):
    assert "in no file" in inspect.getsource(sourced)
    if layer.iw == 2:
        pathlib.Path("stuck").touch()
        time.sleep(100)
    return lambda src, z, dst: src * filter
'''
linecache.cache["<cell>"] = (len(CELL), None, CELL.splitlines(True), "<cell>")
exec(compile(CELL, "<cell>", "exec"))
try:
    convbias.contrast([slow], gemm=["1,1,1", "2,1,1"], max_time=0.05)
except KeyboardInterrupt as interruption:
    print([(row["iw"], row["status"]) for row in interruption.results.rows])
"""


def test_a_cell_keeps_its_source_and_ctrl_c_keeps_the_rows(tmp_path):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, stdout=subprocess.PIPE) as script:
        while script.poll() is None and not (tmp_path / "stuck").exists():
            time.sleep(0.02)
        script.send_signal(signal.SIGINT)
        assert script.communicate(timeout=60)[0] == b"[(1, 'ok')]\n"


def test_a_sibling_file_keeps_the_values_that_the_program_gave_it(tmp_path, monkeypatch):
    (tmp_path / "sibling.py").write_text("BLOCK, sizes = 64, {'m': 1}\ndef tell(sizes=sizes): return BLOCK, sizes\n")
    monkeypatch.syspath_prepend(tmp_path)
    import sibling

    @convbias.kernel
    def telling(layer, filter, bias):
        raise convbias.Decline(str(sibling.tell()))

    sibling.BLOCK, sibling.sizes["m"] = 128, 2
    assert convbias.verify(telling, gemm=(2, 2, 2)).rows[0]["reason"] == "(128, {'m': 2})"
