from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.fixtures.go_files import MAGICS, TEXT, go, go_program, parse, tiny_file
from tests.fixtures.workspace import check, drop_section_headers, lib, poke, rows, run, write

SOURCE = """package main
%s
type T int
//go:noinline
func (T) Method() {}
//go:noinline
func secret() {}
//go:noinline
func part() {}
var Any interface{} = T(1)
func main() { secret(); part(); Any.(interface{ Method() }).Method() }
"""
PURE = SOURCE % ""
CGO = SOURCE % '// int one(void) { return 1; }\nimport "C"\nvar One = C.one()'
BUILDS = {
    "plain": (PURE, "exe", "0"),
    "PIE": (PURE, "pie", "0"),
    "cgo": (CGO, "exe", "1"),
    "cgo PIE": (CGO, "pie", "1"),
}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.slow
def test_a_stripped_program_agrees_with_go_s_own_tools(build):
    source, mode, cgo = BUILDS[build]
    go_program("full", source, f"-buildmode={mode}", CGO_ENABLED=cgo)
    run("strip", "full", "-o", "stripped")
    write("bare", Path("stripped").read_bytes())
    drop_section_headers("bare")
    listed = [line.split(maxsplit=2) for line in go("tool", "nm", "full").splitlines()]
    code = {(row[2], int(row[0], 16)) for row in listed if row[1] in "Tt" and len(row) == 3}
    own = {(name, at) for name, at in code if name.startswith("main.") and "abi0" not in name}
    first, *lines = go("version", "-m", "full").splitlines()
    settings = [line.split("\t", 2)[2] for line in lines if line.startswith("\tbuild\t")]
    for path in ("stripped", "bare"):
        info, (names,) = parse(Path(path).read_bytes())
        assert (info.version, list(info.settings)) == (first.split()[1], settings)
        assert len(own) >= 4 and own <= {(found.name, found.value) for found in names.functions}
        assert names.has_every_function == (cgo == "0")


@pytest.mark.slow
def test_what_the_function_table_decides():
    go_program("a", PURE, "-ldflags=-s -w")
    (finding,) = check("calls: {deny: main.secret}", "a").findings
    assert finding.detail == "linked statically; used by main.main; named by Go's function table"
    assert rows(check("calls: {deny: main.part}", "a")) == ["fail a main.part"]
    assert rows(check("calls: {deny: main.absent, strict: true}", "a")) == []
    # Only the type's own table leads to this method.
    assert check("calls: {deny: 'lit:main.(*T).Method'}", "a").findings
    assert rows(check("symbols: {require: main.secret}", "a")) == []
    # The table names no variable.
    assert [found.status for found in check("symbols: {deny: main.Any}", "a").findings] == [
        "unknown"
    ]


@pytest.mark.slow
def test_an_assembly_function_has_one_name_with_and_without_symbols():
    go_program("full", PURE)
    run("strip", "full", "-o", "stripped")
    assert "runtime.clone.abi0" in run("nm", "full").stdout.split()
    for path in ("full", "stripped"):
        assert rows(check("calls: {deny: runtime.clone}", path)) == [f"fail {path} runtime.clone"]
    report = check("calls: {deny: runtime.clone.abi0}", "stripped")
    assert rows(report) == ["unknown stripped runtime.clone.abi0"]


@pytest.mark.parametrize("version", MAGICS)
def test_each_format(version):
    info, (names,) = parse(tiny_file(version))
    assert info.version == f"go{version}"
    assert bool(info.gap) == (version in ("1.2", "1.16"))
    found = [(symbol.name, symbol.value, symbol.size) for symbol in names.functions]
    assert found == [("main.a", TEXT, 16), ("main.b", TEXT + 16, 8)]


def test_the_list_skips_other_files_and_is_unknown_where_it_cannot_be_read():
    lib("d/c.so")
    go_program("d/good", PURE)
    go_program("d/tagged", PURE, "-tags=nofips")
    write("d/damaged", Path("d/good").read_bytes().replace(b"\xff Go buildinf:", bytes(14)))
    report = check("go: {require: [CGO_ENABLED=0, 'go1.*'], deny: '-tags=*fips*'}", "d")
    found = {tuple(row.split()[:2]) for row in rows(report)}
    assert found == {("unknown", "d/damaged"), ("fail", "d/tagged")}


def test_a_damaged_table_does_not_pass():
    go_program("whole", PURE, "-ldflags=-s -w")
    data = Path("whole").read_bytes()
    with open("whole", "rb") as stream:
        table = ELFFile(stream).get_section_by_name(".gopclntab")["sh_offset"]
    rule = "calls: {deny: main.secret}"
    for field, offset, value in (("magic", 0, 0), ("count", 8, 5), ("names", 32, 1)):
        write(field, data)
        poke(field, table + offset, value.to_bytes(4, "little"))
        assert check(rule, field).verdict != "pass", field
    write("cut", data.replace(bytes.fromhex("f932433186182072"), bytes(8)))
    assert check("go: {deny: '-tags=*'}", "cut").verdict == "incomplete"
