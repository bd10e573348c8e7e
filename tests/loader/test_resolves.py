import os
import shutil
import zipfile

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    MAIN,
    OLD_ORIGIN,
    ORIGIN,
    audit,
    broken_rules,
    calling,
    check,
    cli,
    compiler,
    exe,
    lib,
    program,
    rows,
    run,
    subjects,
    tar_of,
    versioned_lib,
    wheel,
    write,
)

RESOLVES = "resolves: true"
SYMBOLS = "resolves: {symbols: true}"


@pytest.mark.slow
def test_a_miss_lists_the_places_tried_and_the_copy_out_of_reach():
    exe("d/bin/app", MAIN, lib("d/other/libb.so"), f"{ORIGIN}/../lib:/opt/x:lib")
    (finding,) = check(RESOLVES, "d").findings
    assert finding.detail == (
        "tried RUNPATH $ORIGIN/../lib (d/lib); then RUNPATH /opt/x (outside the bundle); "
        "then RUNPATH lib (the working directory decides); "
        "shipped, but out of reach: d/other/libb.so"
    )
    assert (
        f"libb.so  NOT FOUND\n      {finding.detail.split('; ')[0]}"
        in cli("tree", "d", status=0).stdout
    )


@pytest.mark.slow
def test_the_places_tried_are_said_once():
    path = f"{OLD_ORIGIN}:$ORIGIN/{'far' * 30}"
    exe(
        "d/app",
        MAIN,
        lib("d/liba.so", FUNCTION, lib("sdk/libb.so"), lib("sdk/libc2.so"), path),
        path,
    )
    details = [finding.detail for finding in check(RESOLVES, "d").findings]
    assert [detail.count("RPATH") for detail in details] == [2, 2]
    text = cli("check", "d", status=1).stdout
    assert text.count("tried") == 1 and "libc2.so   as above" in text


@pytest.mark.slow
def test_tree_gives_the_reason_for_each_edge():
    exe(
        "d/app",
        MAIN,
        lib("d/lib/libb.so", FUNCTION, lib("d/lib/libc2.so")),
        f"{OLD_ORIGIN}/lib",
        "-Wl,-rpath-link,d/lib",
    )
    lines = cli("tree", "d", status=0).stdout.splitlines()
    assert lines[:3] == [
        "d/app",
        "    libb.so => d/lib/libb.so  [RPATH $ORIGIN/lib]",
        "        libc2.so => d/lib/libc2.so  [RPATH $ORIGIN/lib of app]",
    ]
    assert "    libc.so.6  [from the machine: runtime]" in lines


def test_this_machine_plays_no_part(monkeypatch):
    exe("d/app", MAIN, lib("build/libb.so"), f"-Wl,-rpath,{os.getcwd()}/build:{os.getcwd()}/d")
    os.symlink(os.path.abspath("build/libb.so"), "d/libb.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", "build")
    run("d/app")
    assert rows(check("resolves: {library_path: .}", "d")) == ["fail d/app libb.so"]


def test_prefix_library_path_host_and_except():
    needs = [lib(f"d/{home}/lib{name}.so") for home, name in (("lib", "a"), ("v1/extra", "b"))]
    needs += [lib(f"sdk/{name}") for name in ("libcuda.so.1", "liboptional.so")]
    exe("d/bin/app", MAIN, *needs, "-Wl,-rpath,/opt/app/lib")
    options = {
        "liba.so": "prefix: /opt/app",
        "libb.so": "library_path: '*/extra'",
        "libcuda.so.1": "host: libcuda",
        "liboptional.so": "except: liboptional",
    }
    for missing in options:
        rest = ", ".join(option for name, option in options.items() if name != missing)
        assert subjects(check(f"resolves: {{{rest}}}", "d")) == [missing]


def test_a_package_installed_at_the_root_is_found_in_the_default_directories():
    exe("d/usr/bin/app", MAIN, lib("d/usr/lib/libb.so"))
    assert (subjects(check(RESOLVES, "d")), subjects(check("resolves: {prefix: /}", "d"))) == (
        ["libb.so"],
        [],
    )


