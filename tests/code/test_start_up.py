"""A run that reads no machine code and no DWARF does not wait for their libraries."""

import sys

from tests.fixtures.workspace import run

PROBE = """
import sys
import binaudit.code.calls.functions, binaudit.code.dlopen, binaudit.code.names
import binaudit.dwarf.recorded_flags
import binaudit.gpu.kernels, binaudit.checks.lists.renames, binaudit.gpu.support
loaded = {"numpy", "capstone", "elftools.dwarf"} & sys.modules.keys()
assert not loaded, loaded
"""


def test_what_the_lists_import_is_light():
    run(sys.executable, "-c", PROBE)
