"""Builds scenarios. For speed, each source is compiled once, and the linkers are run directly."""

import os
import shlex
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.fixtures.workspace import (
    MACHINE,
    MAIN,
    compiler,
    exe,
    lib,
    obj,
    poke,
    program,
    run,
    write,
)
from tests.loader.verdicts.scenarios import Piece

DRIVERS = {"glibc": "gcc", "musl": "musl-gcc"}
OTHER_MACHINE = "aarch64" if MACHINE == "x86_64" else "x86_64"
PACK_RELOCATIONS = {
    "bfd": ["-zpack-relative-relocs"],
    "lld": ["--pack-dyn-relocs=relr"],
    "gold": [],
}
OPENER = r"""
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **arguments) {
  if (dlopen(arguments[1], RTLD_NOW)) return 0;
  fputs(dlerror(), stderr);
  return 1;
}
"""


class Unbuildable(Exception):
    """A linker, patchelf or strip refused its part."""


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """What the compiler would add to the linker's command."""

    directories: list
    interpreter: str

    def file(self, name):
        paths = [Path(directory, name) for directory in self.directories]
        return next(path for path in paths if path.exists())


@cache
def runtime_of(libc):
    printed = run(program(DRIVERS[libc]), "-###", "-x", "c", os.devnull).stderr
    words = shlex.split(next(line for line in printed.splitlines() if "collect2" in line))
    interpreters = [words[at + 1] for at, word in enumerate(words) if word == "-dynamic-linker"]
    directories = [word for word in words if word.startswith("-L/") or word.endswith("/.")]
    directories = [word.removeprefix("-L") for word in directories]
    return Runtime(directories=directories, interpreter=interpreters[-1])


def tool(name, *arguments):
    done = run(_path_of(name), *arguments, check=False)
    if done.returncode:
        raise Unbuildable(f"{name}: {done.stderr}")


_path_of = cache(program)


class Builder:
    def __init__(self, directory):
        self._directory = Path(directory)
        self._made = {}

    def build(self, scenario, home):
        for file in scenario.files:
            out = home / file.path
            out.parent.mkdir(parents=True, exist_ok=True)
            if file.stand_in == "nothing":
                continue
            if file.stand_in:
                shutil.copy(self._stand_in(file.stand_in, scenario.libc), out)
                continue
            tool(f"ld.{file.linker}", "-o", out, *self._link_arguments(file, scenario.libc))
            for command, *arguments in file.edits:
                if command == "poke":
                    poke(out, arguments[0], bytes(arguments[1:]))
                else:
                    tool(command, *arguments, out)
        for path, target in scenario.links.items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).symlink_to(target)

    def opener(self, libc):
        """A program that opens its argument with RTLD_NOW."""
        return self._once(("opener", libc), lambda out: exe(out, OPENER, "-ldl", cc=DRIVERS[libc]))

    def _once(self, key, make):
        if key not in self._made:
            self._made[key] = out = self._directory / f"part{len(self._made)}"
            make(out)
        return self._made[key]

    def _stand_in(self, kind, libc):
        makers = {
            "script": lambda out: write(out, "/* GNU ld script */\nINPUT(libother.so.1)\n" * 4),
            "foreign": lambda out: lib(out, cc=compiler(OTHER_MACHINE), soname="libforeign.so"),
            "program": lambda out: exe(out, MAIN, "-fPIE", "-pie", cc=DRIVERS[libc]),
        }
        return self._once((kind, libc), makers[kind])

    def _inputs(self, pieces, code="-fPIC"):
        inputs = [self._object(piece, code) for piece in [Piece("static int unused;"), *pieces]]
        script = "".join(piece.versions for piece in pieces)
        if script:
            inputs.append(f"--version-script={self._once(script, lambda out: write(out, script))}")
        return inputs

    def _object(self, piece, code):
        flags = (code, "-fno-builtin", *piece.flags)
        return self._once((piece.source, flags), lambda out: obj(out, piece.source, *flags))

    def _stub(self, library):
        """The library as its users saw it when they were linked."""
        arguments = ("-shared", f"-soname={library.name}", *self._inputs(library.promised))
        return self._once(arguments, lambda out: tool("ld.bfd", "-o", out, *arguments))

    def _link_arguments(self, file, libc):
        runtime = runtime_of(file.libc or libc)
        before = [runtime.file("crti.o"), runtime.file("crtbeginS.o")]
        after = [runtime.file("crtendS.o"), runtime.file("crtn.o")]
        if file.is_program:
            name = Path(runtime.interpreter).name
            loader = file.loader_directory and f"{file.loader_directory}/{name}"
            kind = [] if "-no-pie" in file.flags else ["-pie"]
            kind += [f"--dynamic-linker={loader or runtime.interpreter}", runtime.file("Scrt1.o")]
            inputs = self._inputs([Piece(MAIN), *file.pieces], "-fPIE")
        else:
            kind = ["-shared", f"-soname={file.name}"]
            inputs = self._inputs(file.pieces)

        flags = [*file.flags, "--no-as-needed", "--allow-shlib-undefined"]
        if file.search:
            flags.append(f"-rpath={file.search}")
        if file.packs_relocations:
            flags += PACK_RELOCATIONS[file.linker]
        inputs += [self._stub(library) for library in file.needs]
        if file.libc:
            flags += [f"-L{directory}" for directory in runtime.directories]
            inputs += [f"-l{name}" for name in (*file.system, "c")]
        return [*kind, *flags, *before, *inputs, *after]
