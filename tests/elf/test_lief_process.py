"""LIEF's processes serve every caller, cost one file when they fail, and end with the run."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from binaudit.elf.tables import lief_process
from binaudit.elf.tables.lief_process import call
from binaudit.errors import InputError
from binaudit.io.workers import Pool
from tests.fixtures.processes import eventually, has_ended, pid_in, state
from tests.fixtures.workspace import check, lib, run, subjects, write

# It stands in for lief_decoder, so that a test can choose how LIEF fails.
STAND_IN = """
import os, signal
from pathlib import Path
from binaudit.errors import InputError

def echo(*arguments, **keywords): return arguments, keywords
def decoder_pid(): return os.getpid()
def server_pid(): return os.getppid()
def crash(): os.kill(os.getpid(), signal.SIGSEGV)
def refuse(): raise InputError("damaged: no")
def faulty_step(): [].pop()

def hang(*_, **__):
    Path("server").write_text(f"{os.getppid()}\\n")
    Path("decoder").write_text(f"{os.getpid()}\\n")
    sum(range(10**11))  # in C, where Python handles no signal

def __getattr__(name):
    if name.startswith("_"): raise AttributeError(name)
    return hang
"""
ENDLESS_IMPORT = """
import os, pathlib
pathlib.Path("server").write_text(f"{os.getpid()}\\n")
sum(range(10**11))
"""
COMMAND_LINE = """
import binaudit.cli, binaudit.elf.tables.lief_process as lief_process
lief_process._DECODER_MODULE = "stand_in"
binaudit.cli.main()
"""


@pytest.fixture
def stand_in(monkeypatch):
    write("stand_in.py", STAND_IN)
    monkeypatch.syspath_prepend(os.getcwd())
    monkeypatch.setattr(lief_process, "_DECODER_MODULE", "stand_in")
    lief_process.stop()
    yield
    lief_process.stop()


def start_command(decoder_source, *arguments):
    write("stand_in.py", decoder_source)
    lib("a.so")
    write("binaudit.yaml", "rules: [{id: r, exports: {deny: '*'}}]")
    return subprocess.Popen(
        [sys.executable, "-c", COMMAND_LINE, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def test_large_values_and_names_that_are_not_utf_8_pass_both_ways(stand_in):
    data = os.urandom(5_000_000)
    assert call("echo", data, name="\udcff") == ((data,), {"name": "\udcff"})


def test_threads_get_their_own_answers(stand_in):
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda number: call("echo", number)[0][0], range(200)))
    assert answers == list(range(200))


def test_workers_share_a_server_and_each_has_a_decoder(stand_in):
    server = call("server_pid")
    pool = Pool(lambda _: (call("server_pid"), call("decoder_pid")), range(3), lambda _: 60)
    servers, decoders = zip(*(pids for _, pids in pool.run(3)), strict=True)
    assert set(servers) == {server}
    assert len({*decoders, call("decoder_pid")}) == 4
    eventually(lambda: all(state(pid) is None for pid in decoders))  # not even a zombie


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("crash", "^LIEF crashed while reading it"),
        ("refuse", "^damaged: no$"),
        ("faulty_step", r"^internal fault \(IndexError"),
    ],
)
def test_a_failure_costs_one_call(stand_in, capfd, function, message):
    with pytest.raises(InputError, match=message):
        call(function)
    assert call("echo", 1) == ((1,), {})
    assert capfd.readouterr().err == ""


def test_a_fault_shows_its_traceback_on_request(stand_in, monkeypatch, capfd):
    monkeypatch.setenv("BINAUDIT_TRACEBACK", "1")
    with pytest.raises(InputError):
        call("faulty_step")
    assert "in faulty_step" in capfd.readouterr().err


def test_a_hanging_decoder_dies_with_its_worker(stand_in):
    lief_process.wait_until_ready()
    limits = {"hang": 2, "echo": 60}
    found = dict(Pool(call, list(limits), limits.get).run(1))
    assert found["hang"].timed_out and found["echo"] == ((), {})
    eventually(lambda: state(pid_in("decoder")) is None)


def test_a_server_that_was_killed_is_replaced(stand_in):
    first = call("server_pid")
    os.kill(first, signal.SIGKILL)
    eventually(lambda: has_ended(first))
    lief_process.wait_until_ready()
    assert call("server_pid") != first and state(first) is None


def test_the_program_keeps_control_of_its_pipes_and_socket_settings(stand_in):
    reader, writer = os.pipe()
    socket.setdefaulttimeout(0)
    try:
        assert call("echo") == ((), {})
    finally:
        socket.setdefaulttimeout(None)
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""  # it would raise if the server still held the other end
    os.close(reader)


def test_stopping_collects_every_process(stand_in):
    server, decoder = call("server_pid"), call("decoder_pid")
    os.kill(decoder, signal.SIGSTOP)
    lief_process.stop()
    assert state(server) is None and state(decoder) is None


def test_many_audits_use_one_server_and_leak_nothing():
    lib("a.so", "int f, g;")
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    if not children.exists():
        pytest.skip("needs a kernel that lists a process's children")
    seen = set()
    for _ in range(5):
        assert subjects(check("exports: {deny: '?'}", "a.so")) == ["f", "g"]
        seen.add((children.read_text(), len(os.listdir("/proc/self/fd"))))
    assert len(seen) == 1


def test_the_main_process_never_imports_lief():
    script = "import sys, binaudit; binaudit.inspect('a.so'); print('lief' in sys.modules)"
    lib("a.so")
    assert run(sys.executable, "-c", script).stdout == "False\n"


def test_a_broken_installation_is_an_error():
    with start_command("import no_such_lief", "check", "a.so") as process:
        output = process.communicate()[0]
    assert process.returncode == 3
    assert "cannot start LIEF" in output and "no_such_lief" in output and "Traceback" not in output


def test_a_bad_policy_does_not_wait_for_the_import():
    os.mkfifo("hold")
    # The policy is read only once the import is under way.
    command = COMMAND_LINE.replace(
        "binaudit.cli.main()", "lief_process.start(); open('hold').read(); binaudit.cli.main()"
    )
    write("stand_in.py", ENDLESS_IMPORT)
    write("binaudit.yaml", "rules: [{id: r, no_such_check: true}]")
    with subprocess.Popen([sys.executable, "-c", command, "check", "."]) as process:
        server = pid_in("server")
        Path("hold").write_text("")
    assert process.returncode == 2 and state(server) is None


@pytest.mark.parametrize("source", [ENDLESS_IMPORT, STAND_IN], ids=["importing", "decoding"])
@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_nothing_outlives_an_interrupted_run(source, sent, status):
    with start_command(source, "check", "a.so") as process:
        pids = [pid_in("server")]
        if source == STAND_IN:
            pids.append(pid_in("decoder"))
        process.send_signal(sent)
        try:
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == status and "Traceback" not in output
    eventually(lambda: all(map(has_ended, pids)))


@pytest.mark.parametrize("arguments", ["check --help", "validate default", "schema", "--version"])
def test_other_commands_start_no_process(arguments):
    script = "import os, binaudit.cli; os.fork = lambda: os._exit(99); binaudit.cli.main()"
    assert run(sys.executable, "-c", script, *arguments.split(), check=False).returncode == 0


def test_the_peak_memory_of_a_run_counts_its_decoder():
    greedy = STAND_IN.replace("sum(range(10**11))", "b'x' * 200_000_000; refuse()")
    process = start_command(greedy, "check", "a.so")
    with process:
        assert "damaged: no" in process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    assert usage.ru_maxrss * 1024 > 200_000_000
