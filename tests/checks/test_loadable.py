"""Each verdict is held against the real loader, where this machine's can give one."""

import struct
import sys

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    MAIN,
    calling,
    check,
    compiler,
    exe,
    lib,
    obj,
    poke,
    program,
    rows,
    run,
    subjects,
    versioned_lib,
    wheel,
    write,
)


def loads(path):
    script = f"import ctypes; ctypes.CDLL('./{path}')"
    return run(sys.executable, "-c", script, check=False).returncode == 0


@pytest.mark.parametrize("which", [0, -1])
def test_a_segment_whose_offset_and_address_disagree(which):
    data = lib("a.so").read_bytes()
    assert loads("a.so") and subjects(check("loadable: true", "a.so")) == []
    loaded = [at for at in range(64, 64 + 56 * data[56], 56) if data[at : at + 4] == b"\1\0\0\0"]
    offset_field = loaded[which] + 8
    (offset,) = struct.unpack_from("<Q", data, offset_field)
    poke("a.so", offset_field, struct.pack("<Q", offset + 16))
    assert not loads("a.so") and subjects(check("loadable: true", "a.so")) == ["alignment"]


def test_a_version_needed_from_a_library_that_is_not():
    lib("a.so", calling("g"), versioned_lib("libb.so", {"B_1": ["g"]}), "-Wl,-rpath,$ORIGIN")
    assert loads("a.so")
    run(program("patchelf"), "--remove-needed", "libb.so", "a.so")
    assert not loads("a.so") and subjects(check("loadable: true", "a.so")) == ["version_needs"]


def test_page_sizes():
    paths = [
        lib(f"{size}.so", FUNCTION, f"-Wl,-z,max-page-size={size}") for size in (4096, 16384, 65536)
    ]
    failing = [
        [f.file for f in check(f"loadable: {{page_size: {size}}}", *paths).findings]
        for size in ("16KiB", "64KiB")
    ]
    assert failing == [["4096.so"], ["16384.so", "4096.so"]]


def test_isa_level():
    lib("a.so", FUNCTION, "-Wl,-z,x86-64-v3", cc=compiler("x86_64"))
    assert subjects(check("loadable: {max_isa: x86-64-v2}", "a.so")) == ["isa"]
    assert subjects(check("loadable: {max_isa: x86-64-v3}", "a.so")) == []


@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "i686", "s390x"])
def test_static_tls(machine):
    own = "__thread char b[65536]; char *g(void) { return b; }"
    theirs = """extern __thread int e __attribute__((tls_model("initial-exec")));
        int h(void) { return e; }"""
    cc = compiler(machine)
    lib("ie.so", own, "-ftls-model=initial-exec", cc=cc)
    lib("gd.so", own, cc=cc)
    lib("other.so", own + theirs, cc=cc)
    rule = "loadable: {max_static_tls: 1KiB}"
    assert subjects(check(rule, "ie.so")) == ["static_tls"]
    assert subjects(check(rule, "gd.so", "other.so")) == []
    if cc == "gcc":  # built for this machine
        assert loads("gd.so") and not loads("ie.so")


@pytest.mark.parametrize(
    ("offset", "data"),
    [(7, b"\3"), (7, b"\x09"), (8, b"\1"), (7, b"\3\2"), (7, b"\3\x09"), (12, b"\1"), (6, b"\2")],
)
def test_headers_that_glibc_refuses(offset, data):
    poke(lib("w/a.so"), offset, data)
    expected = [] if loads("w/a.so") else ["os_abi"]
    assert subjects(check("loadable: true", "w/a.so")) == expected
    assert subjects(check("platform: true", wheel("w"))) == expected


def test_only_glibc_minds_the_os_abi():
    poke(lib("bsd.so", FUNCTION, "-nostdlib"), 7, b"\x09")
    poke(exe("app"), 7, b"\x09")
    run("./app")
    assert subjects(check("loadable: true", "bsd.so", "app")) == []
    assert subjects(check("os: {allow: [sysv, linux]}", "bsd.so", lib("a.so"))) == ["freebsd"]


@pytest.mark.parametrize("tag", ["init", "fini"])
def test_a_function_among_the_data(tag):
    lib("a.so", "int data[4] = {1};", f"-Wl,-{tag}=data")
    assert not loads("a.so") and subjects(check("loadable: true", "a.so")) == [tag]


