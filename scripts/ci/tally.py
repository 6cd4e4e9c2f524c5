"""Sums meson's test log and pytest's JUnit report into one closing line, and exits 1 unless all passed."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Outcome = tuple[str, str]  # "passed", "failed" or "skipped", and the test's name

CMOCKA_TEST = re.compile(r"^\[ RUN +\] (.+)\n(?s:(.*?))(?=^\[ RUN |^\[=====|\Z)", re.MULTILINE)


def program_outcomes(program: str, result: str, output: str) -> list[Outcome]:
    """One for each cmocka test. A program that has none, or that fails outside them (a leak), counts itself."""
    outcomes = [
        (
            "passed" if "[       OK ]" in body else "skipped" if "[  SKIPPED ]" in body else "failed",
            f"{program}: {test}",
        )
        for test, body in CMOCKA_TEST.findall(output)
    ]
    whole = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    if not outcomes or (whole == "failed" and all(outcome != "failed" for outcome, _ in outcomes)):
        outcomes.append((whole, program))
    return outcomes


def meson_outcomes(log: str) -> Iterator[Outcome]:
    for record in map(json.loads, log.splitlines()):
        yield from program_outcomes(record["name"], record["result"], record.get("stdout", ""))


def pytest_outcomes(log: str) -> Iterator[Outcome]:
    for case in ElementTree.fromstring(log).iter("testcase"):
        name = f"{case.get('classname')}: {case.get('name')}"
        if case.find("failure") is not None or case.find("error") is not None:
            yield "failed", name
        elif (skip := case.find("skipped")) is not None:
            yield "skipped", f"{name} ({skip.get('message')})"
        else:
            yield "passed", name


def main(meson_log: Path, pytest_log: Path) -> int:
    outcomes: list[Outcome] = []
    for path, read in ((meson_log, meson_outcomes), (pytest_log, pytest_outcomes)):
        found = list(read(path.read_text())) if path.exists() else []
        outcomes += found or [("failed", f"no results in {path}")]
    for outcome, name in outcomes:
        if outcome != "passed":
            print(f"{outcome.upper()} {name}")
    counts = Counter(outcome for outcome, _ in outcomes)
    if counts["skipped"]:
        print(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
