"""DWARF that lies partly in other files is read, or the `unknown` says why it is not."""

from pathlib import Path

import pytest

from tests.fixtures.workspace import audit, cli, lib, obj, program, rows, run, write

SOURCE = '#include "api.h"\nint draw(struct point *p) { return p->y; }'
MEMBERS = {"old": "int x, y, a, b, c, d;", "new": "int x, z, y, a, b, c, d;"}


@pytest.mark.parametrize("flags", [[], ["-5"]])
@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_each_release_finds_its_own_shared_file(flags, compression):
    Path("debug").mkdir()
    for side, members in MEMBERS.items():
        write("api.h", f"struct point {{ {members} }};")
        files = [lib(f"{side}/lib{name}.so", SOURCE, "-g", "-I.") for name in "ab"]
        run(program("dwz"), *flags, "-m", f"debug/{side}", *files)
        for file in (*files, f"debug/{side}"):
            run(program("objcopy"), f"--compress-debug-sections={compression}", file)
    report = audit("abi", "new", against="old", debug="debug")
    assert rows(report) == ["fail new/liba.so struct point", "fail new/libb.so struct point"]
    assert not report.notices
    finding, _ = audit("abi", "new", against="old", debug="debug/new").findings
    assert finding.status == "unknown"
    assert finding.detail.startswith("in the last release, dwz moved its types to a shared file")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_one_split_unit_makes_the_types_unknown(cc, version):
    """The unit that describes the export only declares the type that changed."""
    for side, members in MEMBERS.items():
        hidden = f"static struct point {{ {members} }} origin __attribute__((used));"
        obj(f"{side}.o", hidden, "-g", version, "-gsplit-dwarf", cc=program(cc))
        lib(f"{side}/liba.so", "struct point; void draw(struct point *p) {}", "-g", f"{side}.o")
    report = audit("abi", "new", against="old", debug="old.dwo")
    (finding,) = report.findings
    assert finding.status == "unknown" and "build without -gsplit-dwarf" in finding.detail
    assert ".dwo or .dwp" in report.notices[0].message
    if (cc, version) == ("gcc", "-gdwarf-5"):
        assert "build without -gsplit-dwarf" in cli("diff", "old", "new").stdout
