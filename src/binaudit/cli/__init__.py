"""The command line: the only code that prints or exits."""

import gc
import os
import sys


def main() -> None:
    # Start-up makes many objects and frees none, so collecting often would only cost time.
    gc.set_threshold(500_000)
    os.environ.setdefault(
        "PYDANTIC_DISABLE_PLUGINS", "__all__"
    )  # looking for them reads every installed package
    status = _run()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            status = status or 3
    os._exit(status)  # tearing LIEF down takes longer than checking a library


def _run() -> int:
    try:
        from binaudit.cli.app import run

        return run()
    except KeyboardInterrupt:
        return 130
