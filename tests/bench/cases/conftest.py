"""Case files, read through the `cases` command."""

import csv
import io

import pytest


class Table(list):
    """The rows that a command printed, and its standard error."""

    def __init__(self, done):
        super().__init__(csv.DictReader(io.StringIO(done.stdout.decode(), newline="")))
        self.text, self.warnings = done.stdout.decode(), done.stderr.decode()

    def pick(self, columns):
        """Each row's values in these columns. Spaces split both."""
        return [" ".join(row[column] for column in columns.split()) for row in self]


@pytest.fixture
def cases(bench):
    return lambda *args, **options: Table(bench("cases", *args, text=False, **options))


@pytest.fixture
def read(cases, tmp_path):
    """The cases of a file named `input` that holds this text or these bytes."""

    def read(content, *args, **options):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cases("--cases", "input", *args, **options)

    return read


@pytest.fixture
def refusal(read):
    """The message with which such a file is refused."""

    def refusal(content):
        table = read(content, status=2)
        assert not table.text
        return table.warnings

    return refusal
