"""`compare`, the gate for CI."""

import pytest


@pytest.mark.parametrize(
    ("old", "new", "status", "conclusion"),
    [
        ({"a": 100}, {"a": 104}, 0, "1 ok"),
        ({"a": 100}, {"a": 106}, 1, "1 slower"),
        ({"a": 100}, {"a": 80}, 0, "1 faster"),
        ({"a": 100, "b": 200}, {"a": 130, "b": 260}, 0, "1 ok, 1 baseline"),  # the machine drifted
        ({"a": 100, "b": 200}, {"a": 100, "b": 160}, 1, "1 slower, 1 baseline"),  # its drift hid the slowdown
        ({"a": 100, "b": 200}, {"a": 130, "b": 260, "c": 1}, 1, "2 slower, 1 new"),  # no shared baseline
        ({"a": 100, "b": "declined"}, {"a": 130, "b": "declined"}, 1, "1 slower, 1 not timed"),
        ({"a": 100}, {"a": "wrong"}, 1, "1 broken"),
        ({"a": 100}, {"a": "crashed"}, 1, "1 broken"),
        ({"a": 100}, {"a": "timeout"}, 1, "1 broken"),
        ({"a": 100}, {"a": "declined"}, 1, "1 missing"),
        ({"a": 100}, {"b": 100}, 1, "1 missing, 1 new"),
        ({"a": "declined", "b": 200}, {"a": 100, "b": 200}, 0, "1 new, 1 baseline"),
    ],
)
def test_outcomes(bench, results, old, new, status, conclusion):
    files = results.write("old.csv", results.case(0, old)), results.write("new.csv", results.case(0, new))
    assert bench("compare", *files, "--fail-above", 5, status=status).stdout.endswith(f"of 5%: {conclusion}.\n")


def test_a_slowdown_within_the_noise_passes(bench, results):
    old = results.write("old.csv", results.case(0, {"a": 100}, spread=0.2))
    new = results.write("new.csv", results.case(0, {"a": 110}, spread=0.2))
    assert bench("compare", old, new).stdout.endswith("1 unclear.\n")


def test_a_slowdown_on_a_machine_that_drifted_far_says_so(bench, results):
    old = results.write("old.csv", results.case(0, {"a": 100, "b": 200}))
    for baseline_us, says_so in [(260, True), (210, False)]:
        new = results.write("new.csv", results.case(0, {"a": 150, "b": baseline_us}))
        assert ("the baseline moved by +30% too" in bench("compare", old, new, status=1).stdout) == says_so


def test_rows_match_on_the_problem_and_not_on_name_or_order(bench, results):
    old = results.write("old.csv", results.case(0, {"a": 100}), results.case(1, {"a": 900}))
    new = results.write("new.csv", results.case(1, {"a": 900}, name="layer0"), results.case(0, {"a": 100}, name="x"))
    assert bench("compare", old, new, "--fail-above", "0%").stdout.endswith("2 ok.\n")
    for other in [{"threads": 2}, {"act": "sigmoid"}]:
        new = results.write("new.csv", results.case(0, {"a": 100}, **other), results.case(1, {"a": 900}))
        assert bench("compare", old, new, status=1).stdout.endswith("1 missing, 1 ok, 1 new.\n")


def test_warm_and_cold_runs_in_one_file_meet_their_like(bench, results):
    warm, cold = results.case(0, {"a": 100}), results.case(0, {"a": 300}, settings="cache=cold")
    done = bench("compare", results.write("old.csv", warm, cold), results.write("new.csv", cold, warm), "--md", "-")
    assert done.stdout.startswith("| case")
    assert done.stdout.endswith("2 ok.\n")


def test_refusals(bench, results, network):
    elsewhere = results.write("other.csv", results.case(0, {"a": 100}, machine="Other CPU"))
    nothing = results.write("nothing.csv", results.case(0, {"a": "declined"}))
    for args, cause in [
        ([network, elsewhere], "different machines"),
        ([nothing, network], "no ok rows"),
        ([network], "two results files"),
        ([network, network, "--fail-above", "-1"], "percentage"),
        ([network, network, "--fail-above", "nan"], "percentage"),
        ([network, network, "--md", network], "would be overwritten"),
    ]:
        assert cause in bench("compare", *args, status=2).stderr
