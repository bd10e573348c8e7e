"""PyTorch's checkpoints and NumPy's .npz files are zip archives, which a stream must set aside.

Only the first bytes of a tensor are ever looked at, so the rest is left out. Should more be read
after all, its checksum makes that an error.
"""

import re
from collections.abc import Iterator

from binaudit.inputs.sources import HOLE
from binaudit.io.stream import Stream

_STORED_MEMBER = re.compile(rb"PK\x03\x04.{4}\0\0.{16}(.)\0..", re.DOTALL)  # its name's length
_TENSOR_NAME = re.compile(rb".*(?:/data/\d+|/data\.pkl|/version|\.npy)")
_RECORD = re.compile(rb"PK(?:\x01\x02|\x03\x04)")
_KEPT_START = 4096


def starts_tensor(data: bytes, offset: int = 0) -> bool:
    header = _STORED_MEMBER.match(data, offset)
    return bool(header and _TENSOR_NAME.fullmatch(data, header.end(), header.end() + header[1][0]))


def without_tensors(pieces: Iterator[bytes]) -> Iterator[bytes]:
    stream = Stream(pieces)
    tensor_start = None
    while ahead := stream.peek(len(HOLE) + _KEPT_START):
        for record in _RECORD.finditer(ahead):
            is_tensor = starts_tensor(ahead, record.start())
            tensor_start = stream.position + record.start() if is_tensor else None
        is_bulk = tensor_start is not None and stream.position > tensor_start + _KEPT_START
        piece = b"".join(stream.up_to(len(HOLE)))
        yield HOLE if is_bulk and len(piece) < len(ahead) else piece
