import os
import shutil

import pytest

from tests.fixtures.devices import cuda_code
from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    audit,
    broken_rules,
    calling,
    cli,
    lib,
    tar_of,
    versioned_lib,
    write,
)

HARD = "-Wl,-z,relro,-z,now"


def build(
    root, version="1.0", *, glibc="2.17", targets=("sm_80", "sm_90"), flags=(ORIGIN, HARD), extra=()
):
    libc = versioned_lib("sdk/libc.so.6", {f"GLIBC_{glibc}": ["puts"]})
    top = f"{root}/app-{version}/lib"
    core = lib(
        f"{top}/libcore-{version.replace('.', '0') * 2}ab.so.{version}",
        cuda_code(*targets),
        "-nostdlib",
        HARD,
    )
    lib(f"{top}/libmain.so", calling("puts"), "-nostdlib", libc, core, *flags, *map(lib, extra))
    lib(f"{top}/legacy.so", FUNCTION, "-nostdlib", "-Wl,-z,execstack,-z,norelro,-rpath,lib")
    return tar_of(f"{root}.tgz", root)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"version": "2.1"}, set()),
        ({"extra": ["sdk/libnew.so.1"]}, {"known-dependencies"}),
        ({"flags": [f"{ORIGIN}:/home/ci", HARD]}, {"known-search-paths"}),
        ({"glibc": "2.28"}, {"version-ceilings"}),
        ({"targets": ["sm_80"]}, {"device-targets", "keep-cards"}),
        ({"flags": [ORIGIN, "-Wl,-z,relro,-z,lazy"]}, {"keep-hardening"}),
        ({"flags": [ORIGIN, HARD, "-Wl,-z,execstack"]}, {"no-writable-code"}),
    ],
)
@pytest.mark.slow
def test_a_rebuild_passes_and_a_regression_fails(change, expected):
    text = cli("init", build("good"), status=0).stdout
    assert text.count('reason: "REVIEW') == 2
    assert [finding.status for finding in audit(text, "good.tgz").findings] == ["waived"] * 2
    assert broken_rules(audit(text, build("next", **change))) == expected


@pytest.mark.slow
def test_a_search_path_into_the_build_tree_survives_another_checkout():
    text = cli(
        "init", lib("one/a.so", FUNCTION, f"-Wl,-rpath,{os.getcwd()}/one/deps").parent, status=0
    ).stdout
    assert os.getcwd() not in text
    assert (
        audit(text, lib("two/a.so", FUNCTION, "-Wl,-rpath,/elsewhere/two/deps").parent).exit_code
        == 0
    )
    assert (
        audit(
            text, lib("two/a.so", FUNCTION, "-Wl,-rpath,/elsewhere/two/deps:/x/deps").parent
        ).exit_code
        == 1
    )


@pytest.mark.slow
def test_a_canary_is_pinned_only_where_it_shows():
    source = "int puts(const char *); int f(void) { char b[64] = {0}; return puts(b); }"
    text = cli("init", lib("d/a.so", source, "-fstack-protector-all", HARD).parent, status=0).stdout
    assert (
        audit(text, lib("d/new.so", FUNCTION, "-fstack-protector-strong", HARD).parent).exit_code
        == 0
    )
    lib("d/a.so", source, "-fno-stack-protector", "-frecord-gcc-switches", HARD)
    assert broken_rules(audit(text, "d")) == {"keep-canary"}


@pytest.mark.slow
def test_odd_names_stay_text():
    odd = "$(x){a,b}*[#: \x1b'\"\u00e9\udcfe"
    lib(
        f"d/{odd}\n.so",
        FUNCTION,
        lib("sdk/x.so", soname="re:a b"),
        "-Xlinker",
        "-rpath",
        "-Xlinker",
        odd,
        soname="a",
    )
    lib("d/plain.so")
    text = cli("init", "d", status=0).stdout
    assert "\x1b" not in text and audit(text, "d").exit_code == 0


def test_it_learns_nothing_from_a_build_that_it_cannot_read():
    lib("d/a.so")
    write("d/b.so", b"\x7fELF")
    done = cli("init", "d", status=3)
    assert not done.stdout and "d/b.so" in done.stderr


def test_scipy_gets_a_short_policy(published):
    path = shutil.copy(published("scipy==1.17.0"), ".")
    text = cli("init", path, status=0).stdout
    assert (
        len(text.splitlines()) < 220
        and text.count("rule: ") == 1
        and audit(text, path).exit_code == 0
    )


@pytest.mark.slow
def test_code_from_a_cuda_older_than_any_driver_that_a_policy_can_name(published):
    path = published("xgboost==0.81")
    text = cli("init", path, status=0).stdout
    assert 'driver: "10.0"' in text and audit(text, path).exit_code == 0


@pytest.mark.slow
def test_a_package_without_a_feature_causes_no_notice():
    for name in ("a", "b"):
        lib(f"hard/{name}/x.so", FUNCTION, HARD)
    lib("soft/x.so", FUNCTION, "-Wl,-z,lazy")
    paths = tar_of("hard.tgz", "hard"), tar_of("soft.tgz", "soft")
    text = cli("init", *paths, status=0).stdout
    assert "bind_now" in text and not audit(text, *paths).notices
