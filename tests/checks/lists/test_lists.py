import os

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    OLD_ORIGIN,
    ORIGIN,
    check,
    cli,
    defining,
    drop_section_headers,
    exe,
    lib,
    obj,
    rows,
    run,
    subjects,
    write,
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("deny: 'a*'", ["a1", "a2"]),
        ("allow: 'a*'", ["b1"]),
        ("allow: []", ["a1", "a2", "b1"]),
        ("require: [a1, 'c*']", ["c*"]),
        ("exactly: [a1, a2, c]", ["b1", "c"]),
        ("exactly: [a1, b1], except: [a2, b1]", []),
        ("count: {min: 3, max: 3}", []),
        ("count: {max: 1, of: 'a*'}", ["count"]),
        ("count: {min: 2}, except: 'a*'", ["count"]),
        ("deny: '*', type: object", []),
    ],
)
def test_operators(options, expected):
    lib("a.so", defining("a1", "a2", "b1"))
    assert subjects(check(f"exports: {{{options}}}", "a.so")) == expected


def test_order():
    lib("a.so", FUNCTION, "-Wl,-rpath,/opt/a:$ORIGIN:/x:/opt/b")
    assert subjects(check("search_path: {order: [$ORIGIN, /x, '/*']}", "a.so")) == ["$ORIGIN", "/x"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("deny: f", ["fail a.so f"]),
        ("deny: secret", ["unknown a.so symbols"]),
        ("require: f", []),
        ("require: secret", ["unknown a.so secret"]),
        ("count: {min: 1}", []),
        ("count: {min: 1000}", ["unknown a.so symbols"]),
        ("count: {max: 1000}", ["unknown a.so symbols"]),
        ("count: {max: 0}", ["fail a.so count"]),
    ],
)
def test_a_list_that_is_known_only_in_part(options, expected):
    assert rows(check(f"symbols: {{{options}}}", lib("a.so", FUNCTION, "-s"))) == expected


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        (ORIGIN, []),
        ("-Wl,--enable-new-dtags,-rpath,${ORIGIN}/.", []),
        (f"{ORIGIN}:", [""]),
        (OLD_ORIGIN, ["$ORIGIN"]),
        ("-O0", ["$ORIGIN"]),
    ],
)
def test_runpath_spellings(flag, expected):
    assert subjects(check("runpath: {exactly: $ORIGIN}", lib("a.so", FUNCTION, flag))) == expected


def test_rpath_does_not_slip_past_a_runpath_rule():
    lib("a.so", FUNCTION, OLD_ORIGIN)
    assert subjects(check("runpath: {allow: $ORIGIN}", "a.so")) == ["DT_RPATH"]
    assert subjects(check("runpath: {allow: $ORIGIN}, rpath: {allow: $ORIGIN}", "a.so")) == []


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("rpath: {deny: '/*'}", ["DT_RUNPATH"]),
        ("rpath: {allow: $ORIGIN}", ["DT_RUNPATH"]),
        ("rpath: {require: /opt/x/lib}", ["/opt/x/lib"]),
        ("rpath: {deny: '/*'}, runpath: {deny: '/*'}", ["/opt/x/lib"]),
        ("rpath: {deny: '/*'}, search_path: {allow: '/opt/*'}", []),
        ("rpath: {exactly: []}", []),
    ],
)
def test_runpath_does_not_slip_past_an_rpath_rule(rule, expected):
    lib("a.so", FUNCTION, "-Wl,--enable-new-dtags,-rpath,/opt/x/lib")
    assert subjects(check(rule, "a.so")) == expected


def test_the_other_subjects_against_readelf():
    exe(
        "app",
        MAIN + 'char s[] = "a secret";',
        "-fPIE",
        "-pie",
        "-Wl,--build-id=0xabcd,-z,now,-z,execstack",
    )
    described = run("readelf", "-Wln", "app").stdout
    interpreter = described.split("interpreter: ")[1].split("]")[0]
    abi = described.split("ABI: ")[1].split()[0]
    loads = described.count(" LOAD ")
    rule = f"""build_id: {{exactly: abcd}},
        interpreter: {{exactly: {interpreter}}},
        abi_tag: {{exactly: linux-{abi}}},
        soname: {{exactly: []}},
        flags: {{require: [DF_1_PIE, DF_1_NOW]}},
        strings: {{require: a secret}},
        segments: {{require: "GNU_STACK:RWX", count: {{of: "LOAD:*", min: {loads}}}}},
        sections: {{require: .text}},
        section_permissions: {{require: [".text:RX", ".bss:RW"]}},
        symbol_bytes: {{symbol: s, starts_with: "61 20 73"}}"""
    assert subjects(check(rule, "app")) == []
    lib("a.so", 'char s[] = "b";', "-nostdlib")
    failing = {finding.check for finding in check(rule, "a.so").findings}
    assert failing >= {
        "build_id",
        "interpreter",
        "abi_tag",
        "soname",
        "flags",
        "strings",
        "segments",
        "symbol_bytes",
    }
    drop_section_headers("app")
    assert rows(check("sections: {deny: .text}", "app")) == ["unknown app sections"]


def test_a_string_that_spans_two_chunks():
    lib("a.so", f'char big[] = "{"x" * 3_000_000}needle";')
    (subject,) = subjects(check("strings: {deny: 'xx*needle'}", "a.so"))
    assert len(subject) >= 3_000_006


def test_a_check_that_makes_no_sense_is_counted_and_is_no_finding():
    report = check("runpath: {exactly: $ORIGIN}", obj("a.o"), lib("a.so", FUNCTION, ORIGIN))
    assert report.verdict == "pass"
    assert report.rules[0].files == ("a.so",)
    assert report.rules[0].not_applicable == 1


def test_a_count_keeps_its_figures_when_the_file_has_only_rpath():
    lib("a.so", FUNCTION, OLD_ORIGIN)
    (finding,) = check("runpath: {count: {min: 1}}", "a.so").findings
    assert finding.subject_is_label
    assert finding.evidence == (
        "0, and at least 1 are required",
        "it has only RPATH $ORIGIN, which the loader uses instead",
    )


def test_a_partial_run_finds_what_is_too_much_but_not_what_is_missing():
    lib("d/a.so")
    rule = "contents: {exactly: b.so, count: {min: 2}}"
    assert subjects(check(rule, "d")) == ["a.so", "b.so", "count"]
    assert subjects(check(rule, "d", partial=True)) == ["a.so"]


@pytest.mark.slow
def test_rules_on_lists_import_no_heavy_library():
    policy = write("p.yaml", "rules: [{id: r, imports: {deny: gets}, needed: {deny: libz}}]")
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = cli("check", "-p", policy, lib("a.so"), env=environment, status=0).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "binaudit.policy.rules" in imported
    assert not imported & {"elftools.dwarf.dwarfinfo", "numpy", "capstone"}
