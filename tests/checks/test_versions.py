"""`versions`."""

from tests.fixtures.workspace import (
    calling,
    check,
    lib,
    subjects,
    versioned_lib,
)


def needing(out, library, *versions, flags=()):
    functions = {version: [f"uses{number}"] for number, version in enumerate(versions)}
    stand_in = versioned_lib(f"sdk/{library}", functions)
    return lib(
        out, calling(*(names[0] for names in functions.values())), "-nostdlib", stand_in, *flags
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
