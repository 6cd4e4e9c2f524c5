"""Rewrites the README's table from those of docs/performance.md. performance.py runs it after rendering."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(<!-- headline -->\n).*?(<!-- end -->)", re.DOTALL)
NETWORKS = {"resnet50": "ResNet-50", "vgg16": "VGG-16", "mobilenetv1": "MobileNetV1"}
# A heading, or a label with the set, the setting and the contestant that it quotes.
LINES: list[tuple[str, ...]] = [
    ("**`auto` over `peers`**, on one core",),
    ("f32, Zen 5", "cpu-f32", "1 thread", "auto"),
    ("f32, Zen 3", "avx2-f32", "1 thread", "auto"),
    ("f32, Emerald Rapids with AMX", "server-f32", "1 thread", "auto"),
    ("the same, without AMX", "server-f32", "1 thread", "auto:math=f32"),
    ("s8, Emerald Rapids", "server-narrow", "s8", "auto"),
    ("bf16, Emerald Rapids", "server-narrow", "bf16", "auto"),
    ("**`cuda.auto` over cuDNN**",),
    ("f16, batch 1, H200", "cuda", "f16, batch 1", "cuda.auto"),
    ("f16, batch 64, H200", "cuda-batch", "f16, batch 64", "cuda.auto"),
    ("f32, batch 64, H200", "cuda-f32", "batch 64", "cuda.auto"),
]


def figures(page: str, name: str, setting: str, contestant: str) -> list[str]:
    """Each network's speed-up, and the geometric mean of the grouped layers."""
    table = page.split(f"<!-- table: {name} -->")[1].split("<!-- end -->")[0]
    lines = ([cell.strip(" *") for cell in line.split("|")[1:]] for line in table.splitlines() if line.startswith("|"))
    rows = {cells[1]: cells for cells in lines if (cells[0], cells[2]) == (setting, contestant)}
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
