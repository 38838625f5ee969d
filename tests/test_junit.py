"""`check --junit`, read by an XML parser."""

import subprocess
from xml.etree import ElementTree

import pytest
from rig import scratch

DATA = "id,email,total\n1,ana@SECRET.org,5\n2,,-987654\n3,SECRET,7\n"
MALFORMED, HELD = "no record is malformed", "the data is not held"


@pytest.fixture
def check(binaries, tmp_path):
    """Gives the tag of each case's child by the case's name, and the XML."""

    def check(files, *arguments):
        scratch.write(tmp_path, {"a.csv": DATA} | files)
        command = [binaries / "lakegate", "check", "a.csv", "--junit", "reports/a.xml", *arguments]
        ran = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
        assert ran.returncode in (0, 1), ran.stderr
        text = (tmp_path / "reports/a.xml").read_text()
        report = ElementTree.fromstring(text)
        cases = {case.get("name"): case[0].tag if len(case) else None for case in report.iter("testcase")}
        assert int(report.get("tests")) == len(cases)
        assert (int(report.get("failures")) + int(report.get("errors")) > 0) == (ran.returncode == 1)
        assert "SECRET" not in text
        assert "987654" not in text
        return cases, text

    return check


def dataset(lines):
    return {"lakegate.toml": f'lake = "lake"\n[datasets.d]\n{lines}'}


def test_each_rule_and_expectation_is_a_case_without_record_values(check):
    rules = ['IsUnique "id"', 'ColumnValues "total" > 0', 'ColumnValues "email" matches ".*@.*"']
    files = {"a.dqdl": f"Rules = [{', '.join(rules)}]", "a.csv": DATA + "4,SECRET,1,SECRET\n"}
    cases, text = check(files, "--rules", "a.dqdl", "--expect", "id < 3")
    assert cases == {
        f"Rule_1: {rules[0]}": None,
        f"Rule_2: {rules[1]}": "failure",
        f"Rule_3: {rules[2]}": "failure",
        "expect_1: id < 3": "failure",
        MALFORMED: "failure",
        HELD: None,
    }
    assert "1 record could not be parsed or typed" in text


def test_a_warning_does_not_fail(check):
    config = dataset('expect = [{name = "paid", sql = "total > 0", on_violation = "warn"}]')
    cases, text = check(config, "--dataset", "d")
    assert cases == {"paid: total > 0": "system-out", MALFORMED: None, HELD: None}
    assert "warning: violated by 1 of 3 records" in text


def test_a_rule_that_cannot_be_evaluated_is_an_error_and_holds_the_data(check):
    cases, _ = check({}, "--expect", "missing > 0")
    assert cases == {"expect_1: missing > 0": "error", MALFORMED: "skipped", HELD: "failure"}


def test_an_unreadable_file_fails_without_any_rule(check):
    cases, _ = check({"a.csv": b"PAR1\0\0\0"})
    assert cases[HELD] == "failure"


def test_a_budget_fails_although_every_rule_passes(check):
    rules = {"a.dqdl": 'Rules = [ColumnValues "total" > 0 with threshold > 0.5]'}
    cases, _ = check(dataset('rules = "a.dqdl"\nalert_above = 0') | rules, "--dataset", "d")
    assert [name for name, tag in cases.items() if tag] == ["the budget is kept"]


def test_malformed_records_count_in_a_sample_too(check):
    cases, _ = check({"a.csv": DATA + "4,a,1,SECRET\n5,b,2\n"}, "--sample", "random:2")
    assert cases[MALFORMED] == "failure"


def test_any_text_in_a_rule_stays_text(check):
    cases, _ = check({}, "--expect", "email =\n'</testcase>]]>&amp;\"\x01\x1b[31m\ufffe\uffffé'")
    name = r"""expect_1: email =\n'</testcase>]]>&amp;"\u{1}\u{1b}[31m\u{fffe}\u{ffff}é'"""
    assert cases[name] == "failure"


@pytest.mark.parametrize(("data", "message"), [("a.csv", "must end in `.xml`"), ("a.xml", "would replace")])
def test_the_report_never_replaces_the_data(binaries, tmp_path, data, message):
    (tmp_path / data).write_text(DATA)
    command = [binaries / "lakegate", "check", data, "--junit", data]
    ran = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    assert (ran.returncode, (tmp_path / data).read_text()) == (2, DATA)
    assert message in ran.stderr
