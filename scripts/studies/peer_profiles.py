"""Each runtime's time in the harness, over the time that its own profiler gives the same layer.

    PYTHON scripts/studies/peer_profiles.py [--threads N] [--peers A,B] CASES

PYTHON has the peers' packages. The profiled model is the plain one that a user would write, in nchw and with all its
reorders, on the runtime's own tensors; only the nodes between the reorders are counted. The wheels of ncnn and LiteRT
have no profiler, so theirs is the time of the whole call: an Extractor on a packed input, and an Interpreter.
Both sides are timed in turn, several times, and a layer's ratio is that of their least medians.
"""

import argparse
import csv
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import numpy as np

from convbias import Layer, native
from convbias.layer import word

RUNS = 101  # the first dozen of a short layer are up to half again as slow


def random(shape: Any) -> Any:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e6 * (time.perf_counter() - start)


def onnxruntime(peer: Any, layer: Layer, filter: Any, bias: Any) -> float:
    options = peer.ort.SessionOptions()
    options.intra_op_num_threads, options.enable_profiling = layer.threads, True
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = f"{folder}/profile"
        session = peer.start(peer.model_of(layer, filter, bias), options)
        feed = {"src": random(layer.src_shape)}
        for _ in range(RUNS):
            session.run(None, feed)
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes: dict[str, list[float]] = {}
    for event in events:
        if event["cat"] == "Node" and not event["args"]["op_name"].startswith("Reorder"):
            nodes.setdefault(event["name"], []).append(event["dur"])
    return sum(map(statistics.median, nodes.values()))


def openvino(peer: Any, layer: Layer, filter: Any, bias: Any) -> float:
    """Its counters are means over all runs, so each run's time is what it added to their sum."""
    settings = {"INFERENCE_NUM_THREADS": layer.threads, "INFERENCE_PRECISION_HINT": "f32", "PERF_COUNT": True}
    request = peer.core().compile_model(peer.model_of(layer, filter, bias), "CPU", settings).create_infer_request()
    request.input_tensors[0].data[:] = random(layer.src_shape)
    sums = [0.0]
    for runs in range(1, RUNS + 1):
        request.infer(share_outputs=True)
        nodes = [node for node in request.profiling_info if node.node_type != "Reorder"]
        sums.append(runs * 1e6 * sum(node.real_time.total_seconds() for node in nodes))
    return float(np.median(np.diff(sums)))


def ncnn(peer: Any, layer: Layer, filter: Any, bias: Any) -> float:
    net, pools = peer.ncnn.Net(), (peer.ncnn.UnlockedPoolAllocator(), peer.ncnn.PoolAllocator())
    net.opt.num_threads = layer.threads
    peer.load(net, layer, filter, bias)
    plain = random(layer.src_shape[1:])
    src = peer.ncnn.convert_packing(peer.ncnn.Mat(plain).clone(), peer.pack_of(layer.ic, net.layers()[1]))

    def extract() -> None:
        with net.create_extractor() as extractor:
            extractor.set_blob_allocator(pools[0])
            extractor.set_workspace_allocator(pools[1])
            extractor.input("t0", src)
            extractor.extract(f"t{len(net.layers()) - 1}", peer.ncnn.Mat(), type=1)  # which leaves it packed

    return statistics.median(timed(extract) for _ in range(RUNS))


def xnnpack(peer: Any, layer: Layer, filter: Any, bias: Any) -> float:
    chain = peer.chain_of(layer, filter, bias)
    chain.graph.inputs, chain.graph.outputs = chain.graph.outputs, []
    with peer.silence():
        interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(
            model_content=chain.packed(), num_threads=layer.threads
        )
        interpreter.allocate_tensors()
    interpreter.set_tensor(0, random([layer.n, layer.ih, layer.iw, layer.ic]))
    return statistics.median(timed(interpreter.invoke) for _ in range(RUNS))


PROFILERS = {profiler.__name__: profiler for profiler in (onnxruntime, openvino, ncnn, xnnpack)}


def harness_us(name: str, header: str, case: str, threads: int) -> float:
    flags = ["--cases=-", f"--threads={threads}", "--processes=1", "--min-time=0.05", "--max-time=0.05", "--csv=-"]
    command = [sys.executable, str(native.PACKAGE / "host/launch.py"), "bench_convbias", name, *flags]
    done = subprocess.run(command, input=f"{header}\n{case}\n", text=True, capture_output=True, check=True)
    return float(next(csv.DictReader(done.stdout.splitlines()))["time_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--peers", default=",".join(PROFILERS))
    options, cases = parser.parse_known_args()
    header, *lines = subprocess.check_output([native.command(), "cases", *cases], text=True).splitlines()
    print("peer,case,harness_us,profiler_us,ratio")
    for name in options.peers.split(","):
        peer, ratios = importlib.import_module(f"convbias.peers.{name}"), []
        for line, row in zip(lines, csv.DictReader([header, *lines]), strict=True):
            fields = {column: int(text) if text.isdigit() else word(text) for column, text in row.items()}
            layer = Layer(
                **fields | {"act_alpha": float(row["act_alpha"] or 0)}, format="nchw", threads=options.threads
            )
            weights = random(layer.filter_shape), random(layer.bias_shape)
            turns = [
                (harness_us(name, header, line, options.threads), PROFILERS[name](peer, layer, *weights))
                for _ in range(options.turns)
            ]
            ours, theirs = map(min, zip(*turns, strict=True))
            ratios.append(ours / theirs)
            print(f"{name},{row['name']},{ours:.1f},{theirs:.1f},{ratios[-1]:.3f}", flush=True)
        print(f"{name},geometric mean,,,{statistics.geometric_mean(ratios):.3f}", flush=True)


if __name__ == "__main__":
    main()
