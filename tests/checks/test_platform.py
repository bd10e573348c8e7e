import json
import os
import zipfile
from pathlib import Path

import pytest

import binaudit
from tests.fixtures.architecture import only_on
from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    REPOSITORY,
    audit,
    calling,
    check,
    compiler,
    lib,
    obj,
    program,
    rows,
    run,
    subjects,
    versioned_lib,
    wheel,
    zip_of,
)

PLATFORM = "platform: true"


def needing(out, library, *versions, flags=()):
    functions = {version: [f"uses{number}"] for number, version in enumerate(versions)}
    stand_in = versioned_lib(f"sdk/{library}", functions)
    return lib(
        out, calling(*(names[0] for names in functions.values())), "-nostdlib", stand_in, *flags
    )


def auditwheel_allows(path):
    """Whether the tag that the wheel earns is at least as old as each that it claims."""
    done = run(program("auditwheel"), "show", "--json", path, check=False)
    earned = json.loads(done.stdout or "{}").get("overall_tag", "linux_").split("_")
    claimed = [tag.split("_") for tag in path.stem.split("-")[-1].split(".") if tag[9] == "_"]
    return all(
        earned[0] == tag[0] and int(earned[2]) <= int(tag[2]) and earned[3:] == tag[3:]
        for tag in claimed
    )


