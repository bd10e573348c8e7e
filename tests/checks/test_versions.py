"""`versions`."""

from tests.checks.test_platform import needing
from tests.fixtures.workspace import (
    check,
    subjects,
)


def test_versions():
    needing(
        "a.so",
        "libc.so.6",
        "GLIBC_2.9",
        "GLIBC_2.28",
        "GLIBC_2.34",
        "GLIBC_ABI_DT_RELR",
        "GLIBC_PRIVATE",
        "GLIBCXX_9",
    )
    report = check("versions: {max: {GLIBC: 2.28}}", "a.so")
    assert (
        subjects(report) == ["GLIBC_2.34", "GLIBC_ABI_DT_RELR", "GLIBC_PRIVATE"]
        and "uses2" in report.findings[0].message
    )
    assert subjects(
        check("versions: {max: {GLIBC: 2.36}, others: deny, except: '*PRIVATE'}", "a.so")
    ) == ["GLIBCXX_9"]
