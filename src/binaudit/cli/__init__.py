"""The command line: the only code that prints or exits."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator

from binaudit.cli.hooks import with_file_names_marked
from binaudit.cli.interrupts import exit_on_interrupt
from binaudit.errors import can_allocate, cause

_COMMANDS_THAT_READ_BINARIES = {"check", "inspect", "tree", "init", "diff"}
_HELP_OPTIONS = {"-h", "--help"}
_INCOMPLETE = 3
_START_UP_BYTES = 48 << 20


def main() -> None:
    exit_on_interrupt()
    # Start-up makes many objects and frees none, so collecting often would only cost time.
    gc.set_threshold(500_000)
    # Looking for pydantic's plugins reads every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    status = _run()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            status = status or _INCOMPLETE
    os._exit(status)  # tearing the interpreter down takes longer than checking a library


def _run() -> int:
    try:
        if not can_allocate(_START_UP_BYTES):
            raise MemoryError  # later, a native module would abort the process instead
        arguments = with_file_names_marked(sys.argv[1:])
        with _lief_imported_meanwhile(arguments):
            from binaudit.cli.app import run  # slow, so LIEF's process is started first

            return run(arguments)
    except Exception as error:  # an import failed, so the usual means of reporting are missing
        with contextlib.suppress(OSError):
            os.write(2, f"binaudit: {cause(error)}\n".encode(errors="replace"))
        return _INCOMPLETE


@contextlib.contextmanager
def _lief_imported_meanwhile(arguments: list[str]) -> Iterator[None]:
    if not _reads_binaries(arguments):
        yield
        return
    from binaudit.elf.tables import lief_process  # the other commands save this import
    from binaudit.io.child_processes import CAN_RUN_WORKERS

    try:
        if CAN_RUN_WORKERS:
            with contextlib.suppress(OSError):  # its first use tries again, and reports the failure
                lief_process.start()
        yield
    finally:
        lief_process.stop()


def _reads_binaries(arguments: list[str]) -> bool:
    """Decided before the options are parsed. A wrong guess costs only time."""
    if not arguments or not _HELP_OPTIONS.isdisjoint(arguments):
        return False
    return arguments[0] in _COMMANDS_THAT_READ_BINARIES
