"""Draws a scenario: a program or plugin, its libraries, and how each is linked and edited.

Nothing here says whether a scenario loads. A *trait* is what ordinary builds have, and a *risk* is
what some loader may refuse; the real loader decides.
"""

import random
from dataclasses import dataclass, field

LINKERS = ("bfd", "gold", "lld")


@dataclass(frozen=True)
class Piece:
    """A source file, with its nodes of the version script."""

    source: str
    flags: tuple = ()
    versions: str = ""


@dataclass(kw_only=True, eq=False)
class File:
    path: str
    linker: str
    libc: str | None
    is_program: bool = False
    pieces: list = field(default_factory=list)
    promised: list = field(default_factory=list)  # what its users were linked against
    needs: list = field(default_factory=list)
    system: list = field(default_factory=list)  # such as "m", for libm
    flags: list = field(default_factory=list)
    search: str = "$ORIGIN/../lib"
    packs_relocations: bool = False
    loader_directory: str = ""  # where a program seeks its interpreter, if not in the usual place
    edits: list = field(default_factory=list)  # commands, or ("poke", offset, byte)
    stand_in: str = ""  # what is shipped in its place: "nothing", "script", "foreign", "program"

    @property
    def name(self):
        return self.path.rpartition("/")[2]


@dataclass(kw_only=True)
class Scenario:
    seed: int
    libc: str
    choose: random.Random
    files: list  # the first is run or opened
    labels: list = field(default_factory=list)
    fits_tag: bool = True  # false if it has what a wheel's tag forbids, though it may load
    links: dict = field(default_factory=dict)  # the target of each symbolic link, by its path
    start: str = ""  # the name by which the first file is run, if not its own
    companion: str = ""  # a directory beside the scenario's own, to give with --with

    def any_file(self):
        return self.choose.choice(self._ordinary())

    def any_library(self):
        return self.choose.choice([file for file in self._ordinary() if not file.is_program])

    def any_edge(self):
        edges = [(user, library) for user in self._ordinary() for library in user.needs]
        return self.choose.choice(edges)

    def add_library(self, path, *pieces, **options):
        linker = self.choose.choice(LINKERS)
        file = File(path=path, linker=linker, libc=self.libc, pieces=list(pieces), **options)
        self.files.append(file)
        return file

    def _ordinary(self):
        return [file for file in self.files if not file.stand_in]


def draw_graph(libc, seed):
    """A root and one to three libraries, each of which is needed and within reach."""
    choose = random.Random(f"{libc} {seed}")
    is_program = choose.random() < 0.5
    root = File(
        path="bin/app" if is_program else "plugins/root.so",
        linker=choose.choice(LINKERS),
        libc=libc,
        is_program=is_program,
    )
    scenario = Scenario(seed=seed, libc=libc, choose=choose, files=[root])
    for number in range(choose.choice([1, 1, 2, 2, 3])):
        users = choose.sample(scenario.files, min(len(scenario.files), choose.choice([1, 1, 2])))
        library = scenario.add_library(f"lib/libx{number}.so")
        for user in users:
            user.needs.append(library)
    for file in scenario.files:
        file.flags.append(choose.choice(["--enable-new-dtags", "--disable-new-dtags"]))
    return scenario
