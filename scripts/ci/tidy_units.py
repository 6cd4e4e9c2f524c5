"""tidy_units.py BUILD FOLDER: writes a compile database for clang-tidy into FOLDER, and prints its files.

A kernel file is compiled for several instruction sets and analysed for one, its last, as analysis is slow.
"""

import json
import re
import sys
from pathlib import Path

GCC_ONLY = re.compile(r" -f(ira-region=\w+|rename-registers)")


def main(build: Path, folder: Path) -> None:
    units = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        path = (build / unit["file"]).resolve()
        if not path.is_relative_to(build.resolve()):  # those are generated
            units[str(path)] = {**unit, "command": GCC_ONLY.sub("", unit["command"])}
    (folder / "compile_commands.json").write_text(json.dumps(list(units.values())))
    print("\n".join(units))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
