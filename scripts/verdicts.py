#!/usr/bin/env python3
"""Measures how far bench_convbias's verdicts can be trusted, and prints a Markdown row for each figure."""

import argparse
import csv
import io
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Rows = list[dict[str, str]]

SELF_CASES = {"depthwise": "g256mb1ic256ih14oc256kh3ph1", "dense": "mb1ic64ih28oc64kh3ph1"}
SWAP_CASES = ["mb1ic64ih28oc64kh3ph1", "mb1ic256ih14oc256kh1", "mb1ic128ih56oc128kh3ph1"]
PLANTED_US = [20, 1000, 20000]


@dataclass
class Harness:
    bench: str
    plugin: Path
    trials: int | None

    def contrast(self, *args: object) -> Rows:
        command = [self.bench, *map(str, args), "--plugin", str(self.plugin), "--csv", "-"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} exited {done.returncode}\n{done.stderr}")
        return list(csv.DictReader(io.StringIO(done.stdout)))

    def repeated(self, usual_trials: int, case: str, *args: object) -> Rows:
        """The first of two contestants' rows, when one case is measured afresh many times."""
        return self.contrast(*args, *["--case", case] * (self.trials or usual_trials))[::2]


def median_us(rows: Rows) -> float:
    return statistics.median(float(row["time_us"]) for row in rows)


def against_itself(harness: Harness) -> Iterator[tuple[str, str]]:
    for name, case in SELF_CASES.items():
        rows = harness.repeated(300, case, "direct", "direct")
        false = sum(row["verdict"] in ("faster", "slower") for row in rows)
        covered = sum(float(row["speedup_low"]) <= 1 <= float(row["speedup_high"]) for row in rows)
        what = f"A against itself, {name}, {median_us(rows):.0f} µs"
        yield what, f"{false} of {len(rows)} false; {covered / len(rows):.1%} cover 1.0"


def planted_slowdown(harness: Harness) -> Iterator[tuple[str, str]]:
    flags = ["--bias", "none", "--act", "identity"]

    def image(pixels: float) -> str:
        return f"mb1ic1oc1ih1kh1iw{round(pixels)}kw1"

    for wanted_us in PLANTED_US:
        pixels = 500.0
        for _ in range(2):
            rows = harness.contrast("planted:passes=20", "--case", image(pixels), *flags)
            pixels *= (wanted_us / median_us(rows)) ** 0.5
        case = image(pixels)
        rows = harness.repeated(30, case, "planted:passes=21", "planted:passes=20", *flags, "--max-time", 5)
        found = sum(row["verdict"] == "slower" for row in rows)
        yield f"5% slowdown, {median_us(rows):.0f} µs", f"{found} of {len(rows)} `slower`"


def swapped(harness: Harness) -> Iterator[tuple[str, str]]:
    """The same order is also run twice, because a shared machine changes the true ratio between any two runs."""

    def agreeing(ratios: list[float]) -> str:
        return f"{sum(abs(ratio - 1) <= 0.02 for ratio in ratios)} of {len(ratios)}"

    for threads in (1, 2):
        for peer in ("im2col", "onednn"):
            repeats, swaps = [], []
            for case in SWAP_CASES * (harness.trials or 4):
                first, again, back = (
                    float(harness.contrast(*order, "--case", case, "--threads", threads)[0]["speedup"])
                    for order in (("direct", peer), ("direct", peer), (peer, "direct"))
                )
                repeats.append(again / first)
                swaps.append(again * back)
            what = f"`direct` and `{peer}` swapped, `--threads {threads}`"
            bias = statistics.median(swaps) - 1
            yield what, f"{agreeing(swaps)} within 2% (not swapped: {agreeing(repeats)}); median {bias:+.1%}"


def overhead(harness: Harness) -> Iterator[tuple[str, str]]:
    rows = harness.contrast("ten-us", "--gemm", "1,1,1")
    yield "A kernel that waits 10 µs", f"{median_us(rows):.3f} µs"


def whole_network(harness: Harness) -> Iterator[tuple[str, str]]:
    start = time.monotonic()
    harness.contrast("direct", "onednn", "--suite", "resnet50")
    yield "`direct onednn --suite resnet50`", f"{time.monotonic() - start:.1f} s"


EXPERIMENTS = {
    "self": against_itself,
    "planted": planted_slowdown,
    "swap": swapped,
    "overhead": overhead,
    "network": whole_network,
}


@contextmanager
def busy_process(cpu: int) -> Iterator[None]:
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as process:
        try:
            os.sched_setaffinity(process.pid, {cpu})
            yield
        finally:
            process.kill()


def report(harness: Harness, names: list[str]) -> None:
    for name in names:
        for what, figure in EXPERIMENTS[name](harness):
            print(f"| {what} | {figure} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=EXPERIMENTS, help="run this experiment, not all")
    parser.add_argument("--busy", action="store_true", help="keep a busy process on the first thread's CPU")
    parser.add_argument(
        "--trials", type=int, help="in place of 300 against itself, 30 of each slowdown, 4 of each swap"
    )
    parser.add_argument("--bench", default=str(ROOT / "build/bench_convbias"), help="the command to measure")
    args = parser.parse_args()
    names = args.only or list(EXPERIMENTS)
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(args.bench, Path(folder, "planted.so"), args.trials)
        source = ROOT / "scripts/studies/planted.c"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", harness.plugin], check=True
        )
        if args.busy:
            with busy_process(int(harness.contrast("naive", "--gemm", "1,1,1")[0]["cpus"])):
                report(harness, names)
        else:
            report(harness, names)


if __name__ == "__main__":
    main()
