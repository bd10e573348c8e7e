"""LIEF, in processes of its own, so that it is imported while the main process loads the policy.

Importing LIEF is half of a small run and holds the interpreter's lock, so only another process can
do it meanwhile. That process, the *server*, imports `lief_decoder` once. For each process that
calls it, such as a worker, it forks a *decoder*, so that calls run in parallel.

    from binaudit.elf.tables.lief_process import decoder
    rows = decoder.decode_symbols(...)  # any public function of lief_decoder, with its types

Arguments and results must be what `marshal` takes: bytes, text, numbers, and plain tuples, lists
and dicts of them. Any failure is raised as an InputError. The first call starts the server, but
code that is about to fork workers calls `wait_until_ready()`, so that they share one.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import marshal
import os
import signal
import socket
import threading
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, BinaryIO

from binaudit.errors import InputError, cause
from binaudit.io.child_processes import (
    CAN_RUN_WORKERS,
    Pipes,
    above_standard_streams,
    close_inherited_files,
    die_when_closed,
    fork_child,
    interrupts_deferred,
    memory_limit_note,
    open_pipes,
    other_end_closed,
    receive,
    send,
)

_DECODER_MODULE = "binaudit.elf.tables.lief_decoder"
_READY = b"ready"
_LONGEST_GREETING = 4096


@dataclass(frozen=True, kw_only=True)
class _Server:
    pid: int
    parent: int  # the process that started it, and alone may stop it
    control: socket.socket  # brings its greeting, and takes each request for a decoder


@dataclass(frozen=True, kw_only=True)
class _Connection:
    """To a decoder. Pipes rather than a socket, which wakes its reader twice a message."""

    pipes: Pipes
    answers: BinaryIO  # a buffer over pipes.answers


_server: _Server | None = None
_connection: _Connection | None = None
_lock = threading.RLock()


def start() -> None:
    """Starts the server, unless it is running, and returns at once. Raises OSError."""
    _running_server()


def wait_until_ready() -> None:
    """Starts the server if need be, and waits for the import, which no time limit should count."""
    try:
        _ready_server()
    except OSError as error:
        raise InputError(f"cannot start LIEF: {cause(error)}") from None


@atexit.register
def stop() -> None:
    """Ends the server and its decoders, without waiting for an import that is under way."""
    global _server
    _disconnect()
    server, _server = _server, None
    if server is None:
        return
    with server.control:
        if server.parent != os.getpid():
            return
        with contextlib.suppress(OSError):  # macOS refuses if the server has ended
            server.control.shutdown(socket.SHUT_RDWR)
    with contextlib.suppress(ChildProcessError):  # a program that uses the API may have done it
        os.waitpid(server.pid, 0)


def call(function: str, /, *arguments: object, **keywords: object) -> Any:
    """Runs a function of `lief_decoder` in this process's decoder."""
    request = {"function": function, "arguments": arguments, "keywords": keywords}
    with _lock:
        connection = _connection or _connect()
        try:
            send(connection.pipes.requests, marshal.dumps(request))
            answer = marshal.loads(receive(connection.answers))
        except BrokenPipeError:
            _disconnect()
            raise InputError(
                "LIEF crashed while reading it, or was killed, perhaps for lack of memory"
            ) from None
        except BaseException:
            _disconnect()  # or the next call would get this one's answer
            raise
    if "problem" in answer:
        raise InputError(answer["problem"])
    return answer["result"]


class _RemoteDecoder:
    def __getattr__(self, function: str) -> Any:
        return functools.partial(call, function)


if TYPE_CHECKING:
    from binaudit.elf.tables import lief_decoder

    decoder = lief_decoder
else:
    decoder = _RemoteDecoder()


def _running_server() -> _Server:
    global _server
    with _lock, interrupts_deferred():
        if _server and other_end_closed(_server.control.fileno()):
            stop()
        if _server is None:
            _server = _fork_server()
        return _server


