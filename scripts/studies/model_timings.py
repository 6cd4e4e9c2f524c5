"""Times random layers with each algorithm that could take them, and keeps the times in a file."""

import csv
import math
import random
import subprocess
import sys
from collections import defaultdict
from dataclasses import astuple, dataclass, fields
from pathlib import Path

DENSE = "direct:path=dense,padding=multiply"
FLOPS = (1e6, 1e9)
MOST_IMAGE_ELEMS = 5e6


@dataclass(frozen=True)
class Timing:
    layer: str
    dtype: str
    threads: int
    contestant: str
    us: float


@dataclass
class Timings:
    machine: list[str]  # CPU ISA L1 L2 L3
    rows: list[Timing]

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="") as file:
            print("#", *self.machine, file=file)
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([[field.name for field in fields(Timing)], *map(astuple, self.rows)])

    @staticmethod
    def load(path: Path) -> "Timings":
        machine, *lines = path.read_text().splitlines()
        rows = [Timing(a, b, int(threads), c, float(us)) for a, b, threads, c, us in csv.reader(lines[1:])]
        return Timings(machine.split()[1:], rows)


def random_layer(rng: random.Random) -> tuple[str, tuple[str, ...]]:
    """A descriptor, and the contestants that suit its kind."""

    def between(low: int, high: int, step: int = 1) -> int:
        return step * round(math.exp(rng.uniform(math.log(low), math.log(high))) / step)

    kind = rng.choice(["window"] * 4 + ["pointwise"] * 2 + ["first", "head", "groups", "wide depthwise"])
    while True:
        batch, size, groups = rng.choice([1, 1, 1, 2, 4]), between(7, 300), 1
        ic, oc, kernel, stride = between(16, 1024, 8), between(16, 1024, 8), 3, 1
        if kind == "window":
            kernel, stride = rng.choice([(3, 1)] * 4 + [(3, 2), (5, 1)])
            tiles = (2, 4) if kernel == 5 else (3, 5, 7) if stride == 2 else (2, 4, 6)
            contestants = [DENSE, "direct:path=dense,padding=skip"]
            contestants += [f"winograd:tile={tile},block={block}" for tile in tiles for block in (18, 54)]
        elif kind == "pointwise":
            kernel, contestants = 1, [DENSE, "strassen"]
        elif kind == "first":
            ic, oc, kernel, stride = 3, between(8, 64, 8), rng.choice([3, 3, 5, 7]), rng.choice([1, 2])
            contestants = [DENSE, "direct:path=slide", "winograd:tile=2,block=54", "winograd:tile=4,block=54"]
        elif kind == "head":
            ic, oc, kernel = between(8, 128, 8), between(1, 8), rng.choice([1, 3])
            contestants = [DENSE, "direct:path=planar", "direct:path=slide"]
        else:
            groups, width = between(16, 512, 8), rng.choice([1, 1, 1, 2, 4]) if kind == "groups" else 1
            ic = oc = groups * width
            kernel, stride = rng.choice([(3, 1), (3, 2), (5, 1)]) if kind == "groups" else (between(6, 30, 2) + 1, 1)
            contestants = ["direct:path=lanes", "direct:path=pixel", "fft"]
        flops = 2 * batch * oc * ic / groups * (kernel * size / stride) ** 2
        if FLOPS[0] <= flops <= FLOPS[1] and batch * size**2 * (ic + oc) <= MOST_IMAGE_ELEMS:
            return f"g{groups}mb{batch}ic{ic}ih{size}oc{oc}kh{kernel}sh{stride}ph{kernel // 2}", tuple(contestants)


def ran_as_asked(row: dict[str, str]) -> bool:
    """A path that cannot take a layer leaves it to another."""
    path = row["algo"].partition("path=")[2].partition(",")[0]
    return row["status"] == "ok" and (path in ("", "dense") or row["variant"].startswith(path))


def time_layers(bench: Path, count: int, dtypes: list[str], threads: list[str], folder: Path) -> list[Timing]:
    """Each time is that of the fastest process, as other work on the machine can only slow one down.

    The command's own results go to `folder`, so that a run that was stopped goes on from there.
    """
    folder.mkdir(exist_ok=True)
    rng = random.Random(1)
    batches: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for layer, contestants in dict(random_layer(rng) for _ in range(count)).items():
        batches[(*contestants, "--dtype", rng.choice(dtypes), "--threads", rng.choice(threads))].append(layer)
    timings = []
    for number, (arguments, layers) in enumerate(batches.items()):
        results = folder / f"{number}.csv"
        print(f"timing {len(layers)} layers:", *arguments, file=sys.stderr)
        command = [str(bench), *arguments, *(f"--case={layer}" for layer in layers), "--csv", str(results), "--resume"]
        command += ["--processes", "5", "--min-time", "0.05", "--max-time", "0.1"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        for row in filter(ran_as_asked, csv.DictReader(results.read_text().splitlines())):
            fastest = float(f"{min(map(float, row['process_us'].split())):.4g}")
            timings.append(
                Timing(layers[int(row["case_index"])], row["dtype"], int(row["threads"]), row["algo"], fastest)
            )
    return timings