@pytest.mark.parametrize(
    "name", ["libstdc++-0123abcd.so.6", "libcuda-0123abcd.so.1", "/home/ci/libcuda.so.1"]
)
def test_no_machine_supplies_a_private_copy(name):
    lib("d/a.so", FUNCTION, lib("sdk/x.so", soname=name))
    assert subjects(check("resolves: {host: libcuda}", "d")) == [name]


def test_a_directory_may_be_re_entered_by_its_name_but_an_archive_may_not():
    lib("lib/a.so", FUNCTION, lib("lib/libb.so"), f"{ORIGIN}/../lib")
    assert subjects(check(RESOLVES, "lib")) == subjects(check(RESOLVES, "lib/a.so")) == []
    assert subjects(check(RESOLVES, tar_of("lib.tgz", "lib"))) == ["libb.so"]


def test_bad_candidates():
    exe("d/app", MAIN, lib("d/second/libb.so"), f"{ORIGIN}/first:$ORIGIN/second")
    write("d/first/libb.so", "INPUT(libb.so.1)" + " " * 999)
    assert run("d/app", check=False).returncode and subjects(check(RESOLVES, "d")) == ["libb.so"]
    lib("d/first/libb.so", cc=compiler("i686"))
    assert not run("d/app").returncode and subjects(check(RESOLVES, "d")) == []


def test_a_token_that_depends_on_the_machine_is_unknown():
    lib("d/a.so", FUNCTION, lib("d/lib/libb.so"), f"{ORIGIN}/$LIB")
    assert rows(check(RESOLVES, "d")) == ["unknown d/a.so libb.so"]


def test_a_loader_from_the_build_machine():
    exe("d/app", MAIN, "-Wl,--dynamic-linker=/nix/store/abc/ld.so")
    assert subjects(check(RESOLVES, "d")) == ["/nix/store/abc/ld.so"]
    assert subjects(
        check(RESOLVES, exe("e/app", MAIN, "-Wl,--dynamic-linker=/lib/ld-nothing.so"))
    ) == ["/lib/ld-nothing.so"]


def test_a_bundled_runtime():
    exe("d/app")
    rule = "resolves: {runtime: bundled, library_path: lib}"
    assert "libc.so.6" in subjects(check(rule, "d"))
    os.mkdir("d/lib")
    for path in (word for word in run("ldd", "d/app").stdout.split() if word.startswith("/")):
        shutil.copy(path, "d/lib/ld.so" if "/ld-" in path else "d/lib")
    run("d/lib/ld.so", "--library-path", "d/lib", "d/app")
    assert subjects(check(rule, "d")) == []


def test_a_wheel_s_data_directory_is_installed_elsewhere():
    core = lib("w/demo-1.0.data/data/lib/libcore.so")
    lib("w/demo-1.0.data/platlib/p/x.so", FUNCTION, core, f"{ORIGIN}/../../..")
    exe("w/demo-1.0.data/scripts/tool", MAIN, core, f"{ORIGIN}/../lib")
    assert subjects(check(RESOLVES, wheel("w"))) == []


def test_a_companion_supplies_libraries_and_its_needs_are_those_of_its_user():
    core = lib("b/core/libcore.so", FUNCTION, lib("sdk/libgone.so"))
    lib("a/ext/x.so", calling("f"), core, f"{ORIGIN}/../core")
    ours, theirs = wheel("a", name="ext"), wheel("b", name="core")
    report = check(SYMBOLS, ours, companions=theirs)
    assert subjects(report) == ["libgone.so"] and len(report.files) == 1
    assert all(finding.file.endswith("ext/x.so") for finding in report.findings)
    assert subjects(check(SYMBOLS, ours)) == ["libcore.so"]


def test_symbols():
    source = (
        calling("f", "gone", "PyLong_FromLong", "puts")
        + "int w(void) __attribute__((weak)); int g(void) { return w(); }"
    )
    lib("d/a.so", source, lib("d/libb.so"), ORIGIN)
    assert subjects(check(SYMBOLS, "d")) == ["gone"]
    assert subjects(check("resolves: {symbols: true, except: gone}", "d")) == []
    lib("d/a.so", source, "d/libb.so", lib("sdk/libcuda.so.1"), ORIGIN)
    assert rows(check("resolves: {symbols: true, host: libcuda}", "d")) == ["unknown d/a.so gone"]


