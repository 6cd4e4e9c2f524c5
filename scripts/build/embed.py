#!/usr/bin/env python3
"""Write a C file that holds other files: embed.py OUTPUT.c SYMBOL FILE...

SYMBOL is a `const cb_embedded[]` (layouts/support/embedded.h) in the order given, ended by a NULL name.
"""

import sys
from pathlib import Path

BYTES_A_LINE = 24


def array(index: int, content: bytes) -> str:
    ended = content + b"\0"
    lines = (",".join(map(str, ended[at : at + BYTES_A_LINE])) for at in range(0, len(ended), BYTES_A_LINE))
    return f"static const unsigned char file{index}[] = {{\n" + ",\n".join(lines) + "};\n"


def main() -> None:
    output, symbol, *names = sys.argv[1:]
    paths = [Path(name) for name in names]
    arrays = "".join(array(index, path.read_bytes()) for index, path in enumerate(paths))
    rows = "".join(f'    {{"{path.name}", (const char *)file{index}}},\n' for index, path in enumerate(paths))
    table = f"const cb_embedded {symbol}[] = {{\n{rows}    {{0, 0}},\n}};\n"
    Path(output).write_text(f'#include "layouts/support/embedded.h"\n{arrays}{table}', encoding="utf-8")


if __name__ == "__main__":
    main()
