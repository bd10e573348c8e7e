"""Releases of tiny files, and changes that each break certain rules of a policy."""

import shutil
from pathlib import Path

import binaudit
from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    audit,
    broken_rules,
    exe,
    lib,
    write,
)

START = "void _start(void) {}"
BARE = ("-nostdlib", "-fno-stack-protector")  # nothing of the host's C library gets in


def stubs(names):
    paths = [Path("link", name) for name in names]
    return [path if path.exists() else lib(path, FUNCTION, *BARE) for path in paths]


def library(*needed, code=FUNCTION, path=ORIGIN, soname=None):
    return lambda out: lib(out, code, *BARE, path, *stubs(needed), soname=soname)


def executable(*needed, code="", path=ORIGIN):
    unresolved = "-Wl,--unresolved-symbols=ignore-all,--export-dynamic"
    return lambda out: exe(
        out, START + code, *BARE, "-fPIE", "-pie", unresolved, path, *stubs(needed)
    )


def data(out):
    write(out, "data\n")


def remove(out):
    shutil.rmtree(out) if out.is_dir() else out.unlink()


def runpath(entries):
    return f"-Wl,--enable-new-dtags,-rpath,{entries}"


def assert_gate(policy, release, changes, vars=None, pack=Path, complete=True):
    """`release` maps each path to what builds it.

    A change is the ids that must block, and the paths to redo. Unless `complete` is false, the
    changes must break every rule. Returns the ids that they broke.
    """
    for directory in ("good", "changed"):
        shutil.rmtree(directory, ignore_errors=True)
    for name, build in release.items():
        build(Path("good", name))
    report = audit(policy, pack("good"), vars=vars)
    assert report.verdict == "pass" and not report.findings, (report.errors, report.findings)

    broken = set()
    for number, (ids, files) in enumerate(changes):
        shutil.copytree("good", "changed")
        for name, build in files.items():
            build(Path("changed", name))
        report = audit(policy, pack("changed"), vars=vars)
        assert broken_rules(report) == set(ids.split()), (number, list(files), report.findings)
        assert report.verdict == ("fail" if ids else "pass"), (number, list(files), report.findings)
        broken |= broken_rules(report)
        shutil.rmtree("changed")
    assert not complete or broken == rule_ids(policy, vars)
    return broken


def rule_ids(policy, vars=None):
    return {rule.id for rule in binaudit.load_policy(policy, vars=vars).rules}
