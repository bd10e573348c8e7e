"""Patterns that can hardly match, and lists that lack their brackets."""

import json
import re

import pytest
import yaml

import binaudit
from binaudit.patterns import Domain
from binaudit.policy.load import load
from tests.fixtures.workspace import REPOSITORY, cli, lib, write

WAIVED = "{}\nwaivers: [{{rule: r, reason: x, subject: {}}}]"


def policy(body):
    return str(write("p.yaml", f"rules:\n- id: r\n  {body}\n"))


def warnings(body):
    return [str(warning) for warning in load([policy(body)], {}).warnings]


def errors(body):
    with pytest.raises(binaudit.PolicyError) as caught:
        load([policy(body)], {})
    return [str(problem) for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("body", "cure"),
    [
        ("needed: {deny: -lm}", "write 'libm'"),
        ("needed: {allow: [libc, cuda]}", "write 'libcuda'"),
        ("needed: {count: {max: 1, of: libfoo.a}}", "static library"),
        ("needed: {order: [libc, foo.dll]}", "Windows"),
        (r"soname: {require: 'libfoo\.so'}", "'re:'"),
        ("resolves: {host: cuda}", "write 'libcuda'"),
        ("resolves: {except: -lcuda}", "write 'libcuda'"),
        (r"resolves: {roots: 'lib\a.so'}", "backslash"),
        ("unique: {libraries: gomp}", "write 'libgomp'"),
        ("unique: {libraries: lib/libcuda.so}", "'contents'"),
        ("imports: {deny: 'system()'}", "write 'system'"),
        ("imports: {deny: 'cuda.*'}", "'re:'"),
        ("imports: {deny: 'gets$'}", "'re:'"),
        ("imports: {deny: 'f[^a]'}", "'[!'"),
        ("imports: {deny: libm.so.6}", "'needed'"),
        ("imports: {deny: memcpy@2.14}", "GLIBC_2.14"),
        ("exports: {deny: 'int f(int)', demangled: true}", "write 'f(int)'"),
        ("exports: {deny: _ZN1a1fEv, demangled: true}", "mangled"),
        ("exports: {deny: 'a::f(const char*)'}", "char const*"),
        ("exports: {deny: 'a::f(int,int)'}", "space"),
        ("exports: {allow: 're:^a::(?!x)_ZN1b'}", "one branch"),
        ("exports: {allow: 're:^c|^(?!a::)(?!_ZN1b)'}", "one branch"),
        ("machine: {deny: x86_46}", "'x86_64'"),
        ("kind: {allow: library, except: objet}", "'object'"),
        ("sections: {deny: 'debug_*'}", "'.debug_*'"),
        ("sections: {deny: .symtab .strtab}", "[a, b]"),
        ("section_permissions: {deny: '.text:rwx'}", "in that order"),
        ("segments: {deny: GNU_STAK}", "'GNU_STACK'"),
        ("segments: {deny: 'LOAD:XW'}", "in that order"),
        ("segments: {deny: 're:PT_LOAD:RWE'}", "LOAD:RX"),
        ("gpu: {deny: 'sm8*'}", "sm_86"),
        ("search_path: {deny: '/a:/b'}", "[a, b]"),
        ("search_path: {allow: ORIGIN/lib}", "'$ORIGIN/lib'"),
        ("search_path: {allow: $$ORIGIN}", "'$ORIGIN'"),
        ("search_path: {allow: $$(ORIGIN)}", "'$ORIGIN'"),
        ("interpreter: {deny: 'ld-musl*'}", "'*/ld-musl*'"),
        ("build_id: {deny: DEADBEEF}", "lower-case"),
        ("abi_tag: {deny: 3.2.0}", "linux-3.2.0"),
        ("strings: {deny: key}", "'*key*'"),
        ("strings: {deny: '*café*'}", "ASCII"),
        ("contents: {deny: .a}", "'*.a'"),
        ("contents: {deny: '*.a, *.la'}", "[a, b]"),
        ("versions: {max: {GLIBC: 2.28}, except: 2.34}", "GLIBC_2.34"),
        ("exclude: tests/\n  loadable: true", "'tests/**'"),
        ("when: {machine: x86_46}\n  loadable: true", "'x86_64'"),
        ("unless: {needed: -lm}\n  loadable: true", "'libm'"),
        ("when: {bundle: 'dist/*.whl'}\n  loadable: true", "base name"),
        ("contents: {deny: '*.py *.pyc'}", "[a, b]"),
        ("contents: {deny: 'tests/** docs/**'}", "[a, b]"),
        ("contents: {deny: '*.so;*.a'}", "[a, b]"),
        ("needed: {deny: 'libm;libz'}", "[a, b]"),
        ("bundled: {deny: pyzmq.libs/}", "'pyzmq.libs/**'"),
        ("bundled: {deny: pyzmq.libs}", "'pyzmq.libs/**'"),
        ("needed: {deny: /opt/sdk/}", "'/opt/sdk/**'"),
        ("needed: {deny: '[libm.so.6]'}", "write 'libm.so.6'"),
        ("imports: {deny: '[system]'}", "write 'system'"),
        ("needed: {deny: 're: libm'}", "write 're:libm'"),
        ("exports: {deny: 'ns: a::b'}", "write 'ns:a::b'"),
        ("exports: {deny: 'llvm::'}", "write 'ns:llvm'"),
        ("needed: {deny: /libm/}", "write 're:libm'"),
        ("imports: {deny: 're:/exec/'}", "write 're:exec'"),
        ("segments: {deny: 'GNU_STACK:W'}", "'GNU_STACK:*W*'"),
        ("segments: {deny: 'GNU_STACK:RX'}", "'GNU_STACK:*X*'"),
        ("segments: {deny: 'LOAD:X'}", "'LOAD:*X*'"),
        ("segments: {deny: 'PT_LOAD:WE'}", "'LOAD:*W*X*'"),
        ("segments: {deny: 're:LOAD:WX'}", "'re:LOAD:.*WX'"),
        ("section_permissions: {deny: '*:W'}", "'*:*W*'"),
        ("section_permissions: {deny: '.data:W*'}", "'.data:*W*'"),
        ("section_permissions: {deny: '.text:X'}", "'.text:*X*'"),
        ("imports: {deny: GLIBC_2.34}", "'*@GLIBC_2.34'"),
        ("imports: {deny: '@GLIBC_2.34'}", "'*@GLIBC_2.34'"),
        ("imports: {deny: GLIBC_PRIVATE}", "'*@GLIBC_PRIVATE'"),
        ("imports: {deny: 're:GLIBC_2.3[4-9]'}", "'re:@GLIBC_2.3[4-9]'"),
        ("sections: {deny: .debug_}", "'.debug_*'"),
        ("sections: {deny: .debug}", "'.debug*'"),
        ("needed: {deny: $(a)}\nvars: {a: [libz, -lm]}", "'libm'"),
    ],
)
def test_a_slip_is_named_with_its_line_and_cure(body, cure):
    (warning,) = warnings(body)
    assert warning.startswith("p.yaml:3:") and cure in warning