def test_a_symbol_at_another_version():
    exe("d/app", MAIN + calling("f"), versioned_lib("d/libb.so", {"B_2": ["f"]}), ORIGIN)
    assert subjects(check(SYMBOLS, "d")) == []
    versioned_lib("d/libb.so", {"B_1": ["f"]})
    assert run("d/app", check=False).returncode and subjects(check(SYMBOLS, "d")) == ["f"]
    for script in ([], [f"-Wl,--version-script,{write('v.map', 'B_0 { global: g; };')}"]):
        lib("d/libb.so", FUNCTION + "int g;", "-nostdlib", *script)
        assert subjects(check(SYMBOLS, "d")) == ["f"]


def test_a_shipped_library_that_loses_to_the_machine_s():
    exe("d/app", MAIN, lib("d/lib/libb.so"), lib("sdk/libother.so"))
    assert subjects(check("resolves: {host: '*'}", "d")) == []
    assert subjects(check("resolves: {host: '*', use_shipped: true}", "d")) == ["libb.so"]


def test_waiving_a_missing_library_does_not_pass_its_symbols():
    lib("d/a.so", calling("f"), lib("sdk/libb.so"))
    policy = (
        f"rules: [{{id: r, {SYMBOLS}}}]\nwaivers: [{{rule: r, subject: libb, reason: elsewhere}}]"
    )
    assert rows(audit(policy, "d")) == ["unknown d/a.so resolves", "waived d/a.so libb.so"]


def test_a_companion_stands_in_for_a_library_of_the_host():
    lib("d/a.so", calling("f", "gone"), lib("sdk/libh.so.1"))
    assert subjects(
        check("resolves: {symbols: true, host: libh}", "d", companions="sdk/libh.so.1")
    ) == ["gone"]


def test_pip_makes_no_links():
    lib("w/p/a.so", FUNCTION, lib("w/p/libb.so.1.0", soname="libb.so.1"), ORIGIN)
    with zipfile.ZipFile(path := wheel("w"), "a") as archive:
        record = zipfile.ZipInfo("p/libb.so.1")
        record.external_attr = 0o120777 << 16
        archive.writestr(record, "libb.so.1.0")
    assert subjects(check(RESOLVES, path)) == ["libb.so.1"]


def test_a_musl_library_under_a_glibc_program():
    exe(
        "d/app",
        MAIN,
        lib("d/libb.so", FUNCTION, "-nostdlib", lib("sdk/musl.so", soname="libc.so")),
        ORIGIN,
    )
    assert run("d/app", check=False).returncode and subjects(check(RESOLVES, "d")) == ["libc.so"]


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ("roots: [typo.so, a.so, '*.abi3.so']", ["typo.so"]),
        ("roots: 'libplugn*'", ["libplugn*"]),
        ("dlopen: 'libplugn*'", ["libplugn*"]),
        ("roots: ['libplugin*', a.so]", []),
        ("roots: '*.node'", []),
    ],
)
def test_a_pattern_that_selects_nothing_is_unknown(options, idle):
    report = check(f"resolves: {{{options}}}", lib("a.so"))
    assert [(one.status, one.subject) for one in report.findings] == [("unknown", n) for n in idle]


def test_a_name_that_a_later_musl_may_have_is_unknown():
    lib("d/a.so", calling("puts", "later"), cc=program("musl-gcc"))
    assert rows(check(SYMBOLS, "d")) == ["unknown d/a.so later"]


@pytest.mark.slow
def test_the_built_in_policies():
    core = lib("w/p.libs/libcore.so")
    first = lib("w/p/a.abi3.so", FUNCTION, core, f"{OLD_ORIGIN}/../p.libs")
    assert audit("wheel", wheel("w")).exit_code == audit("relocatable", "w").exit_code == 0
    lib("w/p/a.abi3.so", FUNCTION, core)
    lib(
        "w/p/b.abi3.so", FUNCTION, first, f"{OLD_ORIGIN}:$ORIGIN/../p.libs:/home/ci"
    )  # it hides the fault from a only
    assert broken_rules(audit("wheel", wheel("w"))) == {"wheel-resolves"}
    assert broken_rules(audit("relocatable", "w")) == {"no-absolute-paths"}
    assert "wheel-tag" in broken_rules(audit("wheel", wheel("w", f"musllinux_1_2_{MACHINE}")))