FAULTS = {
    "": lambda out: needing(out, "libc.so.6", "GLIBC_2.17"),
    "GLIBC_2.34": lambda out: needing(out, "libc.so.6", "GLIBC_2.34"),
    "GLIBC_PRIVATE": lambda out: needing(out, "libc.so.6", "GLIBC_PRIVATE"),
    "GLIBCXX_3.4.29": lambda out: needing(out, "libstdc++.so.6", "GLIBCXX_3.4.29", flags=["-lc"]),
    "libgomp.so.1": lambda out: lib(out, FUNCTION, lib("sdk/libgomp.so.1")),
    "inflate_fast": lambda out: lib(out, calling("inflate_fast"), lib("sdk/libz.so.1")),
    "x86-64-v3": lambda out: only_on("x86_64") or lib(out, FUNCTION, "-Wl,-z,x86-64-v3"),
    "s390x": lambda out: lib(out, cc=compiler("s390x")),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_a_wheel_broken_on_purpose(fault):
    FAULTS[fault]("w/p/x.so")
    path = wheel("w", f"manylinux_2_28_{MACHINE}")
    assert subjects(check(PLATFORM, path)) == ([fault] if fault else [])
    assert auditwheel_allows(path) == (not fault)


@pytest.mark.slow
def test_every_tag_in_the_name_and_the_wheel_file_counts():
    needing("w/p/x.so", "libc.so.6", "GLIBC_2.27")
    newer, older = f"manylinux_2_28_{MACHINE}", f"manylinux2014_{MACHINE}"
    assert subjects(check(PLATFORM, wheel("w", f"{older}.{newer}"))) == ["GLIBC_2.27"]
    renamed = wheel("w", older).rename(f"demo-1.0-py3-none-{newer}.whl")
    assert subjects(check(PLATFORM, renamed)) == subjects(check(PLATFORM, "w")) == ["GLIBC_2.27"]
    assert subjects(check("platform: {tag: musllinux_1_2}", "w")) == ["libc.so.6"]
    assert [row.split()[::2] for row in rows(check(PLATFORM, wheel("w", f"linux_{MACHINE}")))] == [
        ["unknown", "platform"]
    ]


def test_a_tag_that_the_table_does_not_list():
    needing("d/a.so", "libc.so.6", "GLIBC_2.29", "GLIBC_2.30")
    needing("d/b.so", "libstdc++.so.6", "GLIBCXX_3.4.24", "GLIBCXX_3.4.26", "GLIBCXX_3.4.30")
    expected = [
        "fail d/a.so GLIBC_2.30",
        "fail d/b.so GLIBCXX_3.4.30",
        "unknown d/b.so GLIBCXX_3.4.26",
    ]
    assert rows(check("platform: {tag: manylinux_2_29}", "d")) == expected


def test_the_tag_table_is_what_its_script_generates():
    pytest.importorskip("auditwheel")
    from scripts.generate_platform_tags import TABLE, build

    assert json.loads(TABLE.read_text()) == build() and TABLE.is_relative_to(REPOSITORY)


SOUND = [
    *(
        (name, "x86_64", "manylinux")
        for name in ("scipy==1.17.0", "numpy==2.2.6", "pillow==11.3.0", "lxml==6.0.0")
    ),
    *(
        (name, "x86_64", "manylinux")
        for name in ("cryptography==45.0.5", "h5py==3.14.0", "pyzmq==27.0.0", "ruff==0.12.0")
    ),
    ("psycopg2-binary==2.9.10", "x86_64", "manylinux"),
    *(
        (name, "x86_64", "musllinux")
        for name in ("numpy==2.2.6", "pillow==11.3.0", "cryptography==45.0.5")
    ),
    *(
        (name, "aarch64", "manylinux")
        for name in ("numpy==2.2.6", "pillow==11.3.0", "pyzmq==27.0.0")
    ),
    ("pyzmq==27.0.0", "aarch64", "musllinux"),
    *(
        ("pydantic-core==2.33.2", machine, "manylinux")
        for machine in ("s390x", "armv7l", "ppc64le")
    ),
    ("markupsafe==3.0.2", "i686", "manylinux"),
]
NEEDY = [
    (name, "x86_64", "manylinux") for name in ("apache-tvm==0.27.0.post1", "bitsandbytes==0.50.2")
]


@pytest.mark.parametrize("source", SOUND + NEEDY, ids="-".join)
def test_published_wheels_agree_with_auditwheel(published, source):
    path = published(*source)
    assert check(PLATFORM, path).verdict == ("pass" if source in SOUND else "fail")
    if source in SOUND:  # `wheel` also passes a library that a declared dependency has
        assert audit("wheel", path).verdict == "pass"
    assert auditwheel_allows(path) == (source in SOUND)


def test_the_headline_rules_on_apache_tvm(published):
    with zipfile.ZipFile(published("apache-tvm==0.27.0.post1")) as archive:
        paths = [
            archive.extract(name) for name in archive.namelist() if name.startswith("tvm/lib/lib")
        ]
    report = binaudit.audit(paths, REPOSITORY / "policies/examples/headline.yaml")
    assert len(report.files) == 4 and subjects(report) == ["cudaMemcpyPeerAsync"]


def test_platform_is_skipped_where_nothing_is_loaded():
    assert check("platform: {tag: manylinux_2_17_s390x}", obj("a.o")).exit_code == 3


def test_each_wheel_answers_for_itself_and_for_each_of_its_names():
    lib("b/e.so", FUNCTION, lib("a/libq.so"))
    os.mkdir("dist")
    for name in "ab":
        made = wheel(name, name=name)
        made.rename("dist" / made)
    assert subjects(check(PLATFORM, zip_of("all.zip", "dist"))) == ["libq.so"]
    needing("c/x.so", "libc.so.6", "GLIBC_2.42")
    os.link(
        wheel("c", f"manylinux_2_42_{MACHINE}"), f"demo-1.0-py3-none-manylinux_2_5_{MACHINE}.whl"
    )
    assert check(PLATFORM, *Path().glob("demo*.whl")).exit_code != 0


def test_a_version_beyond_the_tag_names_the_symbols_that_need_it():
    needing("a.so", "libc.so.6", "GLIBC_2.34")
    (finding,) = check("platform: {tag: manylinux_2_28}", "a.so").findings
    assert finding.evidence == ("not in manylinux_2_28", "from libc.so.6, for uses0")
