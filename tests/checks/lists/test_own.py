"""Lists that other packages add, through the entry points of `binaudit.lists`."""

import json
import os
import shutil
import sys

import jsonschema
import pytest
from virtualenv.seed.wheels.embed import BUNDLE_FOLDER

from tests.fixtures.workspace import FUNCTION, REPOSITORY, cli, lib, obj, run, write

TAGS = '''
def tags(binary):
    """The words in the section .acme."""
    print("a stray line")
    section = binary.get_section(".acme")
    return bytes(section.content).strip(b"\\0").split() if section else []
'''
DENY = "rules: [{id: r, acme_tags: {deny: 'debug*'}}]"


@pytest.fixture(autouse=True)
def site(monkeypatch, workspace):
    monkeypatch.setenv("PYTHONPATH", str(workspace / "site"), prepend=os.pathsep)


def install(source=TAGS, entry="acme_tags = acme:tags", package="acme"):
    write(f"site/{package}.py", source)
    write(f"site/{package}-1.dist-info/METADATA", f"Name: {package}\nVersion: 1\n")
    write(f"site/{package}-1.dist-info/entry_points.txt", f"[binaudit.lists]\n{entry}\n")


def tagged(out, tags):
    return lib(out, f'__attribute__((section(".acme"), used)) const char t[] = "{tags}";')


def report(policy, *paths, status, format="json"):
    done = cli("check", "-p", write("p.yaml", policy), *paths, "-f", format, status=status)
    return json.loads(done.stdout)


@pytest.mark.slow
def test_the_example_installs_and_finds_a_foreign_object():
    shutil.copytree(REPOSITORY / "examples/own-list", "example")
    # virtualenv carries a wheel of setuptools, so this needs no index.
    offline = "--no-index", "--find-links", BUNDLE_FOLDER
    run(sys.executable, "-m", "pip", "install", *offline, "--target", "site", "./example")
    foreign = obj("foreign.o", 'asm(".ident \\"OldCC 1.0\\"");')
    lib("d/ours.so")
    lib("d/mixed.so", FUNCTION, foreign)
    run("objcopy", "--remove-section", ".comment", "d/ours.so", "d/bare.so")
    assert "OldCC 1.0" in run("readelf", "-p", ".comment", "d/mixed.so").stdout

    done = cli("check", "-p", "example/binaudit.yaml", "d", "-f", "json", status=1)
    found = [(one["file"], one["subject"]) for one in json.loads(done.stdout)["findings"]]
    assert sorted(found) == [("d/bare.so", "count"), ("d/mixed.so", "OldCC 1.0")]


@pytest.mark.slow
def test_operators_conditions_and_waivers():
    install()
    tagged("d/a.so", "debug-heap debug-log tier:1")
    tagged("d/b.so", "release")
    policy = """
    rules:
      - {id: deny, acme_tags: {deny: "debug*"}}
      - {id: when, when: {acme_tags: "tier:1"}, soname: {require: x}}
      - {id: unless, unless: {acme_tags: "debug*"}, acme_tags: {require: signed}}
    waivers: [{rule: deny, subject: debug-log, reason: It is off.}]
    """
    found = report(policy, "d", status=1)["findings"]
    assert {(one["rule"], one["file"], one["subject"], one["status"]) for one in found} == {
        ("deny", "d/a.so", "debug-heap", "fail"),
        ("deny", "d/a.so", "debug-log", "waived"),
        ("when", "d/a.so", "x", "fail"),
        ("unless", "d/b.so", "signed", "fail"),
    }


@pytest.mark.slow
def test_sarif_explain_and_schema():
    install(entry="acme_tags = acme:tags\nschema = acme:tags\nfiles = acme:missing")
    sarif = report(DENY, tagged("a.so", "debug-heap"), status=1, format="sarif")
    assert "debug-heap" in sarif["runs"][0]["results"][0]["message"]["text"]
    assert "The words in the section .acme." in cli("explain", "acme_tags", status=0).stdout
    assert "acme_tags" in cli("explain", status=0).stdout
    rule = {"id": "r", "files": "*", "when": {"acme_tags": "a"}, "schema": {"deny": "b"}}
    jsonschema.validate({"rules": [rule]}, json.loads(cli("schema", status=0).stdout))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("raise ValueError('no such tag')", "ValueError: no such tag"),
        ("yield 'a'; raise SystemExit(0)", "SystemExit"),
        ("return 'release'", "a list of names, not str"),
        ("pass", "a list of names, not NoneType"),
        ("return [None]", "a str, not NoneType"),
    ],
)
@pytest.mark.slow
def test_a_function_that_fails_makes_the_file_an_error(body, cause):
    install(f"def tags(binary): {body}")
    (error,) = report(DENY, lib("a.so"), status=3)["errors"]
    assert error["file"] == "a.so"
    assert "'acme_tags'" in error["message"] and cause in error["message"]


def test_a_list_that_cannot_be_used_is_a_policy_error():
    install("import absent", "broken = acme:tags\ntwice = acme:tags")
    install(TAGS, "twice = other:tags\nmodule = other", package="other")
    policy = """rules:
      - {id: a, broken: {deny: x}}
      - {id: b, twice: {deny: x}}
      - {id: c, when: {module: x}, loadable: true}
      - {id: d, brokn: {deny: x}}
      - {id: e, when: {twise: x}, loadable: true}
    """
    lines = cli("validate", write("p.yaml", policy), status=2).stderr.splitlines()
    assert lines[0].startswith("p.yaml:2:") and "No module named 'absent'" in lines[0]
    assert "(package acme) and other:tags (package other)" in lines[1]
    assert "no function" in lines[2]
    assert "did you mean 'broken'" in lines[3] and "did you mean 'twice'" in lines[4]


@pytest.mark.slow
def test_a_run_with_built_in_keys_does_not_look_for_lists():
    install(entry="this line would make the look-up fail")
    policy = "rules: [{id: r, when: {kind: library}, needed: {deny: libz}}]"
    assert not report(policy, lib("a.so"), status=0)["findings"]
    cli("diff", "a.so", "a.so", status=0)