def _fork_server() -> _Server:
    ours, theirs = _socket_pair()

    def run_server() -> None:
        ours.close()
        _run_server(theirs)

    with theirs:
        pid = fork_child(run_server)
    return _Server(pid=pid, parent=os.getpid(), control=ours)


def _ready_server() -> _Server:
    server = _running_server()
    # The greeting is left unread, since every worker looks for it.
    greeting = server.control.recv(_LONGEST_GREETING, socket.MSG_PEEK)
    if greeting != _READY:
        silence = f"its process crashed or was killed{memory_limit_note()}"
        problem = greeting.decode(errors="replace") or silence
        raise InputError(f"cannot start LIEF: {problem}")
    return server


def _connect() -> _Connection:
    global _connection
    server = _ready_server()
    ours, theirs = open_pipes()
    try:
        socket.send_fds(server.control, [b"."], [theirs.requests, theirs.answers, theirs.lifetime])
    except OSError:
        ours.close()
        raise
    finally:
        theirs.close()
    answers = os.fdopen(ours.answers, "rb", closefd=False)
    _connection = _Connection(pipes=ours, answers=answers)
    return _connection


def _disconnect() -> None:
    global _connection
    connection, _connection = _connection, None
    if connection:
        connection.pipes.close()


def _after_fork() -> None:
    """A child shares its parent's server, but needs a decoder of its own."""
    global _lock
    _lock = threading.RLock()
    _disconnect()


if CAN_RUN_WORKERS:
    os.register_at_fork(after_in_child=_after_fork)


def _run_server(control: socket.socket) -> None:
    os.setpgid(0, 0)  # so that one signal ends every decoder
    close_inherited_files(keep=control.fileno())
    gc.disable()  # neither the import nor a decoded table leaves cycles to collect

    die_when_closed(control.fileno())
    try:
        module = importlib.import_module(_DECODER_MODULE)
    except Exception as error:
        control.sendall(cause(error).encode(errors="replace"))
        return
    signal.signal(signal.SIGIO, signal.SIG_IGN)  # from here on there are decoders to end first

    signal.signal(signal.SIGCHLD, lambda *_: _collect_decoders(os.WNOHANG))
    control.sendall(_READY)
    try:
        _fork_decoders(control, module)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        os.killpg(0, signal.SIGCONT)  # a suspended process acts on no other signal
        _collect_decoders(0)


def _fork_decoders(control: socket.socket, module: ModuleType) -> None:
    """One for each request, until the control socket closes."""
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, 1, maxfds=3)
        if not request:
            return
        with contextlib.suppress(OSError):  # the caller will find its pipes closed
            fork_child(functools.partial(_run_decoder, control, module, descriptors))
        for descriptor in descriptors:
            os.close(descriptor)


def _collect_decoders(wait_options: int) -> None:
    """Leaves no zombie, and makes their time and memory count as the run's."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, wait_options)[0]:
            pass


def _run_decoder(control: socket.socket, module: ModuleType, descriptors: list[int]) -> None:
    control.close()
    requests_pipe, answers_pipe, lifetime_pipe = descriptors
    die_when_closed(lifetime_pipe)
    with open(requests_pipe, "rb") as requests:
        while True:
            send(answers_pipe, _answer(module, marshal.loads(receive(requests))))


def _answer(module: ModuleType, request: dict[str, Any]) -> bytes:
    try:
        function = getattr(module, request["function"])
        result = function(*request["arguments"], **request["keywords"])
        return marshal.dumps({"result": result})
    except Exception as error:
        return marshal.dumps({"problem": cause(error)})


def _socket_pair() -> list[socket.socket]:
    pair = []
    for original in socket.socketpair():
        end = socket.socket(fileno=above_standard_streams(original.detach()))
        end.setblocking(True)  # whatever default time limit a program that uses the API has set
        pair.append(end)
    return pair
