"""Whether a container image can start the command that its configuration names."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field

from binaudit.checks.entry_point.launchers import Profile, started_by
from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.options import Flag
from binaudit.inputs.model import Binary, BundlePath
from binaudit.inputs.package import Image
from binaudit.loader.image import ImageSystem
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine
from binaudit.loader.process import Process
from binaudit.model.items import Evidence
from binaudit.names.c_libraries import is_loader

_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_MOST_SCRIPTS = 5  # in a row, as Linux allows
_PROFILES = frozenset(
    ("profile", ".profile", ".bash_profile", ".bashrc", "bash.bashrc", "zshenv", ".zshenv")
)
# NVIDIA's container toolkit mounts these programs from the driver.
_MOUNTED = re.compile(r"/usr/bin/nvidia-(smi|debugdump|persistenced|cuda-mps-(control|server))")
_PROBLEMS = {
    "fail": "has an entry point that cannot start",
    "unknown": "has an entry point that may not start",
}


class EntryPoint(BundleCheck):
    """Fails a container image whose Entrypoint, or else Cmd, does not exist, is not executable,
    or lacks its interpreter. It follows `sh -c`, `tini`, `dumb-init` and `env`.
    """

    key = "entry_point"
    reads_binaries = False
    fix = "Copy the file and its interpreter into the image with mode 755, or correct ENTRYPOINT."
    example = "{require_image: true}"

    require_image: Flag = Field(False, description="Fail a bundle that is no container image.")

    def check_bundle(self, view: BundleView) -> Outcome:
        image = view.bundle.package.image
        if not view.bundle.whole:  # an error of its own
            return None
        if image is None:
            return [_not_an_image()] if self.require_image else None
        # `ENTRYPOINT [""]` clears the one that the base image set.
        entrypoint = () if image.entrypoint == ("",) else image.entrypoint
        arguments = (*entrypoint, *image.command)
        if not arguments:
            return None

        layout = Layout(view.bundle, view.companions, view.summaries, None)
        fault = _Launch(layout, image, _profile(image, view)).of_container(arguments)
        if fault is None:
            return []
        violation = Violation(
            subject=fault.command or arguments[0] or "(empty)",
            operator="start",
            problem=_PROBLEMS[fault.status],
            evidence=fault.evidence,
            status=fault.status,
        )
        return [violation]


def _profile(image: Image, view: BundleView) -> Profile:
    if "BASH_ENV" in image.environment:
        return "always"
    return "at login" if any(entry.name in _PROFILES for entry in view.bundle.entries) else "never"


def _not_an_image() -> Violation:
    return Violation(
        subject="image",
        subject_is_label=True,
        operator="require_image",
        problem="is not a container image",
        evidence=("it is neither an OCI layout nor what 'docker save' writes",),
        help="Check the output of 'docker save', not of 'docker export', or use another policy.",
    )


@dataclass(frozen=True, kw_only=True)
class _Fault:
    evidence: Evidence
    status: Literal["fail", "unknown"] = "fail"
    command: str = ""  # if it is not the first, but one that a launcher starts


def _fails(why: str) -> _Fault:
    return _Fault(evidence=(why,))


def _undecided(why: str) -> _Fault:
    return _Fault(evidence=(why,), status="unknown")


class _Launch:
    """What the runtime and the kernel do to start a command. Each step gives None if it works."""

    def __init__(self, layout: Layout, image: Image, profile: Profile) -> None:
        self._layout = layout
        self._profile = profile
        self._system = ImageSystem(layout, image)
        self._path = image.environment.get("PATH", _DEFAULT_PATH)
        self._user = image.user
        self._working_directory = posixpath.join("/", image.working_directory)

    def of_container(self, arguments: Sequence[str]) -> _Fault | None:
        if self._user is not None and self._user.fault:
            return _fails(self._user.fault)
        entry = self._layout.open(self._working_directory)
        if entry is not None and entry.type != "directory":
            return _fails(f"WorkingDir {self._working_directory} is not a directory")
        fault = self.of_command(arguments[0], depth=0)
        if fault is None and posixpath.basename(arguments[0]) == "env" and arguments[1:]:
            fault = self._of_env_words(arguments[1:], depth=0)
        return fault or self._of_launched(arguments)

    def _of_launched(self, arguments: Sequence[str]) -> _Fault | None:
        while command := started_by(arguments, self._profile):
            if fault := self.of_command(command[0], depth=0, may_be_text=True):
                evidence = (f"{arguments[0]} starts it", *fault.evidence)
                return replace(fault, command=command[0], evidence=evidence)
            arguments = command
        return None

    def of_command(self, name: str, *, depth: int, may_be_text: bool = False) -> _Fault | None:
        """A launcher hands a script without `#!` to the shell, and the runtime does not."""
        if "/" in name:
            return self._of_file(name, depth=depth, may_be_text=may_be_text)
        unusable = None
        for directory in self._path.split(":"):
            path = posixpath.join(directory, name)
            entry = self._open(path)
            if entry is None and _MOUNTED.fullmatch(path):
                return None
            if entry is None or entry.type == "directory":
                continue
            if entry.executable is not False:
                return self._of_file(path, depth=depth, may_be_text=may_be_text)
            unusable = unusable or _fails(f"{path} is not executable")
        return unusable or _fails(f"'{name}' is in no directory of PATH ({self._path})")

    def _open(self, path: str) -> BundlePath | None:
        return self._layout.open(self._system.absolute(path))

    def _of_file(self, path: str, *, depth: int, may_be_text: bool = False) -> _Fault | None:
        entry = self._open(path)
        if entry is None:
            return None if _MOUNTED.fullmatch(path) else self._absent(path)
        if entry.type != "file":
            return _fails(f"{path} is not a regular file")
        if entry.executable is None:
            return _undecided(f"the mode of {path} is not recorded")
        if not entry.executable:
            return _fails(f"{path} is not executable")
        if entry.interpreter_line:
            fault = self._of_script(path, entry.interpreter_line, depth=depth)
            return fault or self._of_access(path)
        if entry.binary is not None:
            fault = self._of_binary(path, entry.binary)
            return fault or self._of_access(path) or self._of_libraries(entry.binary)
        if entry.passed_over and may_be_text:
            return self._of_access(path)
        if entry.passed_over:
            return _fails(f"{path} is not an ELF file, and does not start with '#!'")
        return _undecided(f"{path} was not read as a program or a script")

    def _of_access(self, path: str) -> _Fault | None:
        """Undecided, since a runtime may give the user another id, or the right to override."""
        if self._user is None:
            return None
        absolute = PurePosixPath(self._system.absolute(path))
        for step in (absolute, *absolute.parents):
            real = PurePosixPath(self._layout.real_path(str(step)) or step)
            for place in map(str, (real, *real.parents)):
                if place in self._user.closed:
                    return _undecided(f"the mode of {place} shuts out the user {self._user.name}")
        return None

    def _of_libraries(self, program: Binary) -> _Fault | None:
        if self._user is None or not self._user.closed:
            return None
        machine = Machine(has_runtime=False, image=self._system)
        process = Process(self._layout, machine, root=program, name=program.names[0])
        for loaded in process.loaded[1:]:
            if fault := self._of_access(self._layout.place(loaded.binary.names[0])):
                return fault
        return None

    def _absent(self, path: str) -> _Fault:
        link = self._layout.link_at(self._system.absolute(path))
        if link is not None:
            return _fails(f"{path} links to '{link.link_target}', which is not in the image")
        return _fails(f"{path} is not in the image")

    def _of_binary(self, path: str, binary: Binary) -> _Fault | None:
        summary = self._layout.summaries.get(binary)
        if summary is None:
            return _undecided(f"{path} could not be read")
        if summary.interpreter:
            fault = self._system.fault_of_interpreter(summary.interpreter, summary)
            if fault is None:
                return None
            return _fails(f"{path} names the loader {summary.interpreter}, which {fault}")
        if summary.kind in ("executable", "static-executable"):
            return None
        if any(is_loader(entry.name) for entry in binary.names) or summary.default_directories:
            return None
        return _fails(f"{path} is no program but {summary.kind}")

    def _of_script(self, path: str, line: str, *, depth: int) -> _Fault | None:
        if depth >= _MOST_SCRIPTS:
            return _fails("too many scripts name one another as their interpreter")
        # The kernel splits once, at a space or a tab. A carriage return is part of the last word.
        interpreter, _, argument = line.replace("\t", " ").strip(" \n").partition(" ")
        fault = self._of_file(interpreter, depth=depth + 1)
        if fault is None and posixpath.basename(interpreter) == "env":
            fault = self._of_env(argument.strip(" "), depth=depth + 1)
        if fault is None:
            return None
        context = f"{path} starts with '#!{line.rstrip()}'"
        if line.rstrip("\n").endswith("\r"):
            context += " and a carriage return, so convert its line ends to LF"
        return replace(fault, evidence=(context, *fault.evidence))

    def _of_env(self, argument: str, *, depth: int) -> _Fault | None:
        """Without -S, `env` takes all the rest of the line as one name."""
        words: Sequence[str] = [argument]
        if argument.startswith("-S"):
            words = argument.removeprefix("-S").split()
        return self._of_env_words(words, depth=depth)

    def _of_env_words(self, words: Sequence[str], *, depth: int) -> _Fault | None:
        for word in words:
            if word.startswith(("-", "PATH=")) or any(mark in word for mark in "$\\'\""):
                return _undecided(f"what env makes of '{word}' is not modelled")
            if "=" not in word:
                return self.of_command(word, depth=depth)
        return _fails("env is given no command")
