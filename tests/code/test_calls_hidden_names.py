"""Names that the headers, the compiler or `strip` hide from a plain search."""

from pathlib import Path

import pytest

from tests.fixtures.workspace import calling, check, compiler, lib, rows

RENAMED = ["cuMemcpyDtoH_ptsz", "cuMemcpyDtoH_v2", "cuMemcpyDtoH_v2_ptds", "cuMemcpyDtoH_v3"]
LOOKUP = """
    void *dlsym(void *, const char *);
    void *finder(void) { char name[] = "%s"; return dlsym(0, name); }"""


@pytest.mark.parametrize("pattern", ["cuMemcpyDtoH", "cu*DtoH", "re:DtoH$"])
def test_a_name_matches_its_cuda_renames(pattern):
    lib("a.so", calling(*RENAMED, "cuMemcpyDtoH_other", "myDtoH_v2"))
    lib("b.so", 'const char *f(void) { return "cuMemcpyDtoH_v2_ptds"; }')
    expected = [f"fail a.so {name}" for name in RENAMED] + ["unknown b.so cuMemcpyDtoH_v2_ptds"]
    assert rows(check(f"calls: {{deny: '{pattern}'}}", "a.so", "b.so")) == expected
    assert rows(check(f"calls: {{require: '{pattern}'}}", "a.so")) == []


def test_lit_and_imports_match_no_rename():
    lib("a.so", calling("cuMemAlloc_v2"))
    assert rows(check("calls: {deny: 'lit:cuMemAlloc'}", "a.so")) == []
    report = check("imports: {deny: cuMemAlloc}", "a.so")
    assert rows(report) == []
    assert "cuMemAlloc_v2, which is what CUDA's" in str(report.notices)


@pytest.mark.parametrize("pattern", ["cu*Peer*", "re:^cu.*Peer"])
def test_a_name_that_the_compiler_split(pattern):
    for name in ("cuMemcpyPeer", "cuMemcpyDtoH"):
        lib(f"d/{name}.so", LOOKUP % name, "-O2", cc=compiler("x86_64"))
    assert b"cuMemcpyPeer\0" not in Path("d/cuMemcpyPeer.so").read_bytes()
    report = check(f"calls: {{deny: '{pattern}'}}", "d")
    assert rows(report) == ["unknown d/cuMemcpyPeer.so cuMemcpyPeer"]
    assert "finder puts this name together" in report.findings[0].detail


@pytest.mark.parametrize("pattern", ["cu*Peer*", "re:^cu.*Peer"])
def test_a_name_in_arm_immediates(pattern):
    source = """
        void *dlsym(void *, const void *);
        void *f(void) { long name[] = {0x72656550417563}; return dlsym(0, name); }"""
    lib("a.so", source, "-O2", cc=compiler("aarch64"))
    assert rows(check(f"calls: {{deny: '{pattern}'}}", "a.so")) == ["unknown a.so cuAPeer"]


def test_a_pass_without_names_has_one_notice_or_is_unknown():
    lib("d/named.so")
    lib("d/a.so", calling("f1"), "-s")
    lib("d/b.so", calling("f2"), "-s")
    report = check("calls: {deny: secret}", "d")
    assert rows(report) == []
    assert len(report.notices) == 1
    assert report.notices[0].file == "d/a.so"
    assert report.notices[0].message.endswith("The same holds for d/b.so")
    strict = check("calls: {deny: secret, strict: true}", "d")
    assert [row.split()[:2] for row in rows(strict)] == [
        ["unknown", "d/a.so"],
        ["unknown", "d/b.so"],
    ]
    assert not strict.notices


@pytest.mark.parametrize(("first_entry", "is_table"), [('.ascii "text"', False), (".long 1", True)])
def test_text_is_no_table_of_distances_and_a_table_is_a_guess(first_entry, is_table):
    source = f"""
        .section .rodata
        .balign 4
        start: {first_entry}
        .long name - start
        .ascii "no "
        name: .asciz "cuCtxPeer"
        .text
        .type user, @function
        user: lea start(%rip), %rax
        ret
        .size user, . - user
        """
    lib("a.so", source, cc=compiler("x86_64"), language="assembler")
    details = [finding.detail for finding in check("calls: {deny: cuCtxPeer}", "a.so").findings]
    assert [detail.startswith("user may use") for detail in details] == [True] * is_table
