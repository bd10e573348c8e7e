"""A file of PTX, which is text. Its first two directives give its version and its target."""

import re

from binaudit.gpu.units import DeviceCode, Unit, whole_entry
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice

_TARGET = re.compile(rb"\b(?:sm|compute)_(\d{2,3}[af]?)\b")
_DEBUG = re.compile(rb",\s*debug\b")


def read_ptx(file: FileSlice) -> DeviceCode:
    start = re.match(magic.PTX_START, file.peek(0, magic.LONGEST_PTX_START))
    target = _TARGET.search(start["targets"]) if start else None
    if start is None or target is None:
        return DeviceCode(gap=("its .target directive names no GPU that binaudit knows",))
    entry = whole_entry(f"compute_{target[1].decode()}", file)
    entry.ptx_version = (int(start["major"]), int(start["minor"]))
    entry.is_debug = bool(_DEBUG.search(start["targets"]))
    return DeviceCode(units=(Unit(entries=(entry,), registered=False),))
