"""What `python` reads from each file, and what it finds."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.per_file import ViolationsPerFile
from binaudit.checks.python.suffixes import STABLE_ABIS, ModuleName, WheelTag, parse_module_name
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary
from binaudit.inputs.package import PLAIN
from binaudit.loader.platform_tags import parse_tags
from binaudit.loader.process import library_names
from binaudit.model.location import InnerPath
from binaudit.model.summary import LOADED_KINDS
from binaudit.model.units import listed

_PYTHON_PREFIXES = ("Py", "_Py", "PY_")
_HOOKS = ("PyInit", "PyModExport")
_HOOK = re.compile(r"(?:PyInit|PyModExport)U?_")
_MODULE_MAKERS = frozenset({"PyModule_Create2", "PyModuleDef_Init"})
_PURELIB = re.compile(r"[^/]+\.data/purelib/")
_DATA_DIRECTORY = re.compile(r"[^/]+\.data/")
_FIRST_STABLE = 2  # the stable ABI began with Python 3.2


@dataclass(frozen=True, kw_only=True)
class _Symbols:
    """Those of a file that are named as Python's are."""

    strong_imports: frozenset[str]
    exports: frozenset[str]

    @property
    def hooks(self) -> list[str]:
        """The functions through which Python imports a module."""
        return sorted(name for name in self.exports if _HOOK.match(name))


class _Wheel:
    def __init__(self, root: InnerPath, view: BundleView) -> None:
        package = view.bundle.packages.get(root, PLAIN)
        self.tags = [WheelTag.parse(text) for text in sorted(package.wheel_tags)]
        self.root_is_purelib = package.root_is_purelib
        self._platforms = parse_tags(package.platform_tags)
        self._view = view
        self._own = [binary for binary in view.bundle.binaries if root.holds(binary.inner)]
        self._installed = view.installed_with(root)

    @cached_property
    def oldest_stable(self) -> int | None:
        """The minor version of the oldest Python, if the wheel is for the stable ABI."""
        minors = [tag.minor or _FIRST_STABLE for tag in self.tags if tag.abi in STABLE_ABIS]
        return min(minors, default=None)

    @cached_property
    def needed(self) -> set[str]:
        names: set[str] = set()
        for binary in self._installed:
            if summary := self._view.summaries.get(binary):
                names.update(map(posixpath.basename, summary.needed))
        return names

    @cached_property
    def _libraries(self) -> dict[str, Binary]:
        found = {}
        for binary in self._installed:
            if summary := self._view.summaries.get(binary):
                found.update(dict.fromkeys(library_names(binary, summary), binary))
        return found

    def dependencies(self, binary: Binary) -> tuple[set[str], list[str]]:
        """What its shipped libraries export, and those that are neither shipped nor the tag's."""
        exports: set[str] = set()
        unread = []
        names = list(self._view.summaries[binary].needed)
        for name in names:  # grows as it goes
            if name.startswith("libpython") or any(tag.provides(name) for tag in self._platforms):
                continue
            library = self._libraries.get(posixpath.basename(name))
            if library is None:
                unread.append(name)
                continue
            if symbols := self._view.collected.get(library):
                exports |= symbols.exports
            names += [each for each in self._view.summaries[library].needed if each not in names]
        return exports, unread

    @cached_property
    def _builds(self) -> dict[tuple[str, str], list[ModuleName]]:
        found: dict[tuple[str, str], list[ModuleName]] = {}
        for binary in self._own:
            for entry in binary.names:
                if name := parse_module_name(entry.name):
                    found.setdefault((_directory(entry.inner), name.module), []).append(name)
        return found

    def builds_of(self, binary: Binary, name: ModuleName) -> list[ModuleName]:
        """A wheel may hold one module several times, each for another Python."""
        return self._builds[_directory(binary.inner), name.module]


