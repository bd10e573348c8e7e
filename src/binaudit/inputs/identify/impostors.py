"""Files that are named like a library or module, and that Linux cannot load."""

import re
from collections.abc import Iterable

from binaudit.inputs.content import Content
from binaudit.inputs.model import BundlePath, Impostor
from binaudit.inputs.package import Package
from binaudit.io import magic
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.names.libraries import named_like_library
from binaudit.names.platforms import claim_of
from binaudit.names.systems import systems_named_in

_FOREIGN_BINARIES = {
    rb"[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa[\xce\xcf]|\xca\xfe\xba[\xbe\xbf]": "a Mach-O file",
    rb"MZ": "a Windows DLL",
    rb"\x01[\xdf\xf7]|<bigaf>": "an AIX library",
    rb"\0asm": "a WebAssembly module",
}
_TEXT = "text"
_OTHER_FILES = {
    magic.any_of(magic.AR): "a static library",
    magic.any_of(magic.ZIP): "a zip archive",
    rb"(?i:[^\0]*<(?:!doctype html|html))": "an HTML page",
    rb"[^\0]*\Z": _TEXT,
}
_LINK_AS_TEXT = re.compile(rb"([\w+.-]+\.so[\w.]*)\r?\n?")  # as Git and zip tools may write it
_MAN_PAGE = re.compile(rb"[.'](?:\\\"|TH |Dd |so )")
_ABOUT_NODE = re.compile(r"(?i)(?:(?:docker|container|make)file|readme)\b")
_DATA_DIRECTORY = re.compile(
    r"(?:\A|/)(?:etc|var|share|man\d?|docs?|locales?|i18n|_*(?:fixture|test)s?_*|test_?data)/"
)
_ANDROID_APPS = (".apk", ".aab", ".aar")  # they name data so, to have it unpacked


def impostor_of(content: Content) -> Impostor | None:
    """For a file that is neither ELF nor a linker script."""
    name, head = content.name, content.head
    if not named_like_library(name) and not name.endswith(".node"):
        return None
    if content.codec or _MAN_PAGE.match(head) or _ABOUT_NODE.match(name):
        return None
    if name.endswith(".node") and head.startswith(b"#!"):  # a launcher
        return None
    if link := _LINK_AS_TEXT.fullmatch(head):
        target = link[1].decode()
        return Impostor(what=f"a link to '{target}' that became a text file", link_target=target)
    if what := _first_match(_FOREIGN_BINARIES, head):
        return Impostor(what=what, is_foreign_binary=True)
    return Impostor(what=_first_match(_OTHER_FILES, head) or "data of no known kind")


def _first_match(kinds: dict[bytes, str], head: bytes) -> str | None:
    return next((what for mark, what in kinds.items() if re.match(mark, head)), None)


def linux_would_load(entry: BundlePath, package: Package) -> bool:
    """Whether it is an impostor, and lies where that matters. `package` is its own archive's."""
    impostor, path = entry.impostor, entry.inner.layers[-1]
    if impostor is None or entry.is_compressed or not entry.is_installed:
        return False
    if claim_of(path).systems == {"linux"}:
        return True
    if _is_out_of_the_way(entry, package):
        return False
    is_built_by_npm = "build/Release/" in path
    if impostor.what == _TEXT and path.endswith(".node"):  # meshes, for one, are also named so
        return is_built_by_npm or (package.format == "npm" and "node_modules/" not in path)
    if not impostor.is_foreign_binary:
        return True
    if "node_modules/" in path:  # other people's packages come with their builds for all systems
        return package.is_for_linux and is_built_by_npm and "/fsevents/" not in path
    # An addon's loader tries build/Release before the prebuilds.
    return package.is_for_linux or (package.format == "npm" and is_built_by_npm)


def impostor_errors(entries: Iterable[BundlePath], package: Package) -> list[Diagnostic]:
    """For those that lie in no bundle. `--partial` excuses another system's binary."""
    return [
        Diagnostic(
            code=Code.NOT_NATIVE if entry.impostor.is_foreign_binary else Code.UNREADABLE,
            location=entry.location,
            problem=f"it is named like a library, but is {entry.impostor.what}",
        )
        for entry in entries
        if entry.impostor and linux_would_load(entry, package)
    ]


def is_claimed_for_linux(entry: BundlePath, package: Package) -> bool:
    return package.is_for_linux or claim_of(entry.inner.layers[-1]).systems == {"linux"}


def _is_out_of_the_way(entry: BundlePath, package: Package) -> bool:
    path, archive = "/".join(entry.inner.layers), entry.location.archive
    if _DATA_DIRECTORY.search(path) or systems_named_in(path) - {"linux"}:
        return True
    if archive and archive.name.endswith(_ANDROID_APPS):
        return True
    return bool(package.systems) and "linux" not in package.systems
