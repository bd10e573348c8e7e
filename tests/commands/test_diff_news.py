import json

import pytest

from tests.fixtures.devices import cuda_code
from tests.fixtures.workspace import FUNCTION, calling, cli, lib, run, versioned_lib


@pytest.fixture
def libc():
    versions = {"GLIBC_2.2.5": ["a"], "GLIBC_2.17": ["b"], "GLIBC_2.28": ["c"]}
    return "-nostdlib", "-Wl,-z,now", versioned_lib("sdk/libc.so.6", versions)


def changes(old="old", new="new"):
    return json.loads(cli("diff", old, new, "-f", "json", status=0).stdout)["changes"]


def news(*paths):
    return [(one["news"], one["subject"]) for one in changes(*paths) if one["news"]]


@pytest.mark.slow
def test_what_users_notice_comes_first_and_then_the_breaks(libc):
    lib("old/a.so", "int gone;" + calling("b") + cuda_code("sm_75", "sm_80"), *libc)
    lib("new/a.so", calling("b", "c") + cuda_code("sm_80"), *libc, lib("sdk/libssl.so.3"))
    assert cli("diff", "old", "new").stdout.splitlines()[1:11] == [
        "high: systems lost",
        "    new   RHEL 7, Debian 9, Ubuntu 18.04, Amazon Linux 2",
        "high: newer runtime needed",
        "    new   GLIBC_2.28 (was 2.17)",
        "high: cards lost",
        "    new   sm_75 (T4, RTX 20 series)",
        "high: libraries newly needed",
        "    new   libssl.so.3",
        "high: exports removed",
        "    new/a.so   gone",
    ]
    assert news("new", "old") == []


@pytest.mark.slow
def test_a_runtime_that_was_needed_anyway_is_no_high_risk(libc):
    for side in ("old", "new"):
        lib(f"{side}/floor.so", calling("b"), *libc)
    lib("old/a.so", FUNCTION, "-nostdlib")
    lib("new/a.so", FUNCTION + calling("a"), *libc, lib("sdk/libm.so.6", FUNCTION, "-nostdlib"))
    risks = {one["subject"]: one["risk"] for one in changes()}
    assert [risks[name] for name in ("libc.so.6", "libm.so.6", "GLIBC_2.2.5")] == ["medium"] * 3
    cli("diff", "old", "new", "--fail-on", "high", status=0)
    cli("diff", "old/a.so", "new/a.so", "--fail-on", "high", status=1)  # alone, it had no floor


@pytest.mark.slow
def test_a_new_file_can_move_the_floor(libc):
    for side in ("old", "new"):
        lib(f"{side}/a.so", calling("b"), *libc)
    lib("new/more.so", calling("c"), *libc, lib("new/libshipped.so", FUNCTION, "-nostdlib"))
    assert ("systems lost", "rhel-7") in news()
    assert "libraries newly needed" not in dict(news())


@pytest.mark.slow
def test_a_tree_is_held_against_all_the_packages_that_it_succeeds(libc):
    lib("new/a.so", calling("a"), *libc)
    lib("new/b.so", calling("c"), *libc, lib("sdk/libssl.so.3"))
    run("mkdir", "old")
    for name in "ab":
        run("tar", "cf", f"old/{name}-1.0.tar", "-C", "new", f"{name}.so")
    assert news() == []


@pytest.mark.slow
def test_a_rare_card_that_runs_through_other_code_is_not_lost():
    lib("old/a.so", cuda_code("sm_80", "sm_87"))
    lib("new/a.so", cuda_code("sm_80"))
    assert news() == []


@pytest.mark.slow
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_lesser_changes_are_counted_unless_asked_for(format):
    lib("old/a.so")
    lib("new/a.so", FUNCTION + "int fresh, fresher;")
    diff = "diff", "old", "new", "-f", format
    counted = cli(*diff).stdout
    assert "added (2)" in counted and "fresher" not in counted
    assert "fresher" in cli(*diff, "-v").stdout
    assert "fresher" in cli(*diff, "--fail-on", "medium", status=1).stdout


@pytest.mark.slow
def test_files_with_the_same_change_share_a_line():
    for name in "abc":
        lib(f"old/{name}.so", FUNCTION + "int gone;")
        lib(f"new/{name}.so")
    assert "    new/a.so and 2 more   gone\n" in cli("diff", "old", "new").stdout
    assert cli("diff", "old", "new", "-v").stdout.count("   gone\n") == 3


def test_the_linkers_own_exports_are_no_loss():
    lib("old/a.so", FUNCTION + "void _init(void) {}", "-nostdlib")
    lib("new/a.so", FUNCTION, "-nostdlib")
    assert [one["risk"] for one in changes() if one["subject"] == "_init"] == ["low"]


@pytest.mark.slow
def test_a_shipped_library_that_is_no_longer_found():
    for build, flags in ("old", ["-Wl,-rpath,$ORIGIN/lib"]), ("new", []):
        needed = lib(f"{build}/lib/liba.so"), lib(f"{build}/never/libb.so")
        lib(f"{build}/m.so", FUNCTION, *needed, *flags)
    assert news() == [("libraries out of reach", "liba.so")]
    assert news("new", "old") == []
