"""The inference runtimes as contestants. They come from this Python, or else from that of scripts/install-peers."""

import importlib.util
import os
import platform
import sys

import pytest

PACKAGES = {"onnxruntime": "onnxruntime", "openvino": "openvino", "ncnn": "ncnn", "xnnpack": "ai_edge_litert"}
DENSE, FIRST = "--case=mb1ic32ih9oc32kh3ph1", "--case=mb1ic3ih9oc32kh3sh2"
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 kernels")


@pytest.fixture
def verify(bench):
    def run(name, *args, env=None):
        own = {"CONVBIAS_PYTHON": sys.executable} if importlib.util.find_spec(PACKAGES[name]) else {}
        if "unavailable" in (listed := bench("list", name, env=own).stdout) and "pip install" in listed:
            pytest.skip(f"{PACKAGES[name]} is not installed: run scripts/install-peers")
        return bench.rows("verify", name, *args, env=own | (env or {}))

    return run


@pytest.mark.parametrize("name", PACKAGES)
def test_a_runtime_is_right_on_random_layers(verify, name):
    assert [row["status"] for row in verify(name, "--random", 30)] == ["ok"] * 30


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("name", PACKAGES)
def test_a_runtime_takes_more_threads_after_fewer_and_leaves_no_telemetry(verify, tmp_path, name):
    home = tmp_path / "home"
    home.mkdir()
    env = {"XDG_DATA_HOME": os.environ.get("XDG_DATA_HOME", f"{os.environ['HOME']}/.local/share"), "HOME": home}
    rows = verify(name, DENSE, "--threads", "1,2", "--format", "nchw", "--z", env=env)
    assert [(row["status"], row["threads"], row["format"]) for row in rows] == [("ok", n, "nchw") for n in "12"]
    assert not list(home.iterdir())  # where each keeps an identifier or a consent file


@x86_only
def test_onnxruntime_runs_one_fused_node_in_its_blocked_layout(verify):
    dense, first = verify("onnxruntime", DENSE, FIRST, "--z")
    assert dense["variant"] == first["variant"] == "NchwcConv"
    assert dense["format"] in ("nchw88", "nchw1616")
    assert first["src_shape"] == "1,3,9,9"


@x86_only
def test_onnxruntime_keeps_its_own_reorders_for_nchw(verify):
    [row] = verify("onnxruntime", DENSE, "--format", "nchw")
    assert row["variant"] == "NchwcReorderInput+NchwcConv+NchwcReorderOutput"


@x86_only
def test_openvino_computes_in_f32_and_transposes_nothing(verify):
    [row] = verify("openvino", DENSE, "--z")
    assert row["variant"].split("+")[0].endswith("f32")
    assert "Transpose" not in row["variant"]


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_openvino_takes_every_activation_in_each_type(verify, tmp_path, dtype):
    acts = ["identity", "relu", "relu6", "sigmoid", "hswish", "silu", "gelu", "gelu_tanh", "tanh", "leaky_relu"]
    table = tmp_path / "acts.csv"
    table.write_text("name,ic,ih,oc,kh,act\n" + "".join(f"{act},32,9,32,3,{act}\n" for act in acts))
    both = verify("openvino", "naive", "--cases", table, "--dtype", dtype)
    rows = [row for row in both if row["algo"] == "openvino"]
    if "needs a CPU" in rows[0]["reason"]:
        pytest.skip(rows[0]["reason"])
    assert [row["status"] for row in rows] == ["ok"] * len(acts)


@x86_only
def test_ncnn_fuses_the_activation_on_packed_tensors(verify):
    [row] = verify("ncnn", DENSE, "--act", "hswish")
    assert row["variant"] == "Convolution"
    assert row["format"] in ("nchw88", "nchw1616")


def test_a_runtime_declines_a_lower_instruction_set(verify):
    [row, _] = verify("ncnn", "naive", DENSE, "--isa", "generic")
    assert (row["status"], "needs isa" in row["reason"]) == ("declined", True)
