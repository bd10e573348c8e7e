import sys

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    calling,
    check,
    defining,
    exe,
    lib,
    rows,
    run,
    subjects,
    wheel,
)

RULE = "resolves: {preloaded: libfirst}"


def python_loads(*paths):
    script = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"
    return run(sys.executable, "-c", script, *paths, check=False).returncode == 0


def test_a_preloaded_library_brings_what_it_needs():
    second = lib("d/far/libsecond.so")
    first = lib("d/far/libfirst.so.1", FUNCTION, second, "-Wl,-rpath,$ORIGIN")
    plugin = lib("d/plugin.so", FUNCTION, second, first)
    assert python_loads(first, plugin) and not python_loads(plugin)
    assert rows(check(RULE, "d")) == []
    findings = check("resolves: true", "d").findings
    assert len(findings) == 2 and all("'preloaded'" in finding.help for finding in findings)


def test_it_must_be_shipped_under_the_needed_soname():
    lib("w/x.so", FUNCTION, lib("old/n/libfirst.so.12"))
    lib("new/n/libfirst.so.13")
    lib("renamed/n/libfirst.so.12", soname="libother.so")
    assert not python_loads("renamed/n/libfirst.so.12", "w/x.so")
    needy = wheel("w")
    rule = f"{RULE}, platform: true"
    assert rows(check(rule, needy, companions=[wheel("old", name="old")])) == []
    for companions in ([], [wheel("new", name="new")], [wheel("renamed", name="renamed")]):
        assert subjects(check(RULE, needy, companions=companions)) == ["libfirst.so.12"]


def test_it_does_not_help_a_program_or_musl():
    first = lib("d/far/libfirst.so")
    exe("d/app", MAIN, first)
    lib("d/plugin.so", FUNCTION, first)
    assert run("d/app", check=False).returncode != 0
    report = check(RULE, "d")
    assert rows(report) == ["fail d/app libfirst.so"] and "preloaded" not in report.findings[0].help
    on_musl = check("resolves: {preloaded: libfirst, libc: musl}", "d")
    assert "fail d/plugin.so libfirst.so" in rows(on_musl)


def test_the_nearest_copy_is_read():
    old = lib("d/old/server/libfirst.so", defining("one"))
    new = lib("d/new/server/libfirst.so", defining("one", "two"))
    lib("d/old/a.so", calling("two"), old)
    lib("d/new/a.so", calling("two"), new)
    rule = "resolves: {preloaded: libfirst, symbols: true}"
    assert rows(check(rule, "d")) == ["fail d/old/a.so two"]


@pytest.mark.parametrize(("suffix", "verdict"), [("-cu12", "pass"), ("", "fail")])
def test_faiss_beside_nvidias_wheels(published, suffix, verdict):
    nvidia = [published(f"nvidia-{name}{suffix}") for name in ("cuda-runtime", "cublas")]
    rule = "resolves: {preloaded: [libcudart, libcublas]}, platform: true"
    assert check(rule, published("faiss-gpu-cu12"), companions=nvidia).verdict == verdict
