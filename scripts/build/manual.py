"""manual.py BENCH_CONVBIAS TEMPLATE OUTPUT: makes the man page from each command's --help, so that they agree."""

import os
import re
import subprocess
import sys
from pathlib import Path

OPTION = re.compile(r"(?:  -\S,)? +(--\S+) {2,}(.*)")


def escape(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def help_of(*command: str) -> str:
    """With a paragraph on each line, and each option's text on the line of its name."""
    layout = {"ARGP_HELP_FMT": "opt-doc-col=60,rmargin=10000", "LC_ALL": "C"}
    return subprocess.check_output([*command, "--help"], env={**os.environ, **layout}, text=True)


def line_to_roff(line: str) -> list[str]:
    if match := re.fullmatch(r"(?:Usage|  or): +(.*)", line):
        return [".br", ".B " + escape(match[1])]
    if match := OPTION.fullmatch(line):
        return (
            []
            if match[1] in ["--help", "--usage", "--version"]
            else [".TP", ".B " + escape(match[1]), escape(match[2])]
        )
    if line.startswith("  "):
        return [".EX", escape(line), ".EE"]
    return [".PP", ".I " * line.startswith(" ") + escape(line.strip())]


def section(title: str, text: str, described: set[str]) -> list[str]:
    """A group of options that `described` already holds is only named."""
    lines = [f".SH {title}"]
    for paragraph in text.strip().split("\n\n"):
        heading, *options = paragraph.splitlines()
        flags = [match[1] for option in options if (match := OPTION.fullmatch(option))]
        if flags and paragraph in described and not OPTION.fullmatch(heading):
            lines += [*line_to_roff(heading), escape(", ".join(flags) + ", as above.")]
        else:
            lines += [roff for line in paragraph.splitlines() for roff in line_to_roff(line)]
        described.add(paragraph)
    return lines


def main(program: str, template: str, output: str) -> None:
    overview = help_of(program)
    usage, description = re.split(r"\n(?=\S)", overview, maxsplit=1)
    described: set[str] = set()
    lines = section("SYNOPSIS", usage, described) + section("DESCRIPTION", description, described)
    for name in re.findall(r"^  ([a-z]+) {2,}\S", overview, re.MULTILINE):
        lines += section(f"THE {name.upper()} COMMAND", help_of(program, name), described)
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    page = Path(template).read_text().replace("@VERSION@", version).replace("@COMMANDS@", "\n".join(lines))
    Path(output).write_text(page)


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()), *sys.argv[2:])
