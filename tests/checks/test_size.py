"""`size`, and the other limits on sizes."""

from tests.fixtures.workspace import (
    check,
    lib,
    rows,
    write,
    zip_of,
)


def test_sizes():
    lib("d/a.so", "char big[2000000] = {1};")
    write("d/small.txt", "x" * 100)
    report = check("size: {max: 2MB}, bundle_size: {max: 1MiB}", "d")
    assert rows(report) == ["fail d size", "fail d/a.so size"]
    assert (
        "largest: a.so" in report.findings[0].message
        and "largest: .data" in report.findings[1].message
    )
    assert rows(check("bundle_size: {max: 1MiB}", zip_of("d.zip", "d"))) == []
    assert rows(check("files: '*.txt', bundle_size: {max: 100}", "d")) == []
