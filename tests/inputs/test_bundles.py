import os

import pytest

from tests.fixtures.workspace import (
    audit,
    causes,
    check,
    cli,
    exe,
    lib,
    obj,
    rows,
    run,
    tar_of,
    wheel,
    write,
    zip_of,
)

RULE = "exports: {deny: f}"


def test_links_count_once_and_any_name_selects():
    lib("d/liba.so.1.2")
    os.symlink("liba.so.1.2", "d/alias.so")
    os.link("d/liba.so.1.2", "d/z.so")
    os.symlink(".", "d/loop")
    os.mkfifo("d/pipe.so")
    assert rows(check(f"files: alias.so, {RULE}", "d")) == ["fail d/liba.so.1.2 f"]
    assert rows(check(RULE, "d/alias.so", "./d//liba.so.1.2")) == ["fail d/liba.so.1.2 f"]
    assert rows(check(RULE, "d/alias.so")) == ["fail d/alias.so f"]
    assert rows(check(RULE, "d", "d/", "d/z.so")) == ["fail d/liba.so.1.2 f"]


def test_excluding_a_link_does_not_exclude_the_file_that_ships():
    lib("d/lib/a.so")
    os.makedirs("d/tests")
    os.symlink("../lib/a.so", "d/tests/a.so")
    assert rows(check(f"exclude: tests/**, {RULE}", "d")) == ["fail d/lib/a.so f"]


