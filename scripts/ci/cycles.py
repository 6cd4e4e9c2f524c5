"""cycles.py FILE...: fails if the files' folders include each other, even through others, or against the layers."""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePath

INCLUDE = re.compile(r'^\s*#\s*include "([^"]+/[^"]+)"', re.MULTILINE)
MAY_USE = {"layouts": set(), "algos": {"layouts"}, "reports": {"layouts"}, "bench": {"algos", "reports", "layouts"}}


def faults(paths: list[Path]) -> list[str]:
    found = []
    includes: dict[PurePath, dict[PurePath, str]] = defaultdict(dict)
    for path in paths:
        top = path.parts[0]
        for header in map(PurePath, INCLUDE.findall(path.read_text(encoding="utf-8"))):
            if header.parent != path.parent:
                includes[path.parent].setdefault(header.parent, f"{path} includes {header}")
            if top in MAY_USE and header.parts[0] not in MAY_USE[top] | {top}:
                found.append(f"{path} includes {header}, and {top}/ may not use {header.parts[0]}/")
    try:
        TopologicalSorter(includes).prepare()
    except CycleError as error:
        folders = error.args[1]
        steps = (includes[user][used] for used, user in pairwise(folders))
        found.append("a cycle of folders: " + "; ".join(steps))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults([Path(name) for name in sys.argv[1:]])) or 0)
