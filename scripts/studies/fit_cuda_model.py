#!/usr/bin/env python3
"""Times the tuner's candidates on a GPU, fits the CUDA cost models to them, and rewrites algos/cuda/runtime/rates.c."""

import argparse
import lzma
import re
import sys
import zlib
from pathlib import Path

import numpy as np
from fit_model import PULL, ROOT, Array, Sample, fit, output_of
from model_timings import Timing

# Suites, by type, math and batch.
WORK = {
    ("f16", "split", 1): "resnet50 mobilenetv1 vgg16 yolov8n unet grouped",
    ("f16", "split", 2): "video",
    ("f16", "split", 8): "inceptionv3 speech",
    ("f16", "split", 16): "upsample",
    ("f16", "split", 32): "yolov8n",
    ("f16", "split", 64): "resnet50 mobilenetv1 grouped",
    ("s8", "split", 64): "resnet50",
    ("f32", "split", 1): "resnet50",
    ("f32", "split", 64): "resnet50",
    ("f32", "tf32", 16): "yolov3-tiny",
    ("f32", "tf32", 64): "resnet50",
}
MISS_WEIGHT, REGRET_WEIGHT = 0.3, 6
HOLD = 100  # a pull under which a rate stays as it is
DOUBT = 0.025  # of a log estimate: a candidate that much dearer has 1/e of the chance to be the pick


class Picks(Sample):
    """The models only rank, and most candidates are far from winning. So a layer's expected regret counts too."""

    def residuals(self, log_cycles: Array) -> Array:
        def means(values: Array) -> Array:
            return np.bincount(self.layers, values) / np.bincount(self.layers)

        least = np.full(self.layers.max() + 1, np.inf)
        np.minimum.at(least, self.layers, self.log_us)
        chances = np.exp((means(log_cycles)[self.layers] - log_cycles) / DOUBT)
        regrets = means(chances * (self.log_us - least[self.layers])) / means(chances)
        return np.hstack([MISS_WEIGHT * super().residuals(log_cycles), REGRET_WEIGHT * regrets])


def layers_to_time() -> list[tuple[str, str]]:
    return [
        (f"{suite}/{index}/{batch}/{math}", dtype)
        for (dtype, math, batch), suites in WORK.items()
        for suite in suites.split()
        for index in range(len((ROOT / f"bench/suites/{suite}.csv").read_text().splitlines()) - 1)
    ]


def read_timings(text: str) -> tuple[str, list[Timing]]:
    """Of the rivals that one model ranks: cuda.direct's estimates never meet cuda.gemm's."""
    gpu, *lines = text.splitlines()
    rows = []
    for layer, dtype, _, contestant, us in map(str.split, lines):
        family = re.search(r"algo=(direct|gemm)", contestant)
        if family:
            rows.append(Timing(f"{layer}/{dtype}/{family[1]}", dtype, 1, contestant, float(us)))
    return gpu.split()[1], rows


def rate_names(table: str) -> list[str]:
    names, path = [], []
    for name, value in re.findall(r"\.(\w+) =\s+(\S)|}", table):
        if value == "{":
            path.append(name)
        elif value:
            names.append(".".join([*path, name]))
        else:
            del path[-1:]
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument(
        "--timings", type=Path, default=ROOT / "scripts/studies/timings/hopper.txt.xz", help="written unless it exists"
    )
    parser.add_argument("--table", type=Path, default=ROOT / "algos/cuda/runtime/rates.c", help="the file of rates")
    parser.add_argument("--only", nargs="+", metavar="RATE", help="those that may change, such as wgmma.start (all)")
    args = parser.parse_args()
    names = rate_names(args.table.read_text())
    if unknown := set(args.only or ()) - set(names):
        parser.error(f"{args.table} has no {', '.join(sorted(unknown))}")
    program = args.build / "cuda_model"
    if not program.exists():
        parser.error(f"{args.build} has no `cuda_model`: build everything with CUDA first, or give --build")
    if not args.timings.exists():
        words = [word for layer in layers_to_time() for word in layer]
        args.timings.write_bytes(lzma.compress(output_of(program, "time", *words).encode()))
    gpu, rows = read_timings(lzma.decompress(args.timings.read_bytes()).decode())

    fitting, held_out = (
        Picks([program, "estimate", gpu], [row for row in rows if (zlib.crc32(row.layer.encode()) % 3 == 0) == held])
        for held in (False, True)
    )
    start = np.array(output_of(program).split(), float)
    rates = fit(fitting, start, np.where(np.isin(names, args.only or names), PULL, HOLD))
    print(f"{len(rows)} timings; {held_out.layers.max() + 1} held-out layers")
    before, after = held_out.scores(start), held_out.scores(rates)
    for name, (error, regret, worst) in (("before", before), ("after", after)):
        print(f"{name:>6}: error {error:.1%}, mean regret {regret:.2%}, worst regret {worst:.0%}")
    if after[1] >= before[1]:
        sys.exit("The fitted rates pick no better, so they are not written.")
    values = iter(rates)
    args.table.write_text(re.sub(r"(?<== )[\d.e+-]+(?=,)", lambda _: f"{next(values):g}", args.table.read_text()))
    print(f"{args.table} has the rates. Build again to use them.")


if __name__ == "__main__":
    main()
