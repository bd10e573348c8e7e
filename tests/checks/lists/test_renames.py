import pytest

from tests.fixtures.workspace import audit, calling, check, compiler, lib, rows, subjects, write

SOURCE = """
#include <dirent.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
int f(char *s, int n, sigjmp_buf back) {
    char b[9]; struct stat st; struct tm tm; time_t now = time(0);
    sprintf(b, "%d", n); sscanf(s, "%d", &n); localtime_r(&now, &tm); lstat(s, &st);
    if (sigsetjmp(back, 0)) siglongjmp(back, 1);
    return open(b, n) + !readdir(0);
}
"""
WRITTEN = "sprintf sscanf localtime_r time lstat sigsetjmp siglongjmp open readdir"
FLAGS = ("-O2", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")


@pytest.mark.parametrize("machine", ["x86_64", "i686"])
@pytest.mark.parametrize("key", ["imports", "calls"])
def test_deny_finds_each_call_of_the_source(key, machine):
    lib("a.so", SOURCE, *FLAGS, "-D_TIME_BITS=64", cc=compiler(machine))
    report = check(f"{key}: {{deny: [{WRITTEN.replace(' ', ', ')}]}}", "a.so")
    assert len(report.findings) == len(WRITTEN.split()) and not report.notices
    assert rows(check(f"{key}: {{deny: ['lit:sprintf', 'lit:siglongjmp']}}", "a.so")) == []


@pytest.mark.parametrize(
    ("written", "imported", "is_denied"),
    [
        ("lstat", "__lxstat64", True),
        ("strtol", "__isoc23_strtol", True),
        ("strlcpy", "__strlcpy_chk", True),
        ("pread", "__pread64_chk", True),
        ("preadv2", "preadv64v2", True),
        ("cuMemcpyDtoH", "cuMemcpyDtoH_v2_ptds", True),
        ("cudaMallocHost", "cudaHostAlloc", True),
        ("cuGraphInstantiate", "cuGraphInstantiateWithFlags", True),
        ("getline", "__getdelim", True),
        ("_longjmp", "__longjmp_chk", True),
        ("pthread_atfork", "__register_atfork", True),
        ("logf", "logf64", False),
        ("rand", "rand64", False),
        ("mine", "__mine", False),
    ],
)
def test_which_names_are_the_same_function(written, imported, is_denied):
    lib("a.so", calling(imported), "-fno-builtin")
    assert bool(check(f"imports: {{deny: {written}}}", "a.so").findings) == is_denied


def test_what_selects_is_generous_and_what_excuses_is_strict():
    lib("a.so", SOURCE, *FLAGS)
    assert rows(check("imports: {deny: '*printf', except: sprintf}", "a.so")) == [
        "fail a.so __sprintf_chk"
    ]
    assert check("imports: {count: {max: 0, of: sprintf}}", "a.so").verdict == "fail"
    for condition in ("when", "unless"):
        rule = f"{condition}: {{imports: sprintf}}, exports: {{deny: f}}"
        assert rows(check(rule, "a.so")) == ["fail a.so f"]


def test_a_waiver_names_the_symbol():
    lib("a.so", SOURCE, *FLAGS)
    policy = """
rules: [{id: r, imports: {deny: sprintf}}]
waivers: [{rule: r, subject: __sprintf_chk, reason: Bounded}]
"""
    assert audit(write("p.yaml", policy), "a.so").verdict == "pass"


@pytest.mark.parametrize("key", ["imports", "calls"])
def test_an_import_with_no_type_may_be_of_any(key):
    lib("a.so", calling("cudaMemcpyPeer"))
    report = check(f"{key}: {{deny: 'cuda*', type: func}}", "a.so")
    assert list(subjects(report)) == ["cudaMemcpyPeer"]
