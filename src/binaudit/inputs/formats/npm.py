"""npm packages: a tar archive of `package/`, which is installed as `node_modules/NAME`."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from binaudit.inputs.package import Declared, InstallLayout, Package

MANIFEST = "package/package.json"
BUILD_FILE = "package/binding.gyp"  # npm builds the package if it has one

_NAME = re.compile(r"(?:@[^/\0]+/)?[^./\0][^/\0]*")
_ALIAS = re.compile(r"npm:(@?[^@]+)")
_DEPENDENCIES = ("dependencies", "optionalDependencies", "peerDependencies")
_INSTALL_SCRIPTS = frozenset(("preinstall", "install", "postinstall"))


class NpmLayout(InstallLayout):
    """The checked package keeps the name `package`, which is what a policy calls it."""

    content_directory = "package"
    loses_links = "npm does not install"

    def __init__(self, name: str) -> None:
        self._directory = f"node_modules/{name}"
        self.home = posixpath.dirname(self._directory)

    def place(self, path: str) -> str:
        return f"{self.home}/{path}"

    def place_companion(self, path: str, own: InstallLayout) -> str:
        if not isinstance(own, NpmLayout):
            return self.place(path)
        return f"{own._directory}/{own.place_in_directory(path)}".rstrip("/")

    def place_in_directory(self, path: str) -> str:
        return "" if path == "package" else path.removeprefix("package/")

    def canonical(self, path: str) -> str:
        above, own, below = f"{posixpath.normpath(path)}/".partition(f"/{self._directory}/")
        if not own:
            return path
        return f"{above}/{self.home}/package/{below}".rstrip("/")


def read_manifest(manifest: dict[str, Any]) -> Package:
    """Raises ValueError if npm would not install it."""
    name = manifest.get("name")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError("it has no valid name")
    scripts = manifest.get("scripts")
    declared = Declared(
        system="npm",
        architecture=" ".join(_words(manifest.get("cpu"))),
        systems=_words(manifest.get("os")),
        c_libraries=_words(manifest.get("libc")),
        name=name,
        dependencies=frozenset(_dependencies(manifest)),
        has_install_script=isinstance(scripts, dict) and not _INSTALL_SCRIPTS.isdisjoint(scripts),
    )
    return Package(format="npm", layout=NpmLayout(name), declared=declared)


def _words(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(str, value))
    return (str(value),) if value else ()


def _dependencies(manifest: dict[str, Any]) -> Iterator[str]:
    for key in _DEPENDENCIES:
        listed = manifest.get(key)
        if not isinstance(listed, dict):
            continue
        for name, version in listed.items():
            alias = _ALIAS.match(str(version))
            yield alias[1] if alias else name
