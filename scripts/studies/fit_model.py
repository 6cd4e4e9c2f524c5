#!/usr/bin/env python3
"""Times random layers, fits the cost models' rates to them, and adds this CPU's row to algos/machine/model.c."""

import argparse
import re
import subprocess
import sys
import textwrap
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from model_timings import Timing, Timings, time_layers
from scipy.optimize import least_squares

ROOT = Path(__file__).resolve().parents[2]
Array = Any

STARTING_ROWS = ("generic", "intel_server", "zen_adders", "zen5_adders")
NOISE = 0.05  # of a log time; a larger miss counts only in proportion
LEVEL_WEIGHT = 0.3  # what all of a layer's estimates miss alike changes no pick
PULL = 0.2  # towards the starting rates, which so stay where the timings say little
STEP = 0.02  # of a log rate, for slopes


def output_of(*command: object, text: str = "") -> str:
    return subprocess.run(list(map(str, command)), input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass
class Sample:
    """Some layers' timings, beside what the C cost models say of them."""

    estimator: list[object]
    rows: list[Timing]

    def __post_init__(self) -> None:
        self.log_us = np.log([row.us for row in self.rows])
        self.layers = np.unique([row.layer for row in self.rows], return_inverse=True)[1]

    def log_cycles(self, rate_sets: Array) -> Array:
        lines = [f"{row.layer} {row.dtype} {row.threads} {row.contestant}" for row in self.rows]
        lines += ["", *(" ".join(map(str, rates)) for rates in rate_sets)]
        return np.log(np.loadtxt(output_of(*self.estimator, text="\n".join(lines)).splitlines(), ndmin=2))

    def residuals(self, log_cycles: Array) -> Array:
        """The length of a cycle is whatever fits best."""
        misses = log_cycles - self.log_us
        levels = (np.bincount(self.layers, misses) / np.bincount(self.layers))[self.layers]
        return misses - levels + LEVEL_WEIGHT * (levels - levels.mean())

    def scores(self, rates: Array) -> tuple[float, float, float]:
        """The estimates' mean error, and the mean and worst regret: how much slower a pick is than the fastest."""
        (log_cycles,) = self.log_cycles([rates])
        misses = log_cycles - self.log_us
        rivals = [self.layers == layer for layer in np.flatnonzero(np.bincount(self.layers) > 1)]
        regrets = [self.log_us[own][log_cycles[own].argmin()] - self.log_us[own].min() for own in rivals]
        return np.expm1(np.abs(misses - np.median(misses)).mean()), np.expm1(np.mean(regrets)), np.expm1(max(regrets))


def fit(sample: Sample, start: Array, pull: Array = PULL) -> Array:
    """Each rate is scaled by a positive factor, so a 0 stays."""

    def residuals(points: Array) -> Array:
        estimates = sample.log_cycles(start * np.exp(points))
        return np.hstack([[sample.residuals(own) for own in estimates], pull * points])

    def slopes(point: Array) -> Array:
        around = residuals(np.vstack([point, point + STEP * np.eye(len(point))]))
        return (around[1:] - around[0]).T / STEP

    def robust_but_for_the_pull(squares: Array) -> Array:
        root = np.sqrt(1 + squares)
        loss = np.array([2 * (root - 1), 1 / root, -0.5 / root**3])
        loss[:, -len(start) :] = [squares[-len(start) :], np.ones_like(start), np.zeros_like(start)]
        return loss

    best = least_squares(
        lambda point: residuals(point[None])[0],
        np.zeros_like(start),
        slopes,
        loss=robust_but_for_the_pull,
        f_scale=NOISE,
        ftol=1e-3,
        max_nfev=20,
    )
    return np.array([float(f"{rate:.3g}") for rate in start * np.exp(best.x)])


def write_row(table: Path, name: str, values: list[str]) -> None:
    """It goes first, in place of any of the same name."""
    row = textwrap.fill(", ".join(value.replace(" ", "~") for value in values), 114, break_on_hyphens=False)
    row = "    {" + row.replace("\n", "\n     ").replace("~", " ") + "},\n"
    others = re.sub(rf' *\{{\.name = "{name}",[^}}]*\}},\n', "", table.read_text())
    head, opening, rest = others.partition("models[] = {\n")
    table.write_text(head + opening + row + rest)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the row and its timings, such as zen5")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--layers", type=int, default=400, help="how many to time (400)")
    parser.add_argument("--dtypes", default="f32", help="each layer gets one of these, such as f32,bf16,u8 (f32)")
    parser.add_argument("--threads", default="1", help="each layer gets one of these, such as 1,8 (1)")
    parser.add_argument("--timings", type=Path, help="fitted if it exists, else written (timings/NAME.csv here)")
    parser.add_argument("--table", type=Path, default=ROOT / "algos/machine/model.c", help="the file of rows")
    args = parser.parse_args()
    if not re.fullmatch(r"[a-z0-9_]+", args.name) or args.name in STARTING_ROWS:
        parser.error("the name needs lower-case letters, digits or _, and cannot be that of a starting row")
    if args.layers < 50:
        parser.error("--layers needs at least 50")
    if not (args.build / "estimate").exists():
        parser.error(f"{args.build} has no `estimate`: build everything first, or give --build")
    return args


def main() -> None:
    args = parse_arguments()
    estimate, path = args.build / "estimate", args.timings or ROOT / f"scripts/studies/timings/{args.name}.csv"
    if not path.exists():
        folder = args.build / f"timings-{args.name}-{args.layers}-{args.dtypes}-{args.threads}"
        rows = time_layers(
            args.build / "bench_convbias", args.layers, args.dtypes.split(","), args.threads.split(","), folder
        )
        Timings(output_of(estimate).split(), rows).save(path)
    timings = Timings.load(path)
    cpu, *rest = timings.machine
    print(f"{path}: {len(timings.rows)} timings on {cpu}")

    parts = cpu.split("-")
    unlisted = "-".join([*parts[:2], "unlisted", parts[-1]])  # so that a second fit starts where the first did
    base, *pairs = output_of(estimate, unlisted).split()
    names, start = pairs[::2], np.array(pairs[1::2], float)
    fitting, held_out = (
        Sample(
            [estimate, unlisted, *rest], [r for r in timings.rows if (zlib.crc32(r.layer.encode()) % 3 == 0) == held]
        )
        for held in (False, True)
    )
    rates = fit(fitting, start)

    print(f"{held_out.layers.max() + 1} held-out layers")
    before, after = held_out.scores(start), held_out.scores(rates)
    for name, (error, regret, worst) in ((base, before), (args.name, after)):
        print(f"{name:>14}: error {error:.1%}, mean regret {regret:.2%}, worst regret {worst:.0%}")
    if after[1] > before[1]:
        sys.exit(f"The fitted row picks worse than {base}, so it is not written.")
    changed = [f".{name} = {new:g}" for name, old, new in zip(names, start, rates, strict=True) if new != old]
    write_row(args.table, args.name, [f'.name = "{args.name}"', f'.cpus = "{cpu}"', base.upper(), *changed])
    print(f"{args.table} has the row. Build again to use it.")


if __name__ == "__main__":
    main()
