"""The level of processor below which a distribution, or a framework, does not run at all."""

import re

from binaudit.names.cpu_levels import LEVELS, Level

_LEVELS = {
    "rhel-9": {"x86_64": "x86-64-v2"},
    "rhel-10": {"x86_64": "x86-64-v3"},
    "amazonlinux-2023": {"x86_64": "x86-64-v2", "aarch64": "armv8.2-a"},
}
# As in an rpm's release, and in the PLATFORM_ID of os-release, which RHEL's rebuilds share.
_BY_TAG = {
    "el9": "rhel-9",
    "el10": "rhel-10",
    "amzn2023": "amazonlinux-2023",
    "al2023": "amazonlinux-2023",
}
# Not `x86_64_v2` or `amd64/v2`, with which AlmaLinux 10 marks its build for older processors.
_MACHINES = {
    "x86_64": "x86_64",
    "amd64": "x86_64",
    "aarch64": "aarch64",
    "arm64": "aarch64",
    "arm64/v8": "aarch64",
}
# Their manuals ask for AVX, and they test for it before they load any of these.
_PARTS_OF_AVX_FRAMEWORKS = re.compile(r"jaxlib|jax-\w+-(?:pjrt|plugin)|tensorflow(?:-cpu)?")


def level_of_project(name: str) -> str:
    return "x86-64-v3" if _PARTS_OF_AVX_FRAMEWORKS.fullmatch(name) else ""


def level_of_tags(tags: list[str], architecture: str) -> str:
    """Empty unless one of the tags, such as `el10`, is of a system that asks for a level."""
    system = next((_BY_TAG[tag] for tag in tags if tag in _BY_TAG), "")
    return _LEVELS.get(system, {}).get(_MACHINES.get(architecture, ""), "")


def levels_of_all(systems: list[str]) -> list[Level]:
    """For each machine, what a user of any of these systems has."""
    rows = [_LEVELS.get(system, {}) for system in systems]
    machines = [machine for machine in ("x86_64", "aarch64") if all(machine in row for row in rows)]
    return [min(LEVELS[row[machine]] for row in rows) for machine in machines if rows]
