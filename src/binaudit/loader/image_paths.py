"""The directories in which an image's own loader looks."""

import posixpath
from collections.abc import Iterator, Sequence

from binaudit.loader.image import CACHE, ImageSystem
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Loaded
from binaudit.loader.search_paths import (
    Place,
    SearchPaths,
    default_place,
    expand_origin,
    library_path_place,
)
from binaudit.model.summary import Summary


class ImageSearchPaths(SearchPaths):
    def __init__(
        self,
        layout: Layout,
        image: ImageSystem,
        *,
        library_path: Sequence[str],
        root: Summary,
        origin: str,
        is_musl: bool,
    ) -> None:
        super().__init__(layout, library_path=library_path, machine=root.machine, is_musl=is_musl)
        self._image = image
        self._root = root
        self._library_path += self._environment_places(origin)

    def _environment_places(self, origin: str) -> Iterator[Place]:
        for entry in self._image.library_path(is_musl=self._is_musl):
            directory = entry if self._is_musl else expand_origin(entry, origin)
            label = f"LD_LIBRARY_PATH {entry or '(empty)'}"
            yield library_path_place(self._image.absolute(directory), label)

    def _default_places(self) -> Iterator[Place]:
        interpreter = self._image.interpreter_of(self._root)
        directories = self._image.default_directories(interpreter, is_musl=self._is_musl)
        if directories is None:
            doubt = f"the default directories of {interpreter} could not be read"
            yield Place(directory="", label="default directories", doubt=doubt)
            return
        yield from map(default_place, directories)

    def _cached_places(self, name: str, needer: Loaded) -> Iterator[Place]:
        cache = self._image.cache
        if cache is None:
            return
        for path in cache.paths(name, machine=self._root.machine, bits=self._root.bits):
            if self.skips_default_paths(needer) and self._is_in_default_directory(path):
                continue
            directory, file_name = posixpath.split(path)
            yield Place(directory=directory, file_name=file_name, label=CACHE)

    def _is_in_default_directory(self, path: str) -> bool:
        return any(path.startswith(f"{place.directory}/") for place in self._defaults)
