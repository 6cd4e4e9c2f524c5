"""Rewrites the README's table from those of docs/performance.md. performance.py runs it after rendering."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(<!-- headline -->\n).*?(<!-- end -->)", re.DOTALL)
NETWORKS = {"resnet50": "ResNet-50", "vgg16": "VGG-16", "mobilenetv1": "MobileNetV1"}
# A heading, or a label with the set and the setting that it quotes.
LINES: list[tuple[str, ...]] = [
    ("**`auto` over oneDNN**, untuned, batch 1",),
    ("f32, one Zen 5 core", "cpu-f32", "1 thread"),
    ("s8, the same", "cpu-narrow", "s8"),
    ("bf16, the same", "cpu-narrow", "bf16"),
    ("f32, one Zen 3 core", "zen3-f32", "1 thread"),
    ("f32, one Skylake core", "skylake-f32", "1 thread"),
    ("f32, 16 Sapphire Rapids cores", "server-f32", "16 threads"),
    ("s8, one of them with AMX", "server-narrow", "s8, AMX"),
    ("bf16, the same", "server-narrow", "bf16, AMX"),
    ("**`cuda.auto` over cuDNN**, tuned, on an H100",),
    ("f16, batch 1", "cuda", "f16, batch 1"),
    ("f16, batch 64", "cuda", "f16, batch 64"),
    ("f32, batch 64", "cuda", "f32, batch 64"),
]


def figures(page: str, name: str, setting: str) -> list[str]:
    """Each network's speed-up, and the geometric mean of the grouped layers."""
    table = page.split(f"<!-- table: {name} -->")[1].split("<!-- end -->")[0]
    lines = ([cell.strip(" *") for cell in line.split("|")[1:]] for line in table.splitlines() if line.startswith("|"))
    rows = {cells[1]: cells for cells in lines if cells[0] == setting}
    return [*(rows[network][5] for network in NETWORKS), rows["grouped"][6]]


def with_headline(readme: str, page: str) -> str:
    rows = [["", *NETWORKS.values(), "Grouped"]]
    rows += [[label, *(figures(page, *source) if source else [""] * 4)] for label, *source in LINES]
    lines = ["|" + "|".join(f" {cell} " if cell else " " for cell in row) + "|" for row in rows]
    table = "\n".join([lines[0], "|---|--:|--:|--:|--:|", *lines[1:]])
    return BLOCK.sub(lambda match: f"{match[1]}\n{table}\n\n{match[2]}", readme)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "README.md"
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    path.write_text(with_headline(path.read_text(encoding="utf-8"), page), encoding="utf-8")
