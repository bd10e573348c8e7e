"""rpm packages of formats 4 and 6: a lead, a signature header, the main header and the payload."""

import hashlib
import re
from collections.abc import Iterator

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.rpm_header import Header, SignatureTag, Tag
from binaudit.inputs.formats.rpm_payload import payload_members
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.package import Declared, Package, SystemLayout, highest_bound
from binaudit.io import magic
from binaudit.io.compression import Codec, inflate
from binaudit.io.file_slice import FileSlice
from binaudit.io.stream import Stream
from binaudit.names.system_levels import level_of_tags

_LEAD_SIZE = 96
_LEAD_TYPE_OFFSET = 6
_SOURCE_TYPE = b"\0\1"
_STEP = 1 << 16
_LESS_THAN = 0x2  # among a requirement's flags
_GLIBC_CAPABILITY = re.compile(r"[^(]+\(GLIBC_([\d.]+)\)")  # `libc.so.6(GLIBC_2.34)(64bit)`
_RELEASE = re.compile(r"(?:\d+:)?(\d+(?:\.\d+)+)")
_CODECS: dict[str, Codec] = {
    "": "gzip",
    "gzip": "gzip",
    "bzip2": "bzip2",
    "xz": "xz",
    "lzma": "lzma",
    "zstd": "zstd",
}
_HEADER_DIGESTS = {
    SignatureTag.HEADER_SHA1: "sha1",
    SignatureTag.HEADER_SHA256: "sha256",
    SignatureTag.HEADER_SHA3_256: "sha3_256",
}
# rpm also accepts a package whose payload was expanded afterwards, by the second digest.
_PAYLOAD_DIGESTS = {
    "sha256": (Tag.PAYLOAD_SHA256, Tag.EXPANDED_PAYLOAD_SHA256),
    "sha512": (Tag.PAYLOAD_SHA512, Tag.EXPANDED_PAYLOAD_SHA512),
    "sha3_256": (Tag.PAYLOAD_SHA3_256, Tag.EXPANDED_PAYLOAD_SHA3_256),
}


class Rpm(Format):
    def recognises(self, content: Content) -> bool:
        return content.head.startswith(magic.RPM)

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        with content.plain_source().open() as stored:
            yield from _RpmFile(stored).members(budget)

    def package(self, content: Content) -> Package | None:
        with content.plain_source().open() as stored:
            return _RpmFile(stored).package()


class _RpmFile:
    def __init__(self, stored: FileSlice) -> None:
        self._stored = stored
        self._signature = Header(stored, _LEAD_SIZE)
        self._header = Header(stored, self._signature.end + -self._signature.end % 8)
        self._payload = stored.part(self._header.end, stored.size - self._header.end, "the payload")
        self._verify_header()

    def package(self) -> Package | None:
        """None for a source package, which installs nothing on a system."""
        header = self._header
        if header.count(Tag.IS_SOURCE) or self._stored.peek(_LEAD_TYPE_OFFSET, 2) == _SOURCE_TYPE:
            return None
        architecture = header.string(Tag.ARCHITECTURE)
        tags = re.split(r"[._+~]", header.string(Tag.RELEASE))  # as in `3.el10_1`
        declared = Declared(
            system="rpm",
            architecture=architecture or None,
            cpu_level=level_of_tags(tags, architecture),
            glibc=highest_bound(self._glibc_bounds()),
            name=header.string(Tag.NAME),
            provides=frozenset(header.strings(Tag.PROVIDES)),
            dependencies=frozenset(header.strings(Tag.REQUIRES)),
            recommended=frozenset(header.strings(Tag.RECOMMENDS) + header.strings(Tag.SUGGESTS)),
        )
        return Package(format="rpm", layout=SystemLayout(), declared=declared)

    def _glibc_bounds(self) -> Iterator[str]:
        header = self._header
        names, versions = header.strings(Tag.REQUIRES), header.strings(Tag.REQUIRE_VERSIONS)
        for name, version, flags in zip(
            names, versions, header.numbers(Tag.REQUIRE_FLAGS), strict=False
        ):
            is_bound = name.partition("(")[0] == "glibc" and not flags & _LESS_THAN
            if match := _RELEASE.match(version) if is_bound else _GLIBC_CAPABILITY.match(name):
                yield match[1]

    def members(self, budget: Budget) -> Iterator[Member]:
        if self._header.string(Tag.PAYLOAD_FORMAT) not in ("", "cpio"):
            raise InputError("a delta rpm, or another whose payload is not cpio; check a full rpm")
        if not self._payload_is_intact():
            raise InputError(
                "cut short or corrupt: the digest of the rpm's payload is not what it states"
            )
        return payload_members(self._header, Stream(self._expanded_payload()), budget)

    def _expanded_payload(self) -> Iterator[bytes]:
        pieces = self._payload.pieces(_STEP)
        if self._payload.starts_with(magic.CPIO):
            return pieces
        compressor = self._header.string(Tag.PAYLOAD_COMPRESSOR)
        if compressor not in _CODECS:
            raise InputError(f"an rpm compressed with {compressor}, which binaudit does not read")
        return inflate(pieces, _CODECS[compressor], _STEP)

    def _verify_header(self) -> None:
        for tag, algorithm in _HEADER_DIGESTS.items():
            stated = self._signature.string(tag)
            if stated and stated != _digest(algorithm, self._header.stored):
                raise InputError("corrupt: the digest of the rpm header is not what it states")

    def _payload_is_intact(self) -> bool:
        """By the first digest that the package has."""
        for algorithm, tags in _PAYLOAD_DIGESTS.items():
            if self._header.count(tags[0]):
                return _digest(algorithm, self._payload) in map(self._header.string, tags)
        stated = self._signature.binary(SignatureTag.HEADER_AND_PAYLOAD_MD5)
        return not stated or stated.hex() == _digest("md5", self._header.stored, self._payload)


def _digest(algorithm: str, *parts: FileSlice) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    for part in parts:
        for piece in part.pieces():
            digest.update(piece)
    return digest.hexdigest()
