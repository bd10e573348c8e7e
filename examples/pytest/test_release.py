"""A release test. Run it from the project's root, after the build."""

import binaudit


def test_the_release_meets_its_policy():
    report = binaudit.audit("dist", binaudit.load_policy("binaudit.yaml"))
    assert report.verdict == "pass", binaudit.render(report)


def test_every_library_has_a_build_id():
    libraries = [file for file in binaudit.inspect("dist") if file.kind == "library"]
    assert libraries and all(file.subjects["build_id"] for file in libraries)
