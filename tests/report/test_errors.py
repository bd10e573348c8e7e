"""An error is known to programs by its file and its code."""

import json

import binaudit
from tests.fixtures.workspace import audit, lib, write


def fingerprints(report):
    issues = json.loads(binaudit.render(report, "gitlab"))
    results = json.loads(binaudit.render(report, "sarif"))["runs"][0]["results"]
    found = [issue["fingerprint"] for issue in issues]
    assert found == [result["partialFingerprints"]["binaudit/v1"] for result in results]
    return found


def test_its_fingerprint_does_not_depend_on_its_words():
    content = lib("whole.so").read_bytes()
    one, other = (audit("default", write("a.so", content[:size])) for size in (3000, 3001))
    assert one.errors[0].message != other.errors[0].message
    assert fingerprints(one) == fingerprints(other)
    assert fingerprints(one) != fingerprints(audit("default", write("b.so", content[:3000])))
    assert json.loads(binaudit.render(one, "json"))["errors"][0]["code"] == "unreadable"


def test_two_errors_of_one_kind_in_one_file_stay_apart():
    policy = "rules: [{id: a, compatible: true}, {id: b, compatible: true}]"
    assert len(set(fingerprints(audit(policy, lib("a.so"))))) == 2


def test_a_long_report_is_laid_out_like_a_short_one():
    source = "".join(f"int v{number};" for number in range(500))
    report = audit("rules: [{id: r, exports: {deny: 'v*'}}]", lib("a.so", source))
    text = binaudit.render(report, "json")
    assert len(text) > 100_000 and text == json.dumps(json.loads(text), indent=2) + "\n"
