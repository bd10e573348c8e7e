"""What a container image tells its loaders: in their own files, in /etc and in its config."""

import posixpath
import re
from collections import Counter
from functools import cached_property, lru_cache

from binaudit.inputs.model import Binary
from binaudit.inputs.package import Image
from binaudit.loader.cache import Cache
from binaudit.loader.layout import Layout
from binaudit.model.summary import Summary
from binaudit.names.c_libraries import is_loader, is_musl_loader
from binaudit.names.encoding import decode
from binaudit.names.paths import directories_in_loader_settings
from binaudit.names.versions import parse_release

CACHE = "/etc/ld.so.cache"
MUSL_DIRECTORIES = ["/lib", "/usr/local/lib", "/usr/lib"]  # unless a file names others
_PRELOAD = "/etc/ld.so.preload"
_CONF = "/etc/ld.so.conf"
_COMMENT = re.compile(r"#.*")


class ImageSystem:
    """Shared by all the processes of one image."""

    def __init__(self, layout: Layout, image: Image, *, uses_library_path: bool = True) -> None:
        self._layout = layout
        self._image = image
        self._uses_library_path = uses_library_path
        self.preloads = lru_cache(self._preloads)  # each process asks

    def absolute(self, path: str) -> str:
        """A path as the container's first process sees it."""
        if path.startswith("/"):
            return path
        start = posixpath.join("/", self._image.working_directory)
        if self._layout.real_path(f"{start}/") is None:  # the runtime creates it
            return posixpath.normpath(posixpath.join(start, path))
        return posixpath.join(start, path)

    def interpreter_of(self, root: Summary) -> str | None:
        """A library gets the loader that most of the image's programs of its sort name."""
        if root.kind == "executable" and root.interpreter:
            return root.interpreter
        for path, summary in self._loaders:
            if (summary.machine, summary.bits) != (root.machine, root.bits):
                continue
            if root.libc is None or (root.libc == "musl") == is_musl_loader(path):
                return path
        return None

    @cached_property
    def _loaders(self) -> list[tuple[str, Summary]]:
        uses: Counter[str] = Counter()
        for binary in self._layout.bundle.binaries:
            if len(binary.inner.layers) > 1:  # it is in an archive
                continue
            summary = self._layout.summaries.get(binary)
            if summary and summary.interpreter:
                uses[summary.interpreter] += 1
            for entry in binary.names:
                if is_loader(entry.name):
                    uses[self._layout.place(entry)] += 0
        found = []
        for path, _ in uses.most_common():
            summary = self._summary_at(path)
            if summary is not None:
                found.append((path, summary))
        return found

    def binary_at(self, path: str | None) -> Binary | None:
        entry = self._layout.open(self.absolute(path)) if path else None
        return entry.binary if entry else None

    def musl_name(self, interpreter: str | None) -> str | None:
        """musl's own name, if that is the loader there: Alpine can link glibc's path to it."""
        binary = self.binary_at(interpreter)
        summary = self._summary_at(interpreter)
        if binary is None or summary is None or summary.default_directories:
            return None
        return next(filter(is_musl_loader, (entry.name for entry in binary.names)), None)

    @property
    def searches_tls(self) -> bool:
        """Whether its glibc is older than 2.37, and so looks in `tls` below each directory."""
        releases = (summary.glibc_release or "2.0" for _, summary in self._loaders)
        return any((parse_release(release) or ()) < (2, 37) for release in releases)

    def _summary_at(self, path: str | None) -> Summary | None:
        binary = self.binary_at(path)
        return self._layout.summaries.get(binary) if binary else None

    def fault_of_interpreter(self, path: str, program: Summary) -> str | None:
        """Why the kernel cannot start a program through this loader."""
        entry = self._layout.open(self.absolute(path))
        if entry is None:
            return "is not in the image"
        if entry.binary is None:
            return "is not an ELF file"
        if entry.executable is False:
            return "is not executable"
        loader = self._layout.summaries.get(entry.binary)
        if loader and (loader.machine, loader.bits) != (program.machine, program.bits):
            return f"is for {loader.machine}"
        return None

    def library_path(self, *, is_musl: bool) -> list[str]:
        text = self._image.environment.get("LD_LIBRARY_PATH", "")
        if not text or not self._uses_library_path:
            return []
        if is_musl:
            return _words(text, ":\n")
        return re.split("[:;]", text)  # an empty entry is the working directory

    def _preloads(self, *, is_musl: bool) -> list[str]:
        names = _words(self._image.environment.get("LD_PRELOAD", ""), ": ")
        if not is_musl:
            names += _words(_COMMENT.sub("", self._text(_PRELOAD)), ": \t\n")
        return names

    @cached_property
    def cache(self) -> Cache | None:
        data = self._image.loader_files.get(CACHE)
        return None if data is None else Cache(data)

    def default_directories(self, interpreter: str | None, *, is_musl: bool) -> list[str] | None:
        """None if the loader is there, and they could not be read."""
        if is_musl:
            return self._musl_directories(interpreter)
        if self.binary_at(interpreter) is None:
            return []
        summary = self._summary_at(interpreter)
        if summary is None or not summary.default_directories:
            return None
        return list(summary.default_directories)

    def _musl_directories(self, interpreter: str | None) -> list[str] | None:
        if interpreter is None:
            return MUSL_DIRECTORIES
        directory, name = posixpath.split(interpreter)
        name = self.musl_name(interpreter) or name
        top = posixpath.dirname(directory).rstrip("/")
        path = f"{top}/etc/{name.partition('.so')[0]}.path"
        if path in self._image.loader_files:
            return _words(self._text(path), ":\n")
        if self._layout.open(path) is not None:
            return None
        return MUSL_DIRECTORIES

    def configured_directory_with(self, name: str) -> str | None:
        """One that ldconfig would have put in the cache. The loader never reads ld.so.conf."""
        for path in sorted(self._image.loader_files):
            if not path.startswith(_CONF):
                continue
            for directory in directories_in_loader_settings(self._text(path)):
                if self.binary_at(f"{directory}/{name}") is not None:
                    return directory
        return None

    def _text(self, path: str) -> str:
        return decode(self._image.loader_files.get(path, b""))


def _words(text: str, separators: str) -> list[str]:
    return re.findall(f"[^{separators}]+", text)
