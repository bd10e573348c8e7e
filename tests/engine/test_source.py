"""A finding's places in the source. objdump and addr2line are the witnesses."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import binaudit
from tests.fixtures.workspace import (
    audit,
    check,
    cli,
    compiler,
    poke,
    program,
    run,
    tar_of,
    write,
    zip_of,
)

NO_PEER = "imports: {deny: peer}"
ENGINE = """\
int peer(int);
static inline int copy(int n) {
  return peer(n) + 1;
}
int start(int n) { return copy(n) * 3; }
int last(int n) {
  return peer(n + 2);
}
int table[4] = {1};
__thread int mine = 1;
"""
LINES = [("src/engine.c", 3, "copy"), ("src/engine.c", 7, "last")]
# Else gcc's DWARF 4 may give inlined code a first range from 0 to 0, which ends its list.
APART = "-ffunction-sections"
FUNCTIONS = [(None, None, "start"), (None, None, "last")]


def build(*flags, source=ENGINE, name="src/engine.c", cc="gcc", out="a.so"):
    """From a build directory, as most projects are."""
    path = write(name, source).resolve()
    Path("build").mkdir(exist_ok=True)
    kind = [] if "-c" in flags else ["-shared"]
    run(cc, "-g", "-O2", "-fPIC", *kind, *flags, path, "-o", out, cwd="build")
    return f"build/{out}"


def split(path):
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", path, f"{path}.debug")
    run("strip", path)


def places(report):
    assert not report.errors
    (finding,) = report.findings
    return [(place.file, place.line, place.function) for place in finding.source]


def by_addr2line(path, machine):
    tools = f"{machine}-linux-gnu-"
    code = run(program(f"{tools}objdump"), "-d", path).stdout.partition("section .text")[2]
    sites = re.findall(r"^ +(\w+):.*<peer(?:@\w+)?>$", code, re.MULTILINE)
    answer = run(program(f"{tools}addr2line"), "-f", "-e", path, *sites).stdout
    return sorted(
        (os.path.relpath(file), int(line), function)
        for function, file, line in re.findall(r"(.+)\n(.+):(\d+).*\n", answer)
    )


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_inlined_and_tail_calls(family, machine, version):
    if family == "gcc":
        library = build(version, APART, cc=compiler(machine))
    else:
        library = build(version, f"--target={machine}-linux-gnu", cc=program("clang"))
    assert places(check(NO_PEER, library)) == by_addr2line(library, machine) == LINES


@pytest.mark.parametrize(
    "machine, flags",
    [
        ("x86_64", "-fno-plt"),
        ("aarch64", "-fno-plt"),
        ("x86_64", "-gz -gdwarf64"),
        ("x86_64", "-flto"),
        ("x86_64", "-c -ffunction-sections"),
        ("aarch64", "-c"),
        ("x86_64", "-ffile-prefix-map={}=."),
        ("x86_64", "-ffile-prefix-map={}=/usr/src/engine-1.0"),
    ],
)
def test_ways_to_build(machine, flags):
    library = build(*flags.format(Path.cwd()).split(), cc=compiler(machine))
    assert places(check(NO_PEER, library)) == LINES


def test_code_that_the_linker_discarded_has_no_lines():
    unused = 'static volatile int v; [[gnu::visibility("hidden")]] void unused(void) {'
    source = ENGINE + unused + "v++;\n" * 2000 + "}"
    library = build("-ffunction-sections", "-Wl,--gc-sections", source=source)
    assert places(check(NO_PEER, library)) == LINES


def test_a_stripped_file_has_functions_alone_and_lines_with_its_debug_file():
    library = build()
    split(library)
    bare, given = check(NO_PEER, library), check(NO_PEER, library, debug=f"{library}.debug")
    assert places(bare) == FUNCTIONS
    assert places(given) == places(check(NO_PEER, "build")) == LINES
    assert bare.findings[0].fingerprint == given.findings[0].fingerprint
    assert "--trace-symbol" not in given.findings[0].help


def test_the_linker_is_still_advised_where_no_place_is_known():
    library = build(source="int peer(int); int (*hook)(int) = peer;")
    (finding,) = check(NO_PEER, library).findings
    assert not finding.source
    assert "--trace-symbol" in finding.help


@pytest.mark.parametrize("pack, name", [(tar_of, "app.tar.gz"), (zip_of, "app.zip")])
def test_files_in_archives(pack, name):
    split(build())
    Path("debug").mkdir()
    shutil.move("build/a.so.debug", "debug")
    report = check(NO_PEER, pack(name, "build"), debug=tar_of("debug.tar.gz", "debug"))
    assert places(report) == LINES


def test_a_call_in_a_system_header_is_given_where_it_was_inlined():
    source = "#include <string.h>\nchar b[9];\nvoid set(char *s) {\n  strcpy(b, s);\n}\n"
    library = build("-D_FORTIFY_SOURCE=2", source=source)
    assert places(check("imports: {deny: __strcpy_chk}", library)) == [("src/engine.c", 4, "set")]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_a_method_is_named_with_its_scopes(cc):
    source = (
        'extern "C" int peer(int);\nnamespace gpu { struct Card { int copy(); };\n'
        "int Card::copy() {\n  return peer(1) + 1;\n} }\n"
    )
    library = build(source=source, name="card.cc", cc=program(cc))
    assert places(check(NO_PEER, library)) == [("card.cc", 4, "gpu::Card::copy")]
    assert places(check('exports: {deny: "*Card*"}', library)) == [
        ("card.cc", 3, "gpu::Card::copy")
    ]


@pytest.mark.parametrize(
    "rule, flags, line, function",
    [
        ("exports: {deny: last}", [], 6, "last"),
        ("exports: {deny: last}", ["-c"], 6, "last"),
        ("exports: {deny: table}", [], 9, None),
        ("exports: {deny: mine}", [], 10, None),
        ("symbols: {deny: copy}", ["-O0"], 2, "copy"),
        ("calls: {deny: copy}", ["-O0"], 5, "start"),
    ],
)
def test_definitions_and_static_calls(rule, flags, line, function):
    assert places(check(rule, build(*flags))) == [("src/engine.c", line, function)]


@pytest.mark.parametrize(
    "rule",
    [
        "versions: {max: {GLIBC: 2.17}}",
        "runs_on: {systems: rhel-8}",
        "platform: {tag: manylinux_2_28_x86_64}",
    ],
)
def test_a_new_version_names_its_caller(rule):
    source = "int gettid(void);\nint id(void) {\n  return gettid() | 1;\n}\n"
    library = build(source=source, cc=compiler("x86_64"))
    assert places(check(rule, library)) == [("src/engine.c", 3, "id")]


def test_an_instruction_above_the_level():
    source = (
        "#include <immintrin.h>\nint main(int n, char **v) {\n  return _pdep_u32(n, 0x55);\n}\n"
    )
    write("m.c", source)
    run(compiler("x86_64"), "-g", "-O2", "-mbmi2", "m.c", "-o", "m")
    assert places(check("runs_on: {cpu: x86-64-v2}", "m")) == [("m.c", 3, "main")]


@pytest.mark.parametrize(
    "old, new, place",
    [
        ("struct t { int x; };", "\n\nstruct t { long z, x; };", ("api.h", 3, None)),
        (
            "struct t { enum e { A } x; };",
            "\nenum e { B, A };\nstruct t { enum e x; };",
            ("api.h", 2, None),
        ),
        ("struct t { int x; };", "struct t { int x; };\n#define int double", ("f.c", 2, "f")),
    ],
)
def test_a_changed_type(old, new, place):
    for release, header in ("old", old), ("new", new):
        write("api.h", header)
        Path("build", release).mkdir(parents=True)
        source = '#include "api.h"\nint f(struct t *p) { return p->x; }'
        build(source=source, name="f.c", out=f"{release}/a.so")
    assert places(check("compatible: true", "build/new", against="build/old")) == [place]


@pytest.mark.parametrize("section", [".debug_line", ".debug_info", ".debug_abbrev"])
def test_damage_costs_only_the_line(section):
    library = build()
    with open(library, "rb") as file:
        header = ELFFile(file).get_section_by_name(section).header
    poke(library, header.sh_offset + 12, b"\xff" * (header.sh_size - 12))
    report = check(NO_PEER, library)
    assert report.verdict == "fail"
    assert places(report) == FUNCTIONS


def test_paths_start_at_the_root_of_the_checkout(monkeypatch):
    build()
    monkeypatch.chdir("build")
    assert places(check(NO_PEER, "a.so")) == LINES


def test_another_projects_file_of_the_same_name_is_not_ours():
    library = build(f"-ffile-prefix-map={Path.cwd()}=/vendor")
    write("src/engine.c", "copyright, lasting, started\n" * 20)
    report = check(NO_PEER, library)
    assert places(report) == [(f"/vendor/{file}", *rest) for file, *rest in LINES]
    assert "::error file=build/a.so,title" in binaudit.render(report, "github")


def test_a_file_that_exists_outside_the_checkout_is_not_ours(monkeypatch):
    library = Path(build()).resolve()
    write("repo/src/engine.c", ENGINE)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(Path("repo").resolve()))
    outside = str(Path("src/engine.c").resolve())
    assert {file for file, *_ in places(check(NO_PEER, library))} == {outside}


def test_places_in_the_checkout_are_chosen_first(monkeypatch):
    calls = 'extern "C" int peer(int);\n' + "int NAME() {\n" + "peer(1);\n" * 9 + "return 0; }"
    vendor = write("vendor.cc", calls.replace("NAME", "vendored")).resolve()
    header = write("header.h", "namespace std {" + calls.replace("NAME", "held") + "}").resolve()
    source = f'#include "{header}"\nint own() {{ return std::peer(2); }}'
    library = build("-O0", vendor, source=source, name="repo/own.cc", cc=program("g++"))
    monkeypatch.setenv("GITHUB_WORKSPACE", str(Path("repo").resolve()))
    report = check(NO_PEER, library)
    assert places(report)[0] == ("own.cc", 2, "own")


@pytest.mark.parametrize("calls", [5, 6])
def test_a_search_that_was_cut_says_so(calls):
    library = build(source="int peer(int); void f(void) {" + "peer(1);" * calls + "}")
    assert ("in f (and more)" in binaudit.render(check(NO_PEER, library))) == (calls > 5)


def test_only_some_findings_of_each_rule_are_followed_and_none_that_is_waived():
    many = "".join(f"int f{number}(void) {{ return {number}; }}\n" for number in range(70))
    policy = """
      rules: [{id: a, exports: {deny: "f*"}}, {id: b, imports: {deny: peer}}]
      waivers: [{rule: a, subject: f0, reason: old}]
    """
    findings = audit(policy, build(source=ENGINE + many)).findings
    placed = [finding.subject for finding in findings if finding.source]
    assert len(placed) == 51
    assert "peer" in placed
    assert "f0" not in placed


def test_the_formats_for_services_point_at_the_line():
    report = check(NO_PEER, build())
    rendered = {name: binaudit.render(report, name) for name in ("json", "sarif", "gitlab")}
    first = json.loads(rendered["json"])["findings"][0]["source"][0]
    assert first == {"file": "src/engine.c", "line": 3, "function": "copy"}
    assert "::error file=src/engine.c,line=3,title=r::" in binaudit.render(report, "github")
    (issue,) = json.loads(rendered["gitlab"])
    assert issue["location"] == {"path": "src/engine.c", "lines": {"begin": 3}}
    (result,) = json.loads(rendered["sarif"])["runs"][0]["results"]
    assert sarif_places(result["locations"]) == [("src/engine.c", 3)]
    assert sarif_places(result["relatedLocations"]) == [("binaudit.yaml", 1), ("build/a.so", 1)]
    assert result["message"]["text"].endswith(". See [the rule](1). See [the binary](2).")


def sarif_places(locations):
    physical = [location["physicalLocation"] for location in locations]
    return [(one["artifactLocation"]["uri"], one["region"]["startLine"]) for one in physical]


CUDA_PROJECT = """\
cmake_minimum_required(VERSION 3.18)
project(engine CUDA)
add_library(engine SHARED src/engine.cu)
"""
CUDA_ENGINE = """\
__global__ void scale(float *data) { data[threadIdx.x] *= 2; }

static inline void mirror(float *to, float *from) {
  cudaMemcpyPeer(to, 1, from, 0, 128);
}

void step(float *to, float *from) {
  mirror(to, from);
  scale<<<1, 32>>>(to);
}
"""


@pytest.mark.slow
def test_a_stripped_cuda_library_fails_at_its_line():
    write("CMakeLists.txt", CUDA_PROJECT)
    write("src/engine.cu", CUDA_ENGINE)
    write("binaudit.yaml", 'rules: [{id: no-peer-calls, calls: {deny: "cuda*Peer*"}}]')
    options = [f"-DCMAKE_CUDA_COMPILER={program('nvcc')}", "-DCMAKE_CUDA_ARCHITECTURES=80"]
    run(program("cmake"), "-B", "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo", *options)
    run(program("cmake"), "--build", "build")
    library = "build/libengine.so"
    split(library)

    done = cli("check", library, "--debug", f"{library}.debug", "--report", "sarif:r", status=1)
    (result,) = json.loads(Path("r").read_text())["runs"][0]["results"]
    assert sarif_places(result["locations"]) == [("src/engine.cu", 4)]
    assert "src/engine.cu:4" in done.stdout