@pytest.mark.slow
def test_a_semicolon_in_a_search_path_does_not_split_the_evidence():
    lib("d/a.so", FUNCTION, lib("d/x; y/libb.so"), lib("sdk/libgone.so"), f"{ORIGIN}/x; y")
    (finding,) = check(RESOLVES, "d").findings
    assert finding.evidence == ("tried RUNPATH $ORIGIN/x; y (d/x; y)",)
    assert "libb.so => d/x; y/libb.so  [RUNPATH $ORIGIN/x; y]" in cli("tree", "d", status=0).stdout


def test_origin_works_among_files_that_share_only_the_root_directory():
    needed = lib("d/libb.so").absolute()
    needer = lib("d/liba.so", calling("f"), "-Wl,--no-as-needed", "d/libb.so", ORIGIN).absolute()
    far_away = "/proc/self/cwd" / lib("e/libe.so")
    assert rows(check("resolves: true", needer, needed, far_away)) == []


@pytest.mark.parametrize("home", ["opt", "bin"])
def test_the_origin_of_a_program_that_is_named_through_a_link(home):
    library = lib(f"{home}/libb.so")
    exe("opt/app", MAIN, library, ORIGIN)
    os.makedirs("bin", exist_ok=True)
    os.symlink(os.path.abspath("opt/app"), "bin/absolute")
    os.symlink("../opt/app", "bin/relative")
    for link in ("bin/absolute", "bin/relative"):
        starts = run(link, check=False).returncode == 0
        assert starts == (home == "opt")
        assert subjects(check(RESOLVES, link, library)) == ([] if starts else ["libb.so"])


def test_a_glibc_file_where_musl_is():
    on_musl = "resolves: {libc: musl}"
    assert subjects(check(on_musl, lib("plain.so", calling("getpid")))) == []
    library = lib("d/liba.so", calling("gnu_get_libc_release"))
    assert subjects(check(on_musl, library)) == ["gnu_get_libc_release"]
    (interpreter,) = subjects(check(on_musl, exe("app")))
    assert "ld-linux" in interpreter

    musl = program("musl-gcc")
    stand_in = lib("d/libcompat.so", "int gnu_get_libc_release(void) { return 0; }", cc=musl)
    for libraries in ([library, stand_in], [library]):
        app = exe("d/app", MAIN, *libraries, ORIGIN, "-Wl,--allow-shlib-undefined", cc=musl)
        starts = run(app, check=False).returncode == 0
        assert starts == (stand_in in libraries)
        assert subjects(check(RESOLVES, "d")) == ([] if starts else ["gnu_get_libc_release"])


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_a_shipped_library_may_be_too_old_for_the_machines(version):
    newer = versioned_lib("theirs/libb.so", {"V2": ["f"]})
    driver = lib("theirs/libdriver.so", calling("f"), newer, ORIGIN)
    shipped = versioned_lib("d/libb.so", {version: ["f"]})
    app = exe("d/app", MAIN, shipped, driver, ORIGIN, "-Wl,--allow-shlib-undefined")
    os.mkdir("machine")
    shutil.copy(driver, "machine")
    starts = run(app, check=False, env={"LD_LIBRARY_PATH": "machine"}).returncode == 0
    assert starts == (version == "V2")
    report = check("resolves: {host: libdriver}", "d", companions=["theirs:../elsewhere"])
    assert rows(report) == ([] if starts else ["fail d/app V2"])


@pytest.mark.slow
def test_the_finding_says_that_a_program_is_a_link_or_a_companion_is_misplaced():
    library = lib("d/lib/libf.so", FUNCTION, "-Wl,-soname,libf.so")
    main = "int f(void); int main(void) { return f(); }"
    exe("far/bin/app", main, library, "-Wl,-rpath,$ORIGIN/../lib")
    os.mkdir("d/bin")
    os.symlink("../../far/bin/app", "d/bin/app")
    (finding,) = check(RESOLVES, "d").findings
    assert "the program is a link" in finding.detail
    assert (
        "--with PATH:DIR"
        in cli("check", "far", "--with", "d/lib", "-p", "binaudit.yaml", status=1).stdout
    )
    cli("check", "far", "--with", "d/lib:lib", "-p", "binaudit.yaml", status=0)
