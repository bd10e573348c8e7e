"""Where to look, and where a bundle or a file lies as seen from the working directory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from binaudit.model.file_paths import FilePath, Root
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.names.paths import path_below
from binaudit.patterns import NO_PATTERNS, PatternSet


@dataclass(frozen=True, kw_only=True)
class Viewpoint:
    """What decides the paths that patterns see."""

    partial: bool = False
    policy_directory: str | None = None

    def root_at(self, path: str, *, is_loose: bool = False) -> Root:
        absolute = os.path.abspath(path)
        from_work = path_below(absolute, os.getcwd())
        elsewhere = {path_below(os.path.realpath(path), os.getcwd())}
        if self.policy_directory is not None:
            elsewhere.add(path_below(absolute, self.policy_directory))
        near = os.path.basename(absolute) if from_work is None else from_work or "."
        return Root(
            near=near,
            absolute=absolute.rstrip("/"),
            from_work=from_work,
            from_elsewhere=tuple(sorted(one for one in elsewhere - {from_work} if one is not None)),
            is_loose=is_loose,
            is_partial=self.partial,
        )

    def named_alone(self, path: str) -> Item:
        """A file as patterns would see it if it were the only input."""
        directory, name = os.path.split(path)
        root = self.root_at(directory or ".", is_loose=True)
        return Item(name, location=Location(path), path=FilePath(name, root))


@dataclass(frozen=True, kw_only=True)
class Search:
    """Where to look, and how."""

    paths: Sequence[str]
    ignore: PatternSet = NO_PATTERNS
    neighbours: bool = False  # whether to list what lies beside files that are named one by one
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    all_archives: bool = False  # whether an archive with no ELF file is a bundle too
    headers: bool = False  # whether to keep the text of C and C++ headers


def real_path(path: str) -> str:
    """From the working directory; empty if no link is on the way, or if it leads out of there."""
    real = os.path.realpath(path)
    if real == os.path.abspath(path):
        return ""
    return path_below(real, os.getcwd()) or ""


def true_home(path: str) -> str | None:
    """Where a file lies, if a link leads to it from another directory of the project.

    A link beside its target, such as `build -> build-release`, is only a second name. One that
    leads out of the working directory, such as `bazel-bin`, stands for what it leads to.
    """
    real = real_path(path)
    if not real:
        return None
    link = os.path.abspath(path)
    while link != "/":
        directory = os.path.dirname(link)
        is_inside = path_below(directory, os.getcwd()) is not None
        if is_inside and os.path.dirname(os.path.realpath(link)) != os.path.realpath(directory):
            return real
        link = directory
    return None
