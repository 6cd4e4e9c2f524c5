"""The installed man page and bash completion, and docs/commands.md, against the flags that the commands really have."""

import re
import subprocess

import pytest

COMMANDS = ["list", "cases", "deduce", "verify", "run", "tune", "topology", "report", "compare"]


def flags_of(bench, *command):
    return set(re.findall(r"\[(--[\w-]+)", bench(*command, "--usage").stdout))


def test_the_man_page_has_every_flag_under_its_command(installed, prefix):
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/bench_convbias.1"]
    page = subprocess.run(command, text=True, capture_output=True, check=True)
    assert page.stderr == ""
    sections = dict(re.findall(r"^(\S.*)\n((?:\n| .*\n)*)", page.stdout, re.MULTILINE))
    for title, words in [("DESCRIPTION", []), *((f"THE {name.upper()} COMMAND", [name]) for name in COMMANDS)]:
        described = set(re.findall(r"--[\w-]+", sections[title].split("Example")[0]))
        assert described | {"--help", "--usage", "--version"} >= flags_of(installed, *words), title
        assert "Example" in sections[title]


def test_the_docs_name_only_real_flags(bench, root):
    real = flags_of(bench).union(*(flags_of(bench, name) for name in COMMANDS))
    page = (root / "docs/commands.md").read_text().split("## convbias-")[0]
    assert set(re.findall(r"--[a-z][\w-]*", page)) <= real
    assert all(f"`{name}" in page for name in COMMANDS)


@pytest.fixture
def complete(prefix, tmp_path):
    """What Tab would offer at the end of the line."""
    script = """
        source /usr/share/bash-completion/bash_completion
        source "$1/share/bash-completion/completions/bench_convbias"
        PATH=$1/bin:$PATH COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
        _convbias
        printf '%s\\n' "${COMPREPLY[@]}"
    """

    def offers(line):
        line = f"bench_convbias {line}"
        command = ["bash", "-c", script, "bash", prefix, line, *re.findall(r"[^ :=]+|[:=]|(?<= )$", line)]
        return set(subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=True).stdout.split())

    return offers


def test_completion_offers_each_commands_own_flags(complete, installed):
    for words in [[], *([name] for name in COMMANDS)]:
        assert complete(" ".join([*words, "--"])) == flags_of(installed, *words)


def test_completion_offers_commands_algorithms_values_and_files(complete, tmp_path):
    (tmp_path / "r.csv").touch()
    (tmp_path / "r.md").touch()
    assert complete("") >= {*COMMANDS, "naive", "onednn"}
    assert complete("verify na") == {"naive"}
    assert complete("winograd:til") >= {"tile=2", "tile=4", "tile=6"}
    assert complete("winograd:threads=2,tile=") >= {"2", "4", "6"}
    assert complete("naive co") == set()
    assert complete("naive --suite res") == {"resnet50"}
    assert complete("cases --dtype=f") == {"f32", "f16"}
    assert complete("naive --cache ") == {"warm", "cold"}
    assert complete("naive --threads ") == set()
    assert complete("naive --md r") == {"r.csv", "r.md"}
    assert complete("report r") == {"r.csv"}