class Python(BundleCheck):
    """Fails what keeps a Python of a wheel's tag from importing a module: an import outside the
    stable ABI of an abi3 wheel's oldest Python, a suffix that disagrees with the tag or the
    machine, a `PyInit_` function that is not the module's own, and an ELF file in purelib.
    """

    key = "python"
    fix = "Build the module for the Python that the wheel's tag names, or change the tag."
    example = "true"

    def collect(self, facts: Facts, names: Sequence[str]) -> _Symbols | None:
        if facts.kind not in LOADED_KINDS:
            return None
        strong = [symbol.name for symbol in facts.imports if symbol.binding != "weak"]
        exports = [symbol.name for symbol in facts.exports({"Py", "PY_"})]
        return _Symbols(strong_imports=_like_pythons(strong), exports=_like_pythons(exports))

    def check_bundle(self, view: BundleView) -> Outcome:
        violations = ViolationsPerFile()
        wheels: dict[InnerPath, _Wheel] = {}
        judged = untagged = False
        for binary in view.selected:
            symbols = view.collected[binary]
            if symbols is None:
                if _stands_in_for_module(binary, view):
                    judged = True
                    violations.add(binary, [_not_a_library(view.summaries[binary].kind)])
                continue
            root = view.bundle.package_root(binary.inner)
            if root not in wheels:
                wheels[root] = _Wheel(root, view)
            wheel = wheels[root]
            if not wheel.tags:
                untagged = untagged or bool(symbols.hooks)
                continue
            judged = True
            violations.add(binary, _in_purelib(binary, symbols, wheel))
            if view.summaries[binary].kind == "library":
                violations.add(binary, _judge(binary, symbols, wheel, view))
        if untagged and not view.partial:
            return [*violations, self._no_tag()]
        return list(violations) if judged else None

    def _no_tag(self) -> Violation:
        return Violation(
            subject=self.key,
            subject_is_label=True,
            operator="tag",
            problem="has no tag to be held to",
            evidence=("it has an extension module that is in no wheel",),
            status="unknown",
            help="Check the wheel itself.",
        )


def _stands_in_for_module(binary: Binary, view: BundleView) -> bool:
    """For a file that no loader takes. Debug files may bear the name of a module that is there."""
    name = parse_module_name(binary.inner.name)
    if name is None or not name.python or not view.bundle.platform_tags(binary.inner):
        return False
    for other, summary in view.summaries.items():
        if summary.kind == "library" and other.inner.name == binary.inner.name:
            return False
    return True


def _not_a_library(kind: str) -> Violation:
    return Violation(
        subject="kind",
        subject_is_label=True,
        operator="kind",
        problem="is named like an extension module, but is no library",
        evidence=(f"its kind is {kind}",),
        help="Ship the linked module. 'objcopy --only-keep-debug' with one file overwrites it.",
    )


def _like_pythons(names: list[str]) -> frozenset[str]:
    return frozenset(name for name in names if name.startswith(_PYTHON_PREFIXES))


def _directory(inner: InnerPath) -> str:
    return posixpath.dirname("/".join(inner.layers))


def _judge(
    binary: Binary, symbols: _Symbols, wheel: _Wheel, view: BundleView
) -> Iterator[Violation]:
    name = parse_module_name(binary.inner.name)
    if name is not None:
        machine = view.summaries[binary].machine
        if name.machine and name.machine != machine:
            yield _bad_suffix(f"the suffix says {name.machine}, and the file is for {machine}")
        yield from _wrong_suffix(binary, name, symbols, wheel)
        yield from _wrong_hook(binary, name, symbols, wheel)
    if name is None or not name.is_for_one_python:
        for violation in _unstable_imports(binary, symbols, wheel):
            # A dependency may define the name, as PySide's does, and nobody asked for proof.
            yield replace(violation, is_warning=view.is_unasked and violation.status == "unknown")


@cache
def _stable_since() -> Mapping[str, int]:
    """The minor version that added each symbol of the stable ABI on Linux."""
    # It is slow to import, and most wheels are for one Python.
    import abi3info  # type: ignore[import-untyped]

    since = {}
    for symbol, function in abi3info.FUNCTIONS.items():
        since[symbol.name] = function.added.minor
    for symbol, variable in abi3info.DATAS.items():
        since[symbol.name] = variable.added.minor
    return since


