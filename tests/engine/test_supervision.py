"""Whatever happens to a worker or a file during the run, the answer is never a pass."""

import faulthandler
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import binaudit
from binaudit.checks.resolves import Resolves
from binaudit.engine import file_checks, session
from binaudit.engine.audit import run_audit
from binaudit.engine.request import Request, Settings
from tests.fixtures.workspace import causes, check, cli, lib, tar_of, write

RULE = "exports: {deny: f}"


def sabotage(monkeypatch, action):
    real = file_checks.check_file

    def check_file(binary, *rest):
        if binary.location.name == "victim.so":
            faulthandler.disable()  # pytest's, which would print the planned crash
            action()
        return real(binary, *rest)

    monkeypatch.setattr(file_checks, "check_file", check_file)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGBUS), "crashed"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "was killed"),
        (lambda: os._exit(0), "exited"),
        (lambda: os.kill(os.getpid(), signal.SIGSTOP), "--timeout"),
        (lambda: [].pop(), "internal fault (IndexError"),
        (lambda: os.truncate("d/victim.so", 9), "changed during the run"),
    ],
    ids=["crash", "kill", "exit", "hang", "bug", "change"],
)
@pytest.mark.slow
def test_one_file_is_lost_and_the_others_are_judged(monkeypatch, jobs, action, cause):
    for name in ("a", "victim", "z"):
        lib(f"d/{name}.so")
    sabotage(monkeypatch, action)
    policy = binaudit.load_policy(write("p.yaml", f"rules: [{{id: r, {RULE}}}]"))
    report, _ = run_audit(policy, Request(paths=["d"], settings=Settings(jobs=jobs, timeout=1)))
    assert cause in causes(report)["d/victim.so"] and not report.complete
    assert [finding.file for finding in report.findings] == ["d/a.so", "d/z.so"]


@pytest.mark.parametrize(
    ("action", "cause"),
    [(lambda: time.sleep(99), "--timeout"), (lambda: os._exit(1), "exited")],
    ids=["hang", "exit"],
)
@pytest.mark.slow
def test_a_check_of_a_bundle_is_supervised_too(monkeypatch, action, cause):
    lib("d/a.so")
    monkeypatch.setattr(Resolves, "check_bundle", lambda *_: action())
    policy = binaudit.load_policy(write("p.yaml", f"rules: [{{id: r, resolves: true, {RULE}}}]"))
    report, _ = run_audit(policy, Request(paths=["d"], settings=Settings(timeout=1)))
    assert "rule 'r'" in causes(report)["d"] and cause in causes(report)["d"]
    assert [finding.subject for finding in report.findings] == ["f"]


def test_a_file_replaced_between_the_inventory_and_its_worker(monkeypatch):
    lib("a.so")
    real = session.Session.read_together

    def replace_then_read(*arguments):
        lib("new", "int g;").rename("a.so")
        return real(*arguments)

    monkeypatch.setattr(session.Session, "read_together", replace_then_read)
    assert "changed" in causes(check(RULE, "a.so"))["a.so"]


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_new_hard_link_is_no_change(monkeypatch, is_rewritten):
    data = lib("a.so").read_bytes()
    real = session.Session.read_together

    def link_then_read(*arguments):
        if not os.path.exists("cached"):
            os.link("a.so", "cached")
        if is_rewritten:
            write("cached", data)
        return real(*arguments)

    monkeypatch.setattr(session.Session, "read_together", link_then_read)
    assert check(RULE, "a.so").complete != is_rewritten


@pytest.mark.slow
def test_a_regular_expression_that_never_finishes():
    lib(f"d/{'a' * 200}_b.so", f"int {'a' * 200}_b;")
    runaway = "'re:^(a|aa)+(?<!a)$'"
    for rule in (f"exports: {{deny: {runaway}}}", f"bundled: {{deny: {runaway}}}"):
        assert "did not finish" in check(rule, "d").errors[0].message
    write("binaudit.yaml", f"rules: [{{id: r, files: {runaway}, loadable: true}}]")
    assert "did not finish" in cli("check", "d", status=3).stderr


@pytest.mark.slow
def test_the_report_is_the_same_for_any_number_of_jobs():
    data = lib("d/0.so").read_bytes()
    for number in range(1, 60):
        write(f"d/{number}.so", data if number % 7 else data[:999])
    assert len({binaudit.render(check(RULE, "d", jobs=jobs), "json") for jobs in (1, 2, 7)}) == 1


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)]
)
@pytest.mark.slow
def test_an_interrupt_leaves_no_file_and_no_process(sent, status):
    lib("t/a.so")
    os.mkdir("tmp")
    stalled = (
        "import os, time, binaudit.cli, binaudit.engine.file_checks as a\n"
        "a.check_file = lambda *_: (open('pid', 'w').write(f'{os.getpid()}\\n'), time.sleep(99))\n"
        "binaudit.cli.main()"
    )
    command = [sys.executable, "-c", stalled, "check", tar_of("a.tgz", "t"), "-o", "report.txt"]
    environment = {**os.environ, "TMPDIR": os.path.abspath("tmp")}
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        while not (os.path.exists("pid") and Path("pid").read_text().endswith("\n")):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, sent)
        assert b"Traceback" not in process.communicate()[1] and process.returncode == status
    worker = Path("/proc", Path("pid").read_text().strip(), "cmdline")
    for _ in range(100):
        time.sleep(0.05 * worker.exists())
    assert not (worker.exists() and worker.read_bytes())
    assert not os.listdir("tmp") and not os.path.exists("report.txt")
