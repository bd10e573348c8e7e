"""Finds a package's metadata among its files."""

import json
import re
from collections.abc import Callable
from typing import Any

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats import conda, deb, npm, rpm, wheel
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.tar import Tar
from binaudit.inputs.model import BundlePath
from binaudit.inputs.package import Declared, Package
from binaudit.io.compression import first_bytes
from binaudit.names.encoding import decode
from binaudit.names.paths import directories_in_loader_settings

_LARGEST = 1 << 20
_MOST_PATHS = 64 << 20  # bytes in conda's list of them
_LOADER_SETTINGS = re.compile(r"etc/ld\.so\.conf\.d/[^/]+\.conf")


def package_marked_by(path: str, content: Content) -> Package | None:
    """A WHEEL file makes a wheel of any directory or archive that it lies in."""
    if not wheel.WHEEL_FILE.fullmatch(path):
        return None
    data = first_bytes(content.pieces(), _LARGEST + 1)
    if len(data) > _LARGEST:
        raise InputError("a package's metadata of more than 1 MiB, which binaudit does not read")
    return wheel.read_wheel_file(data)


def package_described_by(entry: BundlePath, content: Content, format: Format) -> Package | None:
    """What this member declares, if it is its archive's metadata. A fault in it is recorded."""
    path = entry.inner.layers[-1]
    if path == deb.CONTROL and not entry.is_installed:
        return _read("deb", content, lambda data: deb.read_control(_whole(data)))
    if path == conda.INDEX and (not entry.is_installed or isinstance(format, Tar)):
        return _read("conda", content, lambda data: conda.read_index(_object(data)))
    if path == conda.PATHS and (not entry.is_installed or isinstance(format, Tar)):
        return _read("conda", content, lambda data: conda.read_paths(json.loads(data)), _MOST_PATHS)
    if _LOADER_SETTINGS.fullmatch(path) and isinstance(format, deb.Deb | rpm.Rpm):
        text = decode(first_bytes(content.pieces(), _LARGEST))
        return Package(library_directories=tuple(directories_in_loader_settings(text)))
    if path == npm.MANIFEST and isinstance(format, Tar):
        return _read("npm", content, lambda data: npm.read_manifest(_object(data)))
    if isinstance(format, wheel.Wheel) and wheel.METADATA_FILE.fullmatch(path):
        try:
            return _read("wheel", content, lambda data: wheel.read_metadata(_headers(data)))
        except InputError as error:  # unlike in a stream, this damage harms no other member
            return Package(declared=Declared(system="wheel", fault=str(error)))
    return None


def _read(
    system: str, content: Content, parse: Callable[[bytes], Package], largest: int = _LARGEST
) -> Package:
    data = first_bytes(content.pieces(), largest + 1)
    try:
        return parse(data)
    except (ValueError, RecursionError) as error:
        return Package(declared=Declared(system=system, fault=f"{content.name}: {error}"))


def _whole(data: bytes) -> str:
    if len(data) > _LARGEST:
        raise ValueError("it is larger than 1 MiB")
    return data.decode("utf-8-sig", "replace")


def _headers(data: bytes) -> str:
    """Without the description that follows them, which may be long."""
    return _whole(data.partition(b"\n\n")[0].partition(b"\r\n\r\n")[0])


def _object(data: bytes) -> dict[str, Any]:
    value = json.loads(_whole(data))
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value
