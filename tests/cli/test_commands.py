import json
import os
import pty
import re
import resource
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import binaudit
from binaudit.checks.registry import CHECKS
from binaudit.cli import console
from binaudit.report.explain import explain, topics
from binaudit.report.formats import FORMATS
from tests.fixtures.workspace import (
    BINAUDIT,
    FUNCTION,
    ORIGIN,
    REPOSITORY,
    calling,
    cli,
    lib,
    run,
    write,
)

COMMANDS = ["check", "inspect", "tree", "init", "diff", "validate", "explain", "schema"]
SCHEMA = REPOSITORY / "docs/binaudit.schema.json"


@pytest.fixture
def build():
    write(
        "binaudit.yaml",
        "rules: [{id: r, exports: {deny: bad}}, {id: w, severity: warning, exports: {deny: meh}}]",
    )
    for name in ("good", "meh", "bad"):
        lib(f"{name}.so", f"int {name};")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("good.so meh.so", 0),
        ("meh.so --fail-on warning", 1),
        ("bad.so missing.so", 1),
        ("good.so missing.so", 3),
        ("missing.so --allow-missing", 0),
        ("", 2),
        ("good.so --nonsense", 2),
        ("good.so -f xml", 2),
        ("good.so -p missing.yaml", 2),
        ("good.so -p defualt", 2),
        ("good.so --var x", 2),
        ("good.so --report sarif", 2),
        ("good.so --with missing.whl", 3),
        ("good.so -o good.so", 2),
        ("good.so -o bad.so", 2),
        ("good.so -o binaudit.yaml", 2),
        ("good.so -o a --report json:a", 2),
        ("good.so -o good.so/report", 3),
        ("good.so -o /dev/full", 3),
    ],
)
@pytest.mark.slow
def test_exit_codes(build, arguments, status):
    before = {path: path.read_bytes() for path in Path().glob("?*.*")}
    done = cli("check", *arguments.split(), status=status)
    assert (status != 2 or (done.stderr and not done.stdout)) and all(
        p.read_bytes() == b for p, b in before.items()
    )


@pytest.mark.slow
def test_one_run_writes_every_format(build):
    reports = [f"--report={format}:out/{format}" for format in FORMATS]
    done = cli("check", "bad.so", *reports, status=1)
    assert done.stdout == Path("out/text").read_text() and sorted(os.listdir("out")) == sorted(
        FORMATS
    )


@pytest.mark.slow
def test_a_cut_report_is_told_on_standard_error():
    lib("many.so", "".join(f"int v{number};" for number in range(25_001)))
    write("binaudit.yaml", "rules: [{id: r, exports: {deny: 'v*'}}]")
    done = cli("check", "many.so", "-q", "--report", "sarif:r.sarif", status=1)
    assert "the SARIF report was cut" in done.stderr


@pytest.mark.slow
def test_a_full_disk_keeps_the_old_report(build):
    write("out/r.json", "old")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))  # noqa: E731
    done = cli(
        "check", "good.so", "--report", "json:out/r.json", "-f", "json", status=3, preexec_fn=limit
    )
    assert json.loads(done.stdout)["verdict"] == "incomplete"
    assert os.listdir("out") == ["r.json"] and Path("out/r.json").read_text() == "old"


@pytest.mark.slow
def test_a_closed_pipe(build):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*BINAUDIT, "check", "good.so"], stdout=writer, stderr=subprocess.PIPE, text=True
    )
    os.close(writer)
    assert done.returncode == 3 and "Broken pipe" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
@pytest.mark.slow
def test_colour_on_a_terminal(build, environment, coloured):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*BINAUDIT, "check", "bad.so"],
        stdout=theirs,
        env={**os.environ, "TERM": "xterm", **environment},
    )
    text = os.read(ours, 9999)
    assert b"FAILED" in text and (b"\x1b[" in text) == coloured


def test_the_progress_bar_appears_only_in_a_long_run(monkeypatch, capfd):
    monkeypatch.setattr(os, "isatty", lambda _: True)
    for seconds, expected in ((99, False), (0, True)):
        monkeypatch.setattr(console, "_QUIET_SECONDS", seconds)
        with console.progress_bar() as draw:
            draw(1, 4)
        assert ("1/4 files" in capfd.readouterr().err) == expected


