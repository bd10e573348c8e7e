"""`fix`, `-f sh` and `--from`. The witnesses are a real shell, patchelf and the real loader."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

import binaudit
from binaudit.names.shell import shell_line
from tests.fixtures.systems import run_inside
from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    MAIN,
    OLD_ORIGIN,
    ORIGIN,
    audit,
    calling,
    check,
    cli,
    compiler,
    defining,
    exe,
    lib,
    program,
    rows,
    run,
    tar_of,
    write,
)

USES_F = f"{calling('f')} {MAIN}"
BUNDLED = "rules: [{id: r, resolves: {runtime: bundled}}]"


def mend(report, shell="sh"):
    program("patchelf")
    script = binaudit.render(report, "sh")
    run(shell, write("fix.sh", script))
    return script


def tree(directory):
    return {
        path: os.readlink(path) if path.is_symlink() else (path.stat().st_mode, path.read_bytes())
        for path in Path(directory).rglob("*")
        if path.is_symlink() or path.is_file()
    }


def search_path(file):
    lines = run("readelf", "-d", file).stdout.splitlines()
    return [f"{line.split()[1]} {line.partition('[')[2][:-1]}" for line in lines if "PATH)" in line]


def with_path(entries, tag="RUNPATH"):
    return f"-Wl,--{'enable' if tag == 'RUNPATH' else 'disable'}-new-dtags,-rpath,{entries}"


def build_and_damage(chance):
    """`sdk` gets each library, and `d` a program with what is left of them."""
    count = chance.randint(3, 5)
    homes = [chance.choice(["lib", "lib", "lib/engine", "opt/x y"]) for _ in range(count)]

    def link(build, out, home, source, needs, **options):
        flags = [f"sdk/lib{n}.so.1" for n in needs] + ["-Wl,-rpath-link,sdk"]
        entries = [f"$ORIGIN/{os.path.relpath(homes[n], home)}" for n in needs]
        entries = [entry for entry in entries if chance.random() < 0.6]
        for dirt in ("/build/lib", "", "lib", "$ORIGIN/../nowhere"):
            if chance.random() < 0.25:
                entries.insert(chance.randint(0, len(entries)), dirt)
        if any(entries):
            flags.append(with_path(":".join(entries), chance.choice(["RPATH", "RUNPATH"])))
        if chance.random() < 0.3:
            flags.append("-Wl,-z,execstack")
        return build(out, source, *flags, **options)

    def summing(name, needs):
        calls = "".join(f" + f{n}()" for n in needs)
        return (
            "".join(f"int f{n}(void);" for n in needs) + f"int {name}(void) {{ return 1{calls}; }}"
        )

    sums = {}
    for n in reversed(range(count)):
        needs = [later for later in range(n + 1, count) if later == n + 1 or chance.random() < 0.3]
        sums[n] = 1 + sum(sums[later] for later in needs)
        soname = f"lib{n}.so.1"
        file = link(lib, f"sdk/{soname}.2", homes[n], summing(f"f{n}", needs), needs, soname=soname)
        Path("sdk", soname).symlink_to(file.name)
        home = Path("d", homes[n])
        home.mkdir(parents=True, exist_ok=True)
        if chance.random() < 0.6:
            Path(shutil.copy(file, home)).chmod(chance.choice([0o755, 0o444]))
        if chance.random() < 0.5:
            (home / soname).symlink_to(file.name)
    app = link(exe, "d/bin/app", "bin", summing("main", [0]), [0])
    app.chmod(chance.choice([0o755, 0o644]))
    return 1 + sums[0]


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 40))]
)
@pytest.mark.slow
def test_one_run_of_the_script_mends_a_damaged_bundle(seed):
    status = build_and_damage(random.Random(seed))
    damaged, sdk = tree("d"), tree("sdk")
    report = audit("relocatable", "d", copy_from="sdk")
    assert rows(report) == rows(audit("relocatable", "d"))
    assert tree("d") == damaged
    script = mend(report)
    assert all(finding.fix for finding in report.findings if finding.status == "fail"), script
    mended = tree("d")
    mend(report)
    assert (tree("d"), tree("sdk")) == (mended, sdk)
    shutil.rmtree("sdk")
    moved = Path("d").rename("moved").absolute()
    assert rows(audit("relocatable", "moved")) == [], script
    assert run(moved / "bin/app", check=False, cwd="/").returncode == status, script


@pytest.mark.slow
def test_llvm_alone_is_made_to_load_in_an_empty_root():
    listed = run("ldd", program("clang")).stdout.split()
    llvm = Path(next(word for word in listed if "/libLLVM" in word))
    write(f"root/lib/{llvm.name}", llvm.read_bytes())
    policy = write("binaudit.yaml", f"extends: essentials\n{BUNDLED}")
    sources = ["--from", llvm.parent, "--from", f"/lib/{MACHINE}-linux-gnu"]
    write("fix.sh", cli("check", "root", *sources, "-f", "sh", status=1).stdout)
    program("patchelf")
    run("sh", "fix.sh")
    assert rows(audit(policy, "root")) == []
    (loader,) = Path("root/lib").glob("ld-*")
    os.renames("root/lib", "root/app/lib")  # out of the loader's default directories
    source = (
        "void *LLVMContextCreate(void); int main(void) { return LLVMContextCreate() ? 42 : 1; }"
    )
    exe("root/app/lib/probe", source, llvm, ORIGIN)
    done = run_inside(f"/app/lib/{loader.name}", "/app/lib/probe", environment={"LD_BIND_NOW": "1"})
    assert done.returncode == 42, done.stderr


def test_with_no_policy_a_lost_search_path_has_its_command():
    exe("d/bin/app", USES_F, lib("d/lib/engine/libb.so"))
    report = audit("default", "d")
    (finding,) = json.loads(binaudit.render(report, "json"))["findings"]
    assert finding["severity"] == "warning"
    assert finding["fix"] == ["patchelf", "--set-rpath", "$ORIGIN/../lib/engine", "d/bin/app"]
    assert finding["help"].endswith("patchelf --set-rpath '$ORIGIN/../lib/engine' d/bin/app")
    run(program("patchelf"), *finding["fix"][1:])
    run("d/bin/app")


def test_with_no_policy_the_only_way_to_a_library_stays_until_it_is_copied():
    exe("d/bin/app", USES_F, lib("sdk/liba.so"), with_path(Path("sdk").absolute()))
    assert "No command for d/bin/app" in mend(audit("default", "d"))
    run("d/bin/app")
    mend(audit("default", "d", copy_from="sdk"))
    shutil.rmtree("sdk")
    assert search_path("d/bin/app") == ["(RUNPATH) $ORIGIN/../lib"]
    run("d/bin/app")


@pytest.mark.parametrize(
    ("rule", "tag", "expected"),
    [
        ("search_path: {deny: '/*'}", "RPATH", ["(RPATH) $ORIGIN/a:$ORIGIN/b"]),
        ("search_path: {deny: '/*'}", "RUNPATH", ["(RUNPATH) $ORIGIN/a:$ORIGIN/b"]),
        ("search_path: {exactly: []}", "RPATH", []),
        ("runpath: {exactly: $ORIGIN}", "RPATH", ["(RUNPATH) $ORIGIN"]),
        ("rpath: {exactly: []}", "RPATH", ["(RUNPATH) $ORIGIN/a:/x:$ORIGIN/b"]),
        ("rpath: {allow: '$ORIGIN/*'}", "RUNPATH", ["(RPATH) $ORIGIN/a:$ORIGIN/b"]),
    ],
)
def test_a_search_path_keeps_what_was_right_under_the_tag_that_is_wanted(rule, tag, expected):
    lib("a.so", FUNCTION, with_path("$ORIGIN/a:/x:$ORIGIN/b", tag))
    report = check(rule, "a.so")
    assert all(finding.fix for finding in report.findings)
    mend(report)
    assert search_path("a.so") == expected
    assert rows(check(rule, "a.so")) == []


def test_a_dropped_entry_is_replaced_by_the_way_to_what_it_led_to():
    exe("d/bin/app", USES_F, lib("d/lib/liba.so"), with_path(Path("d/lib").absolute()))
    mend(check("search_path: {deny: '/*'}", "d"))
    run(Path("d").rename("moved") / "bin/app")


def test_what_is_waived_is_left_alone():
    lib("d/a.so", calling("f"), lib("sdk/libx.so"), with_path("/kept:/dropped"))
    waivers = "[{rule: no-absolute-paths, subject: /kept, reason: r}, "
    waivers += "{rule: dependencies-resolve, subject: libx.so, reason: r}]"
    mend(audit(f"extends: relocatable\nwaivers: {waivers}", "d", copy_from="sdk"))
    assert search_path("d/a.so") == ["(RUNPATH) /kept"]
    assert os.listdir("d") == ["a.so"]


@pytest.mark.parametrize(
    ("file", "rule", "why"),
    [
        ("libcuda.so.1", "", "it belongs to a GPU driver"),
        ("stubs/libblas.so.1", "", "is a stub"),
        ("libanl.so.1", "", "takes the C runtime from the machine"),
        ("libssl.so.3", ", bundled: {deny: libssl}", "rule 'r' denies it"),
        ("libssl.so.3", ", contents: {allow: a.so}", "rule 'r' denies it"),
        ("libssl.so.3", ", exports: {deny: f}", "rule 'r' denies it"),
    ],
)
def test_what_is_never_copied(file, rule, why):
    lib("d/a.so", calling("f"), lib(f"sdk/{file}"), ORIGIN)
    report = check(f"resolves: true{rule}", "d", copy_from="sdk")
    assert why in mend(report)
    assert os.listdir("d") == ["a.so"] and not any(finding.fix for finding in report.findings)


def test_the_first_library_that_fits_is_copied():
    lib("d/a.so", calling("f"), lib("second/deep/libx.so.1.2", soname="libx.so.1"), OLD_ORIGIN)
    lib("first/libx.so.1", cc=compiler("s390x"))
    write("first/sub/libx.so.1", "INPUT(nothing)")
    lib("third/libx.so.1", defining("g"))
    mend(check("resolves: true", "d", copy_from=["first", "second", "third"]))
    assert Path("d/libx.so.1").read_bytes() == Path("second/deep/libx.so.1.2").read_bytes()


def test_nothing_is_written_through_a_link_that_leaves_the_bundle():
    outside = lib("sdk/libx.so", FUNCTION, with_path("/build"), "-Wl,-z,execstack")
    exe("d/app", USES_F, outside, ORIGIN)
    Path("d/libx.so").symlink_to(outside.absolute())
    before = tree("sdk")
    mend(audit("relocatable", "d"))
    mend(audit("relocatable", "d", copy_from="sdk"))
    assert tree("sdk") == before
    assert rows(audit("relocatable", "d")) == []


def test_a_choice_between_two_libraries_is_left_to_their_maker():
    lib("d/cuda11/libx.so")
    exe("d/bin/app", USES_F, lib("d/cuda12/libx.so"))
    assert [finding.fix for finding in check("resolves: true", "d").findings] == [()]


def test_a_soname_gets_its_link_unless_links_are_denied():
    lib("d/libx.so.1.2", soname="libx.so.1")
    (finding,) = check("installed_name: true", "d").findings
    assert finding.fix == ("ln", "-sf", "libx.so.1.2", "d/libx.so.1")
    (finding,) = check("installed_name: true, contents: {type: link, deny: '**'}", "d").findings
    assert not finding.fix


def test_a_member_of_an_archive_has_only_a_comment():
    lib("d/a.so", FUNCTION, with_path("/build"))
    report = audit("relocatable", tar_of("a.tar.gz", "d"))
    assert not report.script.commands
    assert "# No command for a.tar.gz!a.so" in binaudit.render(report, "sh")


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_names_stay_text(shell):
    odd = os.fsdecode(b"'\"$(touch hit)`touch hit`\ntouch hit\n\xff\xc3\xa9  ##[x]\\ *\n")

    def named(out, soname):
        return exe(out, FUNCTION, "-shared", "-fPIC", "-Xlinker", "-soname", "-Xlinker", soname)

    needed = [
        named("./-d/lib\n/-real", f"-linked{odd}"),
        shutil.copy(named("sdk/x", f"-copied{odd}"), f"sdk/-copied{odd}"),
    ]
    exe(f"./-d/bin/@{odd}", USES_F, *map(os.path.abspath, needed), "-Wl,-z,execstack").chmod(0o644)
    lib("./-d/lost.so", FUNCTION, named("gone", f"lost{odd}"))
    report = audit("relocatable", "-d", copy_from="sdk")
    mend(report, program(shell))
    assert not Path("hit").exists()
    assert {finding.file for finding in audit("relocatable", "-d").findings} == {"-d/lost.so"}
    run(f"./-d/bin/@{odd}")


def test_any_bytes_survive_the_shell():
    chance = random.Random(0)
    alphabet = [*range(1, 256), *b"\n  ##''\\$" * 20]
    words = [bytes(chance.choices(alphabet, k=chance.randrange(8))) for _ in range(200)]
    line = shell_line(("printf", "%s\\0", *map(os.fsdecode, words)))
    assert line.isascii() and line.isprintable() and "##" not in line
    run("sh", "-c", f"{line} >out")
    assert Path("out").read_bytes().split(b"\0")[:-1] == words


def test_from_must_be_a_directory():
    assert "--from sdk: there is no such" in cli("check", "--from", "sdk", ".", status=2).stderr


def test_a_search_path_serves_each_hard_link_of_a_program():
    exe("d/bin/app", USES_F, lib("d/lib/liba.so"), with_path("$ORIGIN/../lib"))
    Path("d/libexec/p").mkdir(parents=True)
    os.link("d/bin/app", "d/libexec/p/app")
    assert run("d/libexec/p/app", check=False).returncode == 127
    report = audit("relocatable", "d")
    assert "when started from d/libexec/p" in binaudit.render(report, "text")
    assert audit("relocatable", tar_of("d.tgz", "d")).verdict == "fail"
    mend(report)
    run("d/bin/app")
    run("d/libexec/p/app")


def test_the_library_that_defines_what_is_needed_is_copied():
    lib("sdk/a-old/libx.so", FUNCTION)
    new = lib("sdk/b-new/libx.so", defining("f", "g"))
    lib("d/a.so", calling("f"), new, ORIGIN)
    lib("d/b.so", calling("g"), new, ORIGIN)
    mend(audit("relocatable", "d", copy_from="sdk"))
    assert Path("d/libx.so").read_bytes() == new.read_bytes()


@pytest.mark.parametrize("is_staged", [False, True])
def test_an_absolute_entry_into_the_bundle_becomes_relative(is_staged):
    plugins = Path("/opt/plugins") if is_staged else Path("d/opt/plugins").absolute()
    lib("d/opt/plugins/libplug.so")
    source = '#include <dlfcn.h>\nint main(void) { return !dlopen("libplug.so", RTLD_NOW); }'
    exe("d/bin/app", source, "-ldl", with_path(f"/build:{plugins}/:$ORIGIN"))
    mend(audit("relocatable", "d"))
    assert search_path("d/bin/app") == ["(RUNPATH) $ORIGIN/../opt/plugins:$ORIGIN"]
    run(Path("d").rename("moved") / "bin/app")


def test_a_file_with_appended_data_is_not_patched():
    flags = with_path("/build"), "-Wl,-z,execstack"
    app = exe("d/bin/app", USES_F, lib("d/lib/liba.so"), *flags)
    whole = app.read_bytes()
    app.write_bytes(whole + b"payload")
    report = audit("relocatable", "d")
    assert not report.script.commands and not any(finding.fix for finding in report.findings)
    assert "d/bin/app is not patched: data follows" in binaudit.render(report, "sh")
    app.write_bytes(whole + bytes(7))
    assert all(finding.fix for finding in audit("relocatable", "d").findings)


def test_a_new_entry_comes_before_an_absolute_one_that_stays():
    exe("d/bin/app", USES_F, lib("d/lib/liba.so"), lib("sdk/libb.so"), with_path("/build"))
    mend(audit("default", "d"))
    assert search_path("d/bin/app") == ["(RUNPATH) $ORIGIN/../lib:/build"]


def test_a_link_that_became_text_is_made_again():
    exe("d/bin/app", USES_F, lib("d/lib/libx.so.1.2", soname="libx.so.1"))
    write("d/lib/libx.so.1", "libx.so.1.2")
    write("d/lib/libx.so", "libx.so.1")
    write("d/lib/libloop.so", "libloop.so")
    report = audit("relocatable", "d")
    assert "a link to 'libx.so.1.2' that became a text file" in binaudit.render(report, "text")
    assert [finding.file for finding in report.findings if not finding.fix] == ["d/lib/libloop.so"]
    mend(report)
    assert os.readlink("d/lib/libx.so") == "libx.so.1.2"
    run("d/bin/app")
