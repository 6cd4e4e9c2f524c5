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
from itertools import permutations
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Rows = list[dict[str, str]]

SELF_CASES = {"depthwise": "g256mb1ic256ih14oc256kh3ph1", "dense": "mb1ic64ih28oc64kh3ph1"}
PLANTED_PIXELS = [250, 2000, 9000]
SCALING = ["--bias", "none", "--act", "identity"]
TIME_COLUMNS = ["time_us", "time_low_us", "time_high_us"]
SPEEDUP_COLUMNS = ["speedup", "speedup_low", "speedup_high"]


@dataclass
class Harness:
    bench: str
    folder: Path
    trials: int | None

    def run(self, *args: object) -> subprocess.CompletedProcess[str]:
        command = [self.bench, *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise SystemExit(f"{' '.join(command)} exited {done.returncode}\n{done.stderr}")
        return done

    def contrast(self, *args: object) -> Rows:
        return list(csv.DictReader(io.StringIO(self.run(*args, "--csv", "-").stdout)))

    def planted(self, name: str, passes: int) -> list[str]:
        """The flags that load a build of planted.c."""
        library, source = self.folder / f"{name}.so", ROOT / "scripts/studies/planted.c"
        flags = ["-O2", "-shared", "-fPIC", f"-DPASSES={passes}", f"-I{ROOT}/include"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        return ["--plugin", f"{name}={library}"]

    def gate_fails(self, old: Rows, new: Rows) -> bool:
        for name, rows in (("old.csv", old), ("new.csv", new)):
            with (self.folder / name).open("w", newline="", encoding="utf-8") as stream:
                writer = csv.DictWriter(stream, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
        return self.run("compare", self.folder / "old.csv", self.folder / "new.csv").returncode == 1


def median_us(rows: Rows) -> float:
    return statistics.median(float(row["time_us"]) for row in rows)


def against_itself(harness: Harness) -> Iterator[tuple[str, str]]:
    for name, case in SELF_CASES.items():
        rows = harness.contrast("direct", "direct", *["--case", case] * (harness.trials or 100))[::2]
        false = sum(row["verdict"] in ("faster", "slower") for row in rows)
        covered = sum(float(row["speedup_low"]) <= 1 <= float(row["speedup_high"]) for row in rows)
        what = f"A against itself, {name}, {median_us(rows):.0f} µs"
        yield what, f"{false} of {len(rows)} false; {covered / len(rows):.1%} cover 1.0"


def honest_rows(harness: Harness) -> Iterator[tuple[str, str]]:
    contestants = ["auto", "direct", "direct:dtype=bf16", "auto:dtype=s8", "auto:threads=2", "onednn"]
    suites = [flag for suite in ("edges", "odd", "grouped") for flag in ("--suite", suite)]
    rows: Rows = []
    for seed in range(harness.trials or 8):
        rows += harness.contrast(*contestants, *suites, "--seed", seed, "--max-time", 0.02, "--processes", 1)
    rows = [row for row in rows if row["status"] != "declined"]
    yield "Honest rows that are not `ok`", f"{sum(row['status'] != 'ok' for row in rows)} of {len(rows)}"


def planted_slowdown(harness: Harness) -> Iterator[tuple[str, str]]:
    trials = harness.trials or 10
    for passes in (103, 100):
        plugins = [*harness.planted("new", passes), *harness.planted("old", 100)]
        for pixels in PLANTED_PIXELS:
            flags = [*plugins, "--case", f"mb1ic1oc1ih1kh1iw{pixels}kw1", *SCALING, "--fail-above", 2, "--csv", "-"]
            runs = [harness.run("new.passes", "old.passes", *flags) for _ in range(trials)]
            time_us = median_us(list(csv.DictReader(io.StringIO(runs[0].stdout))))
            what = f"`--fail-above 2` on a build {passes - 100}% slower, {time_us:.0f} µs"
            yield what, f"{sum(run.returncode for run in runs)} of {trials} fail"


def slowed(rows: Rows, factor: float, contestants: set[int], case: int | None = None) -> Rows:
    """The run of two contestants, had those taken `factor` times as long on that case, or on all."""
    edited = [dict(row) for row in rows]
    for index, row in enumerate(edited):
        if case in (None, index // 2):
            own, baseline = (factor if place in contestants else 1 for place in (index % 2, 1))
            row |= {column: str(float(row[column]) * own) for column in TIME_COLUMNS}
            row |= {column: str(float(row[column]) * baseline / own) for column in SPEEDUP_COLUMNS}
    return edited


def overlap(pairs: list[tuple[Rows, Rows]], columns: list[str], step: int) -> str:
    _, low, high = columns
    overlaps = [
        float(a[low]) <= float(b[high]) and float(b[low]) <= float(a[high])
        for old, new in pairs
        for a, b in zip(old[::step], new[::step], strict=True)
    ]
    return f"{statistics.mean(overlaps):.1%}"


def reruns(harness: Harness) -> Iterator[tuple[str, str]]:
    runs = [harness.contrast("direct", "onednn", "--suite", "mobilenetv1") for _ in range(harness.trials or 5)]
    pairs = list(permutations(runs, 2))
    yield "Two runs' intervals of a speed-up overlap", overlap(pairs, SPEEDUP_COLUMNS, 2)
    yield "Two runs' intervals of a time overlap", overlap(pairs, TIME_COLUMNS, 1)
    for what, factor, contestants, is_one_case in [
        ("nothing changed", 1, {0}, False),
        ("one layer of the contestant 25% slower", 1.25, {0}, True),
        ("one layer of the baseline 25% slower", 1.25, {1}, True),
        ("all layers of the contestant 10% slower", 1.1, {0}, False),
        ("all layers of both 10% slower", 1.1, {0, 1}, False),
    ]:
        failures = sum(
            harness.gate_fails(old, slowed(new, factor, contestants, i % (len(new) // 2) if is_one_case else None))
            for i, (old, new) in enumerate(pairs)
        )
        yield f"`compare`, {what}", f"{failures} of {len(pairs)} fail"


def overhead(harness: Harness) -> Iterator[tuple[str, str]]:
    rows = harness.contrast("planted.ten-us", *harness.planted("planted", 1), "--gemm", "1,1,1")
    yield "A kernel that waits 10 µs", f"{median_us(rows):.3f} µs"


def whole_network(harness: Harness) -> Iterator[tuple[str, str]]:
    start = time.monotonic()
    harness.contrast("direct", "onednn", "--suite", "resnet50")
    yield "`direct onednn --suite resnet50`", f"{time.monotonic() - start:.1f} s"


EXPERIMENTS = {
    "self": against_itself,
    "honest": honest_rows,
    "planted": planted_slowdown,
    "reruns": reruns,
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
        "--trials", type=int, help="in place of 100 against itself, 8 seeds, 10 of each slowdown, 5 reruns"
    )
    parser.add_argument("--bench", default=str(ROOT / "build/bench_convbias"), help="the command to measure")
    args = parser.parse_args()
    names = args.only or list(EXPERIMENTS)
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(args.bench, Path(folder), args.trials)
        if args.busy:
            with busy_process(int(harness.contrast("naive", "--gemm", "1,1,1")[0]["cpus"])):
                report(harness, names)
        else:
            report(harness, names)


if __name__ == "__main__":
    main()