def test_an_erased_progress_bar_is_not_drawn_again(monkeypatch, capfd):
    monkeypatch.setattr(os, "isatty", lambda _: True)
    monkeypatch.setattr(console, "_QUIET_SECONDS", 0)
    with console.progress_bar() as draw:
        pass
    draw(1, 4)
    assert capfd.readouterr().err == ""


@pytest.mark.slow
def test_quiet_and_verbose(build):
    quiet, usual, verbose = (
        cli("check", "meh.so", *flag, status=0).stdout for flag in (["-q"], [], ["-v"])
    )
    assert quiet.count("\n") == 1 and "warning[w]" in usual and "checked meh.so" in verbose


@pytest.mark.parametrize(
    "arguments",
    ["--help", "--version", "check --help", "validate default", "explain gpu", "schema"],
)
@pytest.mark.slow
def test_lief_is_not_imported_without_a_binary(arguments):
    imported = run(sys.executable, "-X", "importtime", *BINAUDIT[1:], *arguments.split()).stderr
    assert "typer" in imported and not re.search(
        r"\| +(lief|numpy|capstone|jinja2)$", imported, re.MULTILINE
    )


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.slow
def test_help_has_an_example(command):
    assert f"  binaudit {command}" in cli(command, "--help", status=0).stdout


def test_shell_completion():
    asked = {
        "_BINAUDIT_COMPLETE": "complete_bash",
        "COMP_WORDS": "binaudit check -p wh",
        "COMP_CWORD": "3",
    }
    assert cli(env={**os.environ, **asked}).stdout.split() == ["wheel"]


@pytest.mark.slow
def test_inspect():
    lib("liba.so.1", calling("cudaMalloc"), ORIGIN)
    (file,) = json.loads(cli("inspect", "liba.so.1", "missing", "-f", "json", status=3).stdout)[
        "files"
    ]
    assert (file["soname"], file["runpath"], file["interpreter"], file["kind"]) == (
        "liba.so.1",
        ["$ORIGIN"],
        None,
        "library",
    )
    assert "cudaMalloc" in file["imports"] and "symbols" not in file


def test_validate_needs_no_variable_and_reports_each_policy():
    write("open.yaml", "vars: {n: {description: A size}}\nrules: [{id: r, size: {max: $(n)}}]")
    write("bad.yaml", "rules: [{id: r}]")
    done = cli("validate", "bad.yaml", "open.yaml", status=2)
    assert done.stdout == "open.yaml: valid, 1 rule\n" and done.stderr.startswith("bad.yaml:1:9: ")


@pytest.mark.slow
def test_explain_covers_every_option_and_its_examples_are_valid():
    assert all(explain(topic) for topic in topics()) and all(key in explain(None) for key in CHECKS)
    assert "platform:" in explain("wheel-tag") and "expires" in explain("stale-waiver")
    for key, check in CHECKS.items():
        page = explain(key)
        assert all(
            f"  {field.alias or name} " in page and field.description
            for name, field in check.model_fields.items()
        )
        example = page.split("Example\n")[1].split("\n\n")[0]
        assert binaudit.load_policy(write("p.yaml", example)).rules[0].checks[0].check.key == key


@pytest.mark.slow
def test_the_committed_schema_is_current_and_fits_every_shipped_policy():
    """Refresh it with: binaudit schema > docs/binaudit.schema.json"""
    schema = json.loads(cli("schema", status=0).stdout)
    assert schema == json.loads(SCHEMA.read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in (*REPOSITORY.glob("policies/**/*.yaml"), *REPOSITORY.glob("tests/gates/**/*.yaml")):
        validator.validate(yaml.load(path.read_text(), yaml.SafeLoader))
    assert validator.is_valid(
        yaml.safe_load("rules: {id: a, severity: off, size: {max: $(n)}, resolves: true}")
    )
    for rule in (
        "imprts: {deny: x}",
        "calls: {allow: x}",
        "severity: fatal",
        "when: {knd: library}",
    ):
        assert not validator.is_valid(yaml.safe_load(f"rules: [{{id: a, {rule}}}]"))


def test_the_python_api():
    assert all(getattr(binaudit, name) for name in binaudit.__all__)
    lib("a.so", FUNCTION)
    assert binaudit.audit("a.so").policies == ("default",)
    with pytest.raises(binaudit.UsageError, match="empty"):
        binaudit.audit(Path().glob("*.whl"))
    with pytest.raises(binaudit.InputError, match="missing"):
        binaudit.inspect("missing")