def test_neighbours_count_for_bundle_checks_only():
    lib("d/a.so", "int g;")
    lib("d/libcuda.so.1")
    lib("d/below/libcuda.so.2")
    report = check(f"{RULE}, bundled: {{deny: libcuda}}", "d/a.so")
    assert rows(report) == ["fail d/libcuda.so.1 libcuda.so.1"] and len(report.files) == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.so.1", b"", "empty"),
        ("a.so", bytes(64), "blank"),
        ("a.so", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.rpm", b"\xed\xab\xee\xdb" + bytes(99), "cut short"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c" + bytes(99), "7z"),
        ("a.a", b"!<thin>\n", "thin"),
        ("a.whl", b"", "empty"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.slow
def test_what_should_have_been_checked_is_an_error_wherever_it_is(name, content, cause, packed):
    lib("d/good.so")
    write(f"d/{name}", content)
    report = check(RULE, tar_of("d.tgz", "d") if packed else "d", partial=True)
    assert (
        cause in causes(report)[f"d.tgz!{name}" if packed else f"d/{name}"]
        and len(report.files) == 1
    )


def test_other_files_named_on_the_command_line():
    paths = (
        lib("a.so", "int g;"),
        write("libb.so", "/* GNU ld script */\nGROUP ( libb.so.1 )"),
        write("logo.png", b"\x89PNG\0"),
    )
    report = check(RULE, *paths)
    assert list(causes(report)) == ["logo.png"] and "--partial" in report.errors[0].message
    assert [notice.file for notice in report.notices] == ["libb.so"]
    assert (
        check(RULE, *paths, partial=True).exit_code
        == check(RULE, "logo.png", partial=True).exit_code
        == 0
    )


def test_prose_is_no_linker_script():
    assert check(RULE, lib("a.so", "int g;"), write("README", "See GROUP (x).")).exit_code == 3


def test_missing_paths():
    assert "matched nothing" in causes(check(RULE, "build/*.so", partial=True))["build/*.so"]
    report = check(RULE, "build", allow_missing=True)
    assert report.exit_code == 0 and report.notices
    assert check(RULE, "build", lib("a.so"), allow_missing=True).exit_code == 1
    os.symlink("gone", "dangling.so")
    assert check(RULE, "dangling.so", allow_missing=True).exit_code == 3


def test_a_run_that_checked_nothing_is_incomplete():
    write("empty/notes.txt", "")
    obj("a.o")
    for rule, paths in [
        (RULE, ["empty", lib("a.so", "int g;")]),
        ("runpath: {exactly: $ORIGIN}", ["a.o"]),
    ]:
        report = check(rule, *paths)
        assert report.exit_code == 3 and "--partial" in report.errors[0].message
        assert check(rule, *paths, partial=True).exit_code == 0


def test_a_directory_of_archives_stands_for_them():
    lib("w/p/libcore.so")
    write("src/a.c", "")
    os.makedirs("dist")
    for made in (
        wheel("w", name="good"),
        tar_of("p.tar.gz", "src"),
        wheel("src", "macosx_14_0_arm64"),
    ):
        made.rename("dist" / made)
    report = check("contents: {require: /p/libcore.so}", "dist")
    assert report.exit_code == 0 and len(report.notices) == 2
    assert "tag says Linux" in check(RULE, wheel("src", name="hollow")).errors[0].message
    wheel("src", name="hollow").rename("w/hollow-1.0-py3-none-linux_x86_64.whl")
    assert "tag says Linux" in causes(check(RULE, "w"))["w/hollow-1.0-py3-none-linux_x86_64.whl"]


def test_what_is_only_named_like_an_archive_gets_a_notice_and_a_launcher_hides_no_zip():
    lib("t/a.so")
    write("d/app.jar", b"#!/bin/sh\n" + zip_of("a.zip", "t").read_bytes())
    write("d/x.tar.gz", "<html>404</html>")
    report = check(RULE, "d")
    assert rows(report) == ["fail d/app.jar!a.so f"] and [
        notice.file for notice in report.notices
    ] == ["d/x.tar.gz"]


def test_a_file_in_two_named_directories_is_reported_once():
    lib("d/sub/a.so")
    assert rows(check(RULE, "d", "d/sub")) == ["fail d/sub/a.so f"]


def test_static_libraries_join_the_files_named_beside_them():
    run("ar", "rcs", "libnet.a", obj("a_rather_long_member_name.o"), obj("b.o", "int g;"))
    report = check(f"{RULE}, contents: {{require: a.so}}", "libnet.a", lib("a.so", "int g;"))
    assert rows(report) == ["fail libnet.a!a_rather_long_member_name.o f"]


@pytest.mark.slow
def test_a_file_that_may_not_be_read():
    lib("d/good.so", "int g;")
    lib("d/secret.so").chmod(0)
    os.mkdir("d/closed", 0)
    # This drops root's overrides.
    as_user = "import ctypes; ctypes.CDLL(None).prctl(24, 1); ctypes.CDLL(None).prctl(24, 2)"
    done = cli("check", "d", status=3, preexec_fn=lambda: exec(as_user))
    write("p.yaml", "extends: default\ntargets: [d/good.so, 'd/*/*.so']")
    for arguments in (["--allow-missing", "d/closed/a.so"], ["-p", "p.yaml", "--allow-missing"]):
        assert (
            "Permission denied"
            in cli("check", *arguments, status=3, preexec_fn=lambda: exec(as_user)).stdout
        )
    os.chmod("d/closed", 0o700)
    assert (
        "d/secret.so: Permission denied" in done.stdout and "d/closed: cannot list" in done.stdout
    )


def test_a_wheel_file_too_long_to_read_is_an_error():
    lib("t/a.so")
    write("t/p-1.dist-info/WHEEL", "Generator: x\n" * 100_000 + "Tag: py3-none-linux_s390x\n")
    assert "1 MiB" in causes(check("platform: true", "t"))["t/p-1.dist-info/WHEEL"]


def test_a_link_to_a_directory_outside_is_followed_once():
    lib("d/a.so", "int g;")
    lib("real/deep/b.so")
    links = {"d/lib": "../real", "d/lib64": "../real/deep", "d/source": "..", "real/back": "../d"}
    for link, target in {**links, "real/deep/loop": ".."}.items():
        os.symlink(target, link)
    report = check(RULE, "d")
    assert rows(report) == ["fail d/lib/deep/b.so f"]
    assert [notice.file for notice in report.notices] == ["d/source"]
    assert rows(check(f'files: "lib64/*", {RULE}', "d")) == ["fail d/lib/deep/b.so f"]
    assert rows(audit(f'{{ignore: "lib/**", rules: [{{id: r, {RULE}}}]}}', "d")) == []


@pytest.mark.parametrize("linked", [["bin"], ["bin", "lib"]])
def test_the_parent_of_a_linked_directory_is_its_real_one(linked):
    library = lib(
        f"{'far' if 'lib' in linked else 'd'}/lib/libf.so",
        "int f(void) { return 0; }",
        "-Wl,-soname,libf.so",
    )
    main = "int f(void); int main(void) { return f(); }"
    exe("far/bin/app", main, library, "-Wl,-rpath,$ORIGIN/../lib")
    os.makedirs("d", exist_ok=True)
    for name in linked:
        os.symlink(f"../far/{name}", f"d/{name}")
    starts = run("d/bin/app", check=False).returncode == 0
    assert starts == ("lib" in linked)
    assert check("resolves: true", "d").verdict == ("pass" if starts else "fail")


def test_a_followed_link_will_still_dangle_once_it_is_moved():
    os.symlink("b.so", lib("real/b.so").with_name("alias.so"))
    os.mkdir("d")
    os.symlink("../real", "d/lib")
    (finding,) = check('contents: {type: dangling-link, deny: "**"}', "d").findings
    assert finding.subject == "lib"


@pytest.mark.parametrize("named", ["out", "out/root"])
def test_an_absolute_link_stays_in_its_root_file_system(named):
    machines = lib("machine/b.so").absolute()
    lib("out/root/usr/lib/a.so")
    os.mkdir("out/root/etc")
    os.symlink("/usr/lib", "out/root/lib")
    os.symlink("lib/a.so", "out/root/alias.so")
    os.symlink(machines.parent, "out/root/usr/directory")
    os.symlink(machines, "out/root/usr/file")
    assert rows(check(RULE, named)) == ["fail out/root/usr/lib/a.so f"]
    assert rows(check(f"files: alias.so, {RULE}", named)) == ["fail out/root/usr/lib/a.so f"]
