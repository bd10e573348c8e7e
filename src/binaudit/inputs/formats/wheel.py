"""Python wheels: their tags, and where pip puts their files."""

import re
import stat
from collections.abc import Iterable

from binaudit.inputs.content import Content
from binaudit.inputs.formats.zip import Zip
from binaudit.inputs.members import has_execute_bit
from binaudit.inputs.package import Declared, InstallLayout, Package
from binaudit.names.system_levels import level_of_project

WHEEL_FILE = re.compile(r"[^/]+\.dist-info/WHEEL")
METADATA_FILE = re.compile(r"[^/]+\.dist-info/METADATA")

_SITE_PACKAGES = "lib/python3/site-packages"
_NAME = re.compile(r".*-.*-([^-]*-[^-]*-[^-]*)\.whl")  # name, version, then the tag
_PROJECT = re.compile(r"^(Name|Requires-Dist):\s*([\w.-]+)", re.MULTILINE | re.IGNORECASE)
_DATA_DIRECTORY = re.compile(r"[^/]+\.data/(platlib|purelib|scripts|data)/")
_LIBRARY_DIRECTORY = re.compile(r"\A[^/]+\.data/(?:platlib|purelib)/")
_PYTHON_DIRECTORY = re.compile(r"/lib(?:64)?/python3\.\d+t?/")
_DESTINATIONS = {
    "platlib": f"{_SITE_PACKAGES}/",
    "purelib": f"{_SITE_PACKAGES}/",
    "scripts": "bin/",
    "data": "",
}


class WheelLayout(InstallLayout):
    home = _SITE_PACKAGES
    loses_links = "pip installs as a text file"

    def place(self, path: str) -> str:
        data = _DATA_DIRECTORY.match(path)
        if data is None:
            return f"{_SITE_PACKAGES}/{path}"
        return _DESTINATIONS[data[1]] + path[data.end() :]

    def place_alone(self, path: str) -> str:
        return _LIBRARY_DIRECTORY.sub("", path)

    def canonical(self, path: str) -> str:
        return _PYTHON_DIRECTORY.sub("/lib/python3/", path)


class Wheel(Zip):
    def recognises(self, content: Content) -> bool:
        return content.name.endswith(".whl") and super().recognises(content)

    def package(self, content: Content) -> Package | None:
        # Only the tag is parsed: a wheel with an odd name or version is still held to it.
        name = _NAME.fullmatch(content.name)
        if name is None:
            return None
        tags = _tags([name[1]])
        return Package(format="wheel", platform_tags=platforms_of(tags), named_tags=tags)

    def is_executable(self, mode: int | None) -> bool:
        # pip sets the bit only where the mode also says that this is a regular file.
        return stat.S_ISREG(mode or 0) and has_execute_bit(mode)


def read_wheel_file(data: bytes) -> Package:
    from email.parser import HeaderParser  # most runs meet no wheel

    # Tools that retag a wheel may append after a blank line, which would end the headers.
    lines = filter(str.strip, data.decode("utf-8-sig", "replace").splitlines())
    headers = HeaderParser().parsestr("\n".join(lines))
    tags = _tags(headers.get_all("Tag", []))
    return Package(
        layout=WheelLayout(),
        platform_tags=platforms_of(tags),
        stated_tags=tags,
        root_is_purelib=headers.get("Root-Is-Purelib", "").strip().lower() == "true",
    )


def read_metadata(headers: str) -> Package:
    name = ""
    dependencies = set()
    for header, project in _PROJECT.findall(headers):
        normalised = re.sub(r"[-_.]+", "-", project).lower()
        if header.lower() == "name":
            name = normalised
        else:
            dependencies.add(normalised)
    declared = Declared(
        system="wheel",
        name=name,
        dependencies=frozenset(dependencies),
        cpu_level=level_of_project(name),
    )
    return Package(declared=declared)


def platforms_of(tags: Iterable[str]) -> frozenset[str]:
    return frozenset(tag.rpartition("-")[2] for tag in tags)


def _tags(tag_sets: Iterable[str]) -> frozenset[str]:
    from packaging.tags import parse_tag  # most runs meet no wheel

    tags: set[str] = set()
    for tag_set in tag_sets:
        try:
            tags.update(str(tag) for tag in parse_tag(tag_set.strip()))
        except ValueError:
            continue  # no installer accepts it; a wheel with no other tag is `unknown`
    return frozenset(tags)
