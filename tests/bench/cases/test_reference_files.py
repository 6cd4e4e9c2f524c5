"""Other tools' public files, against values that were worked out from those tools' sources."""

import csv

import pytest

ROWS_IN_3D = {"shapes_dilated": 15, "shapes_regression_padding": 2}  # the expected files leave them out


@pytest.mark.parametrize("folder", ["autotvm", "benchdnn", "logs"])
def test_public_files_give_their_expected_cases(cases, shared, folder):
    expectations = sorted((shared / "cases" / folder).glob("*.expected.csv"))
    assert expectations
    for expectation in expectations:
        stem = expectation.name.removesuffix(".expected.csv")
        [path] = set(expectation.parent.glob(stem + ".*")) - {expectation} or [expectation.with_name(stem)]
        wanted = list(csv.DictReader(expectation.read_text().splitlines()))
        got = cases("--cases", path)
        rest = ({column: row[column] for column in wanted[0]} for row in got)
        assert all(row in rest for row in wanted), path  # in order, as each search uses rows up
        assert len(got) == len(wanted) + ROWS_IN_3D.get(stem, 0), path
        assert cases("--cases", "-", input=got.text.encode()).text == got.text


def test_built_in_suites_are_the_reference_suites(cases, shared):
    paths = sorted((shared / "suites").glob("*.csv"))
    assert paths
    for path in paths:
        assert cases("--suite", path.stem) == cases("--cases", path)