def _unstable_imports(binary: Binary, symbols: _Symbols, wheel: _Wheel) -> Iterator[Violation]:
    oldest = wheel.oldest_stable
    if oldest is None or not symbols.strong_imports:
        return
    since = _stable_since()
    outside = {name for name in symbols.strong_imports if since.get(name, oldest + 1) > oldest}
    if not outside:
        return
    shipped, unread = wheel.dependencies(binary)
    for name in sorted(outside - shipped):
        if name in since:
            evidence = [f"stable since Python 3.{since[name]}, and the tag says 3.{oldest}"]
        else:
            evidence = ["not in the stable ABI"]
        is_doubtful = name not in since and bool(unread)
        if is_doubtful:
            evidence.append(f"it may come from {listed(unread)}, which was not read")
        yield Violation(
            subject=name,
            operator="abi3",
            problem="imports {n} symbol{s} outside the stable ABI of its tag",
            evidence=tuple(evidence),
            status="unknown" if is_doubtful else "fail",
            help=f"Compile with -DPy_LIMITED_API=0x03{oldest:02X}0000, or change the tag.",
        )


def _wrong_suffix(
    binary: Binary, name: ModuleName, symbols: _Symbols, wheel: _Wheel
) -> Iterator[Violation]:
    builds = wheel.builds_of(binary, name)
    for tag in wheel.tags:
        if any(build.suits(tag) for build in builds):
            continue
        # A library for ctypes is opened by its path, whatever Python built it.
        if not symbols.hooks and (tag.abi == "none" or not name.is_for_one_python):
            continue
        # Such a wheel has no tag for "one of these Pythons".
        if tag.is_for_any_python and len(builds) > 1:
            continue
        yield _bad_suffix(f"not every Python that installs {tag} imports this name")


def _bad_suffix(why: str) -> Violation:
    return Violation(
        subject="suffix",
        subject_is_label=True,
        operator="suffix",
        problem="has the wrong suffix",
        evidence=(why,),
    )


def _own_hooks(module: str, hooks: Sequence[str]) -> set[str]:
    if module.isascii():
        return {f"{hook}_{module.replace('-', '_')}" for hook in hooks}
    encoded = module.encode("punycode").decode().replace("-", "_")
    return {f"{hook}U_{encoded}" for hook in hooks}


def _wrong_hook(
    binary: Binary, name: ModuleName, symbols: _Symbols, wheel: _Wheel
) -> Iterator[Violation]:
    module = name.module
    if module == "__init__":
        module = posixpath.basename(_directory(binary.inner))
    is_new = all(tag.knows_new_names for tag in wheel.tags if name.suits(tag))
    own = _own_hooks(module, _HOOKS if is_new else _HOOKS[:1])
    creates_module = bool(name.python and symbols.strong_imports & _MODULE_MAKERS)
    if not (symbols.hooks or creates_module) or own & symbols.exports:
        return
    # A library may hold the code of modules that are thin files elsewhere.
    if binary.inner.name in wheel.needed or (not name.python and module.startswith("lib")):
        return
    yield Violation(
        subject=f"PyInit_{module}",
        operator="init",
        problem="does not export its own PyInit_ function",
        evidence=(f"it exports {listed(symbols.hooks) if symbols.hooks else 'none'}",),
        help="Give the file the name that the module has in its source, and export that function. "
        "Only Python 3.15 and later take a PyModExport_ function in its place.",
    )


def _in_purelib(binary: Binary, symbols: _Symbols, wheel: _Wheel) -> Iterator[Violation]:
    path = binary.inner.layers[-1]
    if _PURELIB.match(path):
        why = "it is in the wheel's purelib directory"
    elif wheel.root_is_purelib and symbols.hooks and not _DATA_DIRECTORY.match(path):
        why = "it is an extension module, and WHEEL says Root-Is-Purelib: true"
    else:
        return
    yield Violation(
        subject="purelib",
        subject_is_label=True,
        operator="purelib",
        problem="is installed among pure Python files",
        evidence=(why,),
        help="Build a platform wheel: with setuptools, make has_ext_modules() return True.",
    )
