"""What the file name of an extension module says, and which Pythons import that name."""

import re
from dataclasses import dataclass

_NAME = re.compile(r"(?P<module>[^.]+)(?:\.(?P<label>(?:cpython-|pypy|graalpy|abi3)[^.]*))?\.so")
_LABEL = re.compile(r"(?P<python>.+?)(?:-(?P<machine>[^-]+)-linux-(?P<libc>[^-]+))?")
_CPYTHON = re.compile(r"cp3([0-9]{1,3})")
# As Python spells them, where that differs from the tag.
_MACHINES = {
    "i386": "i686",
    "x86": "i686",
    "arm": "armv7l",
    "powerpc": "ppc",
    "powerpc64": "ppc64",
    "powerpc64le": "ppc64le",
    "ppc_64": "ppc64le",
}
_FIRST_WITH_MUSL_SUFFIX = 11  # before Python 3.11, builds for musl also said gnu
_FIRST_WITH_ABI3T = 15  # and with `.abi3-TRIPLET.so` and `PyModExport_`
STABLE_ABIS = ("abi3", "abi3t")


@dataclass(frozen=True, kw_only=True)
class WheelTag:
    python: str
    abi: str
    platform: str

    @classmethod
    def parse(cls, text: str) -> "WheelTag":
        python, abi, platform = text.split("-")
        return cls(python=python, abi=abi, platform=platform)

    def __str__(self) -> str:
        return f"{self.python}-{self.abi}-{self.platform}"

    @property
    def minor(self) -> int | None:
        """The 11 of `cp311`."""
        match = _CPYTHON.fullmatch(self.python)
        return int(match[1]) if match else None

    @property
    def knows_new_names(self) -> bool:
        """Whether each of its Pythons knows the suffixes and the hook that came with 3.15."""
        return (self.minor or 0) >= _FIRST_WITH_ABI3T

    @property
    def is_for_any_python(self) -> bool:
        return self.abi == "none" and self.python.startswith("py")


@dataclass(frozen=True, kw_only=True)
class ModuleName:
    module: str
    python: str = ""  # `cpython-313t`, `pypy310-pp73`, `abi3`; empty for a bare `.so`
    machine: str = ""
    libc: str = ""

    @property
    def is_for_one_python(self) -> bool:
        return self.python not in ("", *STABLE_ABIS)

    def suits(self, tag: WheelTag) -> bool:
        """Whether the Pythons that install a wheel with this tag import this name."""
        return self._suits_python(tag) and self._suits_libc(tag)

    def _suits_python(self, tag: WheelTag) -> bool:
        if self.python == "abi3t":
            return tag.knows_new_names
        if self.python == "abi3" and tag.knows_new_names:
            return "t" not in tag.abi  # a free-threaded Python has dropped it
        if self.python == "abi3" and self.machine:
            return False
        if tag.abi == "abi3t":
            return not self.python
        if not self.is_for_one_python:
            return not self.python or not tag.python.startswith("pp")
        own = self.python.replace("cpython-", "cp").replace("-", "_")
        if tag.abi == "none":
            return own.rstrip("dmtu") == tag.python or own.startswith(f"pypy{tag.python[2:]}")
        return own == tag.abi

    def _suits_libc(self, tag: WheelTag) -> bool:
        if tag.platform.startswith("manylinux"):
            return not self.libc or self.libc.startswith("gnu")
        if tag.platform.startswith("musllinux") and (tag.minor or 0) >= _FIRST_WITH_MUSL_SUFFIX:
            return not self.libc or self.libc.startswith("musl")
        return True


def parse_module_name(file_name: str) -> ModuleName | None:
    """None if no Python imports a file of that name."""
    name = _NAME.fullmatch(file_name)
    if name is None:
        return None
    label = _LABEL.fullmatch(name["label"] or "")
    if label is None:
        return ModuleName(module=name["module"])
    machine = label["machine"] or ""
    python = label["python"]
    if python.startswith("graalpy"):  # graalpy242-311-native-x86_64-linux
        python = "-".join(python.split("-")[:3])
    return ModuleName(
        module=name["module"],
        python=python,
        machine=_MACHINES.get(machine, machine),
        libc=label["libc"] or "",
    )