def test_the_table_of_slips_names_only_kinds_that_exist():
    table = yaml.safe_load((REPOSITORY / "src/binaudit/policy/lint/slips.yaml").read_bytes())
    assert {*table["globs"], *table["prefixed"]} <= {*Domain.__members__, "OTHER"}


def test_slips_outside_rules():
    write("libs.txt", "libz\n-lm\n")
    body = "needed: {deny: 'file:libs.txt'}\nignore: data/\n"
    body += "waivers: [{rule: r, reason: x, subject: [count, z]}]"
    places = [warning.split(":")[:2] for warning in warnings(body)]
    assert places == [["libs.txt", "2"], ["p.yaml", "4"], ["p.yaml", "5"]]


@pytest.mark.parametrize(
    "body",
    [
        "needed: {deny: ['ld-linux*', 'libz.so.*', 'libz.*', '*cuda*', a.so, /a/b, 'lit:m', _C]}",
        "symbols: {deny: ['runtime.*', '*.part.*', 'main.(*T).f', 'a::f()', 'a::operator||*']}",
        "exports: {deny: ['a::f(int, int)', 'int a::f<int>(int)', 'a::b<int, *', 'ns:a']}",
        "exports: {deny: ['re:^std::_Rb_tree', 're:^_ZN1a|^b::', 're:^(?!a::)(?!_ZN1b)']}",
        "exports:\n    demangled: true\n    deny: f(int, int)",
        "strings: {deny: ['hello, world', 'C:\\Users*', '*a*', '-lm -lz']}",
        "strings:\n    deny: lit:hello, world",
        "sections: {deny: ['.text.*', '.*', __libc_atexit, my_data]}",
        "segments: {deny: [PT_TLS, 'LOAD:R E', '*:*WX', 'GNU_*', ARM_EXIDX, 're:WX$']}",
        "section_permissions: {deny: ['.text:R E', '*:*W*X', .data, '.a:R[WX]']}",
        "machine: {deny: [mips64el, 'ppc*', sparc64, amdgpu, cuda, bpf, 're:^arm']}",
        "search_path: {allow: ['', $ORIGIN/, '${ORIGIN}/../lib', '*ORIGIN*', $LIB]}",
        "contents: {deny: [tests/, '.*', '*.so.*', .git, 'Report, final.pdf', 'a[,_]b']}",
        "contents:\n    deny: brcm,bcm2711.dtb",
        WAIVED.format("strings: {deny: '*a*'}", "'a, b()'"),
        WAIVED.format("rpath: {deny: '/*'}", "DT_RUNPATH"),
        "contents: {deny: ['* *', '**/* *', 'docs/User Guide.pdf', 'Shot *.png', 're: ', '[a-z]']}",
        "bundled: {deny: ['a.libs/**', 'a.libs/*', '/lib/libm', 're:^lib[^/]*$']}",
        "imports: {deny: ['*@GLIBC_2.34', '*@GLIBC_PRIVATE', 're:@GLIBC_2', 'SSL_*', dgemm_]}",
        "segments: {deny: ['lit:LOAD:X', 'LOAD:*X*', 'GNU_STACK:*X', 'LOAD:?W*', 're:(?:WX)']}",
        "sections: {deny: ['.debug_*', .note, .rela.dyn, __ksymtab_]}",
    ],
)
def test_a_sound_pattern_gets_no_warning(body):
    assert warnings(body) == []


