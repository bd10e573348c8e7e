"""Random library graphs: the model must load the real loader's files, in its order."""

import os
import random
from pathlib import Path

import pytest

from binaudit.checks.resolves import Resolves
from binaudit.engine.request import Settings
from binaudit.engine.session import Session
from binaudit.inputs.discovery import Search
from binaudit.loader.layout import Layout
from tests.fixtures.workspace import obj, program, run

LISTER = r"""
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
static int show(struct dl_phdr_info *info, size_t size, void *data) {
  return puts(info->dlpi_name) < 0;
}
int main(void) { return dl_iterate_phdr(show, 0); }
"""
DIRECTORIES = ["a", "b", "c", "a/deep"]
NAMES = [f"libx{number}.so" for number in range(5)]
GRAPHS = 60


def search_path(choose, home):
    directories = choose.sample(
        [*DIRECTORIES, "link", "link/..", "nowhere/../a"], choose.choice([0, 1, 2, 4, 6])
    )
    up = os.path.relpath(".", home)
    entries = ":".join(
        f"{choose.choice(['$ORIGIN', '${ORIGIN}'])}/{up}/{directory}" for directory in directories
    )
    return (
        [choose.choice(["--enable-new-dtags", "--disable-new-dtags"]), f"-rpath={entries}"]
        if entries
        else []
    )


def build_graph(choose, root, cc):
    for directory in (*DIRECTORIES, "bin"):
        (root / directory).mkdir(parents=True)
    (root / "link").symlink_to("a/deep")
    for name in NAMES:
        homes = choose.sample(DIRECTORIES, choose.randint(2, 4))
        for home in homes:
            out = root / home / name
            if home != homes[0] and choose.random() < 0.3:
                out.symlink_to(os.path.relpath(root / homes[0] / name, out.parent))
                continue
            soname = choose.choice(
                [[f"-soname={name}"]] * 4 + [[], [f"-soname={choose.choice(NAMES)}"]]
            )
            needed = [f"stubs/{other}" for other in choose.sample(NAMES, choose.randint(0, 2))]
            run(
                "ld",
                "-shared",
                "-o",
                out,
                "empty.o",
                *soname,
                *search_path(choose, home),
                "--no-as-needed",
                *needed,
            )
    flags = [f"-Wl,{flag}" for flag in (*search_path(choose, "bin"), "--no-as-needed")]
    run(
        cc,
        "lister.o",
        "-o",
        root / "bin/app",
        *flags,
        *(f"stubs/{name}" for name in choose.sample(NAMES, 2)),
    )


def modelled(root, library_path):
    session = Session(Settings(jobs=1))
    parts = session.discover(Search(paths=[str(root)]))
    inputs, reading = session.read_all(parts, lambda _, facts: facts.summary)
    (bundle,) = inputs.bundles
    summaries = reading.results
    app = [binary for binary in bundle.binaries if binary.location.name == "app"]
    (process,) = Resolves.parse({"library_path": library_path}).load_each(
        Layout(bundle, [], summaries, None), app
    )
    if any(edge.state == "missing" for loaded in process.loaded for edge in loaded.edges):
        return None
    return [os.path.realpath(loaded.binary.location.artifact) for loaded in process.loaded[1:]]


@pytest.mark.parametrize("driver", ["gcc", "musl-gcc"])
@pytest.mark.slow
def test_the_model_agrees_with_the_real_loader(driver):
    cc = program(driver)
    obj("lister.o", LISTER, cc=cc)
    obj("empty.o", "int unused;")
    os.mkdir("stubs")
    for name in NAMES:
        run("ld", "-shared", "-o", f"stubs/{name}", f"-soname={name}", "empty.o")
    loaded = 0
    for seed in range(GRAPHS):
        choose, root = random.Random(seed), Path(f"graph{seed}")
        build_graph(choose, root, cc)
        library_path = choose.sample(DIRECTORIES, choose.choice([0, 0, 1, 2]))
        environment = {
            "LD_LIBRARY_PATH": ":".join(str((root / entry).absolute()) for entry in library_path)
        }
        done = run(root / "bin/app", check=False, env=environment if library_path else {})
        real = [os.path.realpath(line) for line in done.stdout.splitlines() if "libx" in line]
        assert modelled(root, library_path) == (None if done.returncode else real), (
            seed,
            done.stderr,
        )
        loaded += not done.returncode
    assert GRAPHS // 4 < loaded < GRAPHS * 0.9  # both outcomes are well tried
