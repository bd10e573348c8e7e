"""Where each function starts, from the unwinder's search table, which stripping leaves alone.

The format of `.eh_frame_hdr` is in the Linux Standard Base, under "Exception Frames".
"""

import numpy as np

from binaudit.code.calls.arrays import Numbers
from binaudit.elf.tables.headers import Headers

# Version 1, then the encodings that every linker uses: each number has four bytes, and those in
# the table count from the start of the header.
_USUAL_HEADER = b"\x01\x1b\x03\x3b"
_COUNT_AT = 8
_TABLE_AT = 12
_ENTRY = np.dtype([("start", "<i4"), ("description", "<i4")])


def function_starts(headers: Headers) -> Numbers:
    """In order; none if the table is missing or cut short. Code may also lie between them."""
    none = np.zeros(0, dtype=np.int64)
    segment = headers.segment("GNU_EH_FRAME")
    if segment is None:
        return none
    data = headers.window.peek(segment.offset, segment.file_size)
    count = int.from_bytes(data[_COUNT_AT:_TABLE_AT], "little")
    if not data.startswith(_USUAL_HEADER) or _TABLE_AT + count * _ENTRY.itemsize > len(data):
        return none
    entries = np.frombuffer(data, _ENTRY, count, _TABLE_AT)
    return np.sort(entries["start"].astype(np.int64) + segment.address)
