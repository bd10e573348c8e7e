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


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("calls: {deny: secret}", "incomplete"),
        ("calls: {deny: [system, 'debug_*']}", "incomplete"),
        ("calls: {deny: '*init*'}", "incomplete"),
        ("calls: {deny: 're:^cuInit|secret'}", "incomplete"),
        ("calls: {deny: secret, strict: false}", "pass"),
        ("calls: {deny: [system, stat, 'exec*', '*printf', 'cu*Peer*', cudaMallocHost]}", "pass"),
        ("calls: {deny: system, strict: true}", "incomplete"),
        ("when: {calls: secret}, exports: {deny: '*'}", "incomplete"),
    ],
)
def test_a_stripped_file_decides_only_for_the_c_library_and_cuda(rule, verdict):
    report = check(rule, lib("a.so", calling("f1"), "-s"))
    assert (report.verdict, list(report.notices)) == (verdict, [])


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
