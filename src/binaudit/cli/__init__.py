"""The command line: the only code that prints or exits."""

import contextlib
import gc
import os
import sys

from binaudit.cli.hooks import with_file_names_marked
from binaudit.cli.interrupts import exit_on_interrupt
from binaudit.errors import cause

_INCOMPLETE = 3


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
        from binaudit.cli.app import run  # slow, so Ctrl-C is dealt with first

        return run(with_file_names_marked(sys.argv[1:]))
    except Exception as error:  # an import failed, so the usual means of reporting are missing
        with contextlib.suppress(OSError):
            os.write(2, f"binaudit: {cause(error)}\n".encode(errors="replace"))
        return _INCOMPLETE
