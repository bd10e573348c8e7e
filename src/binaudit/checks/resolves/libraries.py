"""The findings of `resolves` about files that must be found: libraries, and a program's loader."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from binaudit.checks.framework.advice import FROM_ELSEWHERE, PRELOADED
from binaudit.checks.framework.check import Violation
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Edge, Loaded, explain
from binaudit.loader.machine import Machine, host_supplies
from binaudit.loader.process import Process
from binaudit.model.items import Item
from binaudit.model.summary import Summary
from binaudit.model.units import listed
from binaudit.names.c_libraries import is_loader, is_musl_loader
from binaudit.patterns import PatternSet

_GLIBC = "libc.so.6"
_SYSTEM_LOADER_DIRECTORIES = (
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/usr/lib",
    "/usr/lib64",
    "/system/bin",
)
# The kernel opens the very path, and each ABI fixes it.
_GLIBC_LOADERS = {
    "x86_64": ("/lib64/ld-linux-x86-64.so.2", "/libx32/ld-linux-x32.so.2"),
    "i686": ("/lib/ld-linux.so.2",),
    "aarch64": ("/lib/ld-linux-aarch64.so.1",),
    "armv7l": ("/lib/ld-linux-armhf.so.3", "/lib/ld-linux.so.3"),
    "ppc64le": ("/lib64/ld64.so.2",),
    "s390x": ("/lib/ld64.so.1",),
}
_RUN_LDCONFIG = (
    "ld.so.conf names the library's directory, but the loader reads only ld.so.cache. "
    "Run ldconfig in the image, after the library is copied."
)
_POINT_TO_IT = "Point to the library with -Wl,-rpath,'$ORIGIN/DIR' (CMake: CMAKE_INSTALL_RPATH)."
_OUT_OF_REACH = f"{_POINT_TO_IT} If the host program loads it first, {PRELOADED}"
_OF_A_COMPANION = (
    "If the search path is right, give a companion for this machine, and say where it is "
    "installed: --with PATH:DIR."
)
_NO_LINK = "Ship the file itself under the name that is needed, and no link to it."
_BROKEN_LINK = "The link of that name is broken. Make it again with ln -sf, and ship its target."
# For a library that a package does not ship.
_SUPPLY_IT = {
    "wheel": "Bundle it with auditwheel repair, or depend on the package that has it.",
    "npm": "Ship it and point to it with -Wl,-rpath,'$ORIGIN', or link it statically.",
    "deb": "Add the package that has it to Depends, as dpkg-shlibdeps would.",
    "rpm": "Add the package that has it to Requires.",
    "conda": "Add the package that has it to depends, and give the file a search path to the "
    "environment's lib, such as $ORIGIN/../lib.",
}
_DECLARE_THIS_CUDA = "Declare the packages of the CUDA version that it was built with."
_INSTALL_IN_IMAGE = (
    "Install the library in the image, where its loader looks, or add its directory to "
    "LD_LIBRARY_PATH. If the container runtime mounts it, pass --var host_libraries=NAME to a "
    "built-in policy, or list it under 'host' in your own rule."
)


class LibraryFindings:
    def __init__(self, layout: Layout, machine: Machine, *, excepted: PatternSet) -> None:
        self._layout = layout
        self._machine = machine
        self._excepted = excepted

    def of(self, loaded: Loaded, process: Process, *, is_entry: bool) -> Iterator[Violation]:
        """`is_entry` says that the root is opened with nothing else of the bundle loaded."""
        is_plugin = process.starts_at_a_plugin and not is_entry
        yield from self._needed(loaded, process, is_plugin=is_plugin)
        for edge in filter(self._is_lost, loaded.opened):
            yield self._lost(edge, process, "dlopen")
        yield from self._interpreter(loaded)
        if loaded is process.root and process.is_of_a_program:
            yield from self._glibc_without_loader(process)

    def of_companion(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        for violation in self._needed(loaded, process, is_plugin=False):
            whose = f"{loaded.binary.location} needs it"
            yield replace(violation, evidence=(whose, *violation.evidence))

    def _needed(self, loaded: Loaded, process: Process, *, is_plugin: bool) -> Iterator[Violation]:
        elsewhere = self._machine.elsewhere
        for edge in filter(self._is_lost, loaded.edges):
            violation = self._lost(edge, process, "library", *self._context(loaded, process))
            assert elsewhere is not None
            if packages := elsewhere.for_another_cuda(edge.name, loaded.binary):
                why = f"it declares {listed(packages)}, for another version of CUDA"
                violation = replace(violation, evidence=(why,), help=_DECLARE_THIS_CUDA)
            is_warning = elsewhere.only_warns(edge.name, loaded.binary, is_plugin=is_plugin)
            yield replace(violation, is_warning=is_warning)

    def _glibc_without_loader(self, process: Process) -> Iterator[Violation]:
        """The two work only as a pair from one build, and the kernel starts the machine's."""
        edge = process.requested.get(_GLIBC)
        if edge is None or edge.target is None or self._layout.is_of_companion(edge.target.binary):
            return
        if self._layout.ships_a_loader or self._layout.is_installed_at_root:
            return
        if self._machine.has_runtime and not self._excepted.excuses_library(Item(_GLIBC)):
            yield Violation(
                subject=_GLIBC,
                operator="interpreter",
                problem="loads a shipped glibc with the machine's loader",
                evidence=(f"{edge.target.binary.inner} works only with the loader of its build",),
                help="Leave glibc out, or ship its loader too and start the program through that.",
            )

    def _is_lost(self, edge: Edge) -> bool:
        return not edge.is_found and not self._excepted.excuses_library(Item(edge.name))

    def _context(self, loaded: Loaded, process: Process) -> Iterator[str]:
        if loaded is not process.root:
            yield f"when loaded by {process.root.binary.inner}"
        if process.is_of_a_program and _has_hard_links(process.root):
            origin = process.root.origin
            shown = origin if self._machine.image else self._layout.show(origin)
            yield f"when started from {shown}"
        elif process.is_of_a_program and process.root.binary.names[0].type == "link":
            yield "the program is a link, and $ORIGIN is the directory of its target"

    def _lost(self, edge: Edge, process: Process, operator: str, *context: str) -> Violation:
        is_certain = edge.state == "missing"
        verb = "opens" if operator == "dlopen" else "needs"
        return Violation(
            subject=edge.name,
            operator=operator,
            problem=f"{verb} {{n}} librar{{y}} that {'will' if is_certain else 'may'} not be found",
            evidence=(*explain(edge, self._layout), *context),
            status="fail" if is_certain else "unknown",
            help=self._help(edge.name, process),
        )

    def _help(self, name: str, process: Process) -> str:
        image = self._machine.image
        if image is not None and not process.is_musl and image.configured_directory_with(name):
            return _RUN_LDCONFIG
        if self._layout.loses_links and self._layout.has_link_named(name):
            return _NO_LINK
        if name in self._layout.broken_links:
            return _BROKEN_LINK
        if self._could_be_preloaded(name, process):
            return _OUT_OF_REACH
        if image is not None:
            return _INSTALL_IN_IMAGE
        if self._layout.own_libraries(posixpath.basename(name)):
            return _POINT_TO_IT
        if self._layout.copies_of(name):
            return f"{_POINT_TO_IT} {_OF_A_COMPANION}"
        cure = _SUPPLY_IT.get(self._layout.bundle.format)
        return f"{cure} {FROM_ELSEWHERE}" if cure else ""

    def _could_be_preloaded(self, name: str, process: Process) -> bool:
        if process.is_musl or self._layout.summaries[process.root.binary].kind != "library":
            return False
        return "/" not in name and bool(self._layout.copies_of(name))

    def _interpreter(self, loaded: Loaded) -> Iterator[Violation]:
        if loaded.summary is None or loaded.summary.kind != "executable":
            return
        path = loaded.summary.interpreter
        if not path or not self._is_started_by_kernel():
            return
        if self._machine.elsewhere and self._machine.elsewhere.not_shipped == "pass":
            return
        if self._machine_will_have(path, loaded.summary):
            return
        if self._excepted.excuses_library(Item(path)):
            return
        if self._machine.image is not None:
            yield Violation(
                subject=path,
                operator="interpreter",
                problem="names a loader that the image cannot start",
                evidence=(f"it {self._machine.image.fault_of_interpreter(path, loaded.summary)}",),
                help="Install that loader, or build the program for the image's C library.",
            )
            return
        yield Violation(
            subject=path,
            operator="interpreter",
            problem="names a loader that the target machine will not have",
            help="Link with the system's loader, or run patchelf --set-interpreter PATH FILE.",
        )

    def _is_started_by_kernel(self) -> bool:
        """With its own runtime and no fixed place, a bundle is started through its own loader."""
        return self._machine.has_runtime or self._layout.is_installed_at_root

    def _machine_will_have(self, interpreter: str, program: Summary) -> bool:
        has_its_libc = self._machine.has_runtime and self._machine.libc in ("auto", program.libc)
        if has_its_libc and _is_system_loader(interpreter, program.machine):
            return True
        image = self._machine.image
        if image is None and self._layout.open(interpreter) is not None:
            return True
        if image is not None and image.fault_of_interpreter(interpreter, program) is None:
            return True
        return host_supplies(self._machine.host, interpreter)


def _has_hard_links(root: Loaded) -> bool:
    return sum(entry.type != "link" for entry in root.binary.names) > 1


def _is_system_loader(path: str, machine: str) -> bool:
    directory, name = posixpath.split(path)
    if directory not in _SYSTEM_LOADER_DIRECTORIES:
        return False
    if is_musl_loader(name):
        return directory == "/lib"
    if is_loader(name) and machine in _GLIBC_LOADERS:
        return path.removeprefix("/usr") in _GLIBC_LOADERS[machine]
    return is_loader(name) or name.startswith("linker")  # Android's is `linker` or `linker64`