def test_an_entry_point_among_the_data():
    exe("app", MAIN + "int data[4] = {1};", "-Wl,-e,data")
    exe("firmware", FUNCTION, "-static", "-nostdlib", "-Wl,-e,0x10,--build-id=none")
    assert run("./app", check=False).returncode < 0
    assert rows(check("loadable: true", "app", "firmware")) == ["fail app entry"]


def test_code_that_patchelf_moves():
    script = run("ld", "--verbose", "-shared", "-z", "noseparate-code").stdout.split("=" * 50)[1]
    first = "+ SIZEOF_HEADERS; .init : { KEEP(*(.init)) } .text : { *(.text .text.*) }"
    write("first.ld", script.replace("+ SIZEOF_HEADERS;", first))
    lib("a.so", FUNCTION, "-Wl,-T,first.ld,-z,noseparate-code")
    assert loads("a.so") and subjects(check("loadable: true", "a.so")) == []
    run(program("patchelf"), "--set-rpath", "$ORIGIN/../p.libs", "a.so")
    assert subjects(check("loadable: true", "a.so")) == ([] if loads("a.so") else ["init"])


def test_relr():
    program("ld.lld")
    flags = ("-fuse-ld=lld", "-Wl,--pack-dyn-relocs=relr")
    lib("bad.so", calling("getpid"), *flags)
    lib("w/free.so", "static int x; int *p = &x;", "-nostdlib", *flags)
    assert rows(check("loadable: true", "bad.so", "w/free.so")) == ["fail bad.so relr"]
    for tag, expected in [
        ("manylinux_2_28", ["relr"]),
        ("manylinux_2_36", []),
        ("musllinux_1_1", ["relr"]),
    ]:
        assert subjects(check(f"platform: {{tag: {tag}}}", "w")) == expected


def test_relro_that_ends_inside_a_large_page():
    obj("a.o", "int n = 1; int f(void) { return ++n; } void *const p = f;")
    write(
        "s.ld",
        """SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text*) } . = ALIGN(16384);
        .data.rel.ro : { *(.data.rel.ro*) } .dynamic : { *(.dynamic) } .got : { *(.got) }
        . = ALIGN(4096); .data : { *(.data) } }""",
    )
    link = (program("ld.lld"), "-shared", "a.o", "-znow", "-zmax-page-size=16384")
    run(*link, "-o", "good.so")
    run(*link, "-o", "bad.so", "-T", "s.ld")
    run(*link, "-o", "glibc.so", "-T", "s.ld", lib("libc.so.6", FUNCTION, "-nostdlib"))
    report = check("loadable: {page_size: 16KiB}", "good.so", "bad.so", "glibc.so")
    assert rows(report) == ["fail bad.so relro"]


def test_imports_that_musl_lacks():
    lib("w/a.so", calling("backtrace", "getpid", "statx"), "-nostdlib")
    lib("w/weak.so", "__attribute__((weak)) " + calling("mallinfo"), "-nostdlib")
    rule = "platform: {tag: musllinux_1_2}"
    assert subjects(check(rule, "w")) == ["backtrace"]
    lib("w/libexecinfo.so", "int backtrace(void) { return 0; }", "-nostdlib")
    assert subjects(check(rule, "w")) == []
    lib("w/b.so", FUNCTION, "-nostdlib", lib("libresolv.so.2", FUNCTION, "-nostdlib"))
    assert subjects(check(rule, "w")) == ["libresolv.so.2"]


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("any", [MACHINE]),
        ("linux_s390x", [MACHINE]),
        (f"manylinux_2_41_{MACHINE}.linux_s390x", [MACHINE]),
        (f"manylinux_2_41_{MACHINE}.linux_{MACHINE}", []),
    ],
)
def test_a_wheel_is_held_to_the_plain_tags_in_its_name(tag, expected):
    lib("w/a.so")
    path = wheel("w", "any").rename(f"p-1.0-py3-none-{tag}.whl")
    findings = check("platform: true", path).findings
    assert [each.subject for each in findings if each.status == "fail"] == expected
    # So a waiver for the machine does not pass a wheel whose libraries went unchecked.
    assert any(each.status == "unknown" for each in findings) == ("manylinux" not in tag)