@pytest.mark.parametrize(
    "body",
    [
        "sections:\n    deny: .debug_info, .symtab",
        "sections:\n    deny: '.debug_info,.symtab'",
        "search_path:\n    allow: $ORIGIN, $ORIGIN/lib",
        "contents:\n    require: LICENSE, README",
        "contents:\n    deny: a.txt,b.txt",
        "segments:\n    deny: TLS, LOAD:RWX",
        "exports:\n    deny: a::*, b::*",
        "exports:\n    deny: re:^a, re:^b",
        "loadable: true\n  files: a.so, b.so",
        "loadable: true\n  when:\n    machine: x86_64, aarch64",
        "loadable: true\n  unless:\n    bundle: a, b",
        "sections: {deny: $(a)}\nvars:\n  a: .a, .b",
        "imports: {deny: a}\nwaivers:\n- rule: r\n  reason: x\n  subject: a, b",
        "imports: {deny: a, b}",
        "imports: {deny: 'a, b'}",
        "imports: {deny: 'f(int,int)'}",
        "imports: {deny: 'ns:a,b'}",
        "calls: {deny: 'cudaMalloc cudaFree'}",
        "imports: {deny: 'a|b'}",
        "needed: {deny: 'libm,libz'}",
        "gpu: {deny: 'sm_8* sm_9*'}",
        "resolves: {host: '^libcuda'}",
        "loadable: true\n  when: {needed: 'libm libz'}",
    ],
)
def test_a_list_without_brackets_is_an_error(body):
    (error,) = errors(body)
    assert "[a, b]" in error


def test_origin_in_parentheses_is_not_taken_for_a_forgotten_variable():
    (error,) = errors("runpath: {allow: $(ORIGIN)}")
    assert "write $ORIGIN" in error


def test_an_unquoted_string_with_a_comma_is_a_warning():
    (warning,) = warnings("strings:\n    deny: hello, world")
    assert "in quotes" in warning


@pytest.mark.parametrize(
    "body", ["imports:\n\xa0\xa0  deny: a", "imports:\xa0{deny: a}", "\xa0imports:\n    deny: a"]
)
def test_a_no_break_space_is_named(body):
    (error,) = errors(body)
    assert "no-break" in error


@pytest.mark.slow
def test_a_warning_is_shown_everywhere_and_fails_only_strict_validation():
    lib("a.so")
    path = policy("needed: {deny: -lm}")
    assert "p.yaml:3" in cli("check", "-q", "-p", path, "a.so", status=0).stdout
    report = json.loads(cli("check", "-f", "json", "-p", path, "a.so", status=0).stdout)
    assert "write 'libm'" in report["notices"][0]["message"]
    assert "p.yaml:3:18: warning: '-lm'" in cli("validate", path, status=0).stderr
    assert "valid" not in cli("validate", "--strict", path, status=2).stdout


@pytest.mark.slow
def test_no_policy_of_the_project_or_the_manual_has_a_warning():
    paths = [*REPOSITORY.glob("policies/**/*.yaml"), *REPOSITORY.glob("tests/gates/policies/*")]
    texts = [path.read_text() for path in paths if path.suffix == ".yaml"]
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]:
        blocks = re.findall(r"(?ms)^```yaml\n(.*?)^```$", page.read_text())
        texts += [block for block in blocks if not block.startswith("# .")]
    copies = [write(f"{number}.yaml", text) for number, text in enumerate(texts)]
    for name in re.findall(r"\bfile:([\w./-]+)", "".join(texts)):
        write(name, "lit:name\n")
    assert cli("validate", "--strict", *copies, status=0).stdout.count(": valid") == len(texts) > 40
