import gzip
import os
from pathlib import Path

import pytest

from tests.fixtures import parsers
from tests.fixtures.rpms import cpio_of, small_tree
from tests.fixtures.workspace import causes, check, cli, lib, program, rows, run, write

RULE = "exports: {deny: f}"
read_cpio, _ = parsers.TARGETS["cpio"]


@pytest.mark.parametrize("form", ["newc", "crc", "odc"])
def test_members_are_those_that_cpio_lists(form):
    small_tree("t")
    library = lib("t/opt/p/z.so")
    archive = write("a.cpio", cpio_of("t", form))
    members = dict(read_cpio(archive.read_bytes()))
    assert sorted(members) == sorted(run(program("cpio"), "-t", "-F", archive).stdout.splitlines())
    assert members["opt/p/z.so"] == library.read_bytes()
    assert rows(check(RULE, archive)) == ["fail a.cpio!opt/p/z.so f"]


@pytest.mark.parametrize("name", ["a.so", "b.so", "c.so"])
def test_each_hard_link_has_the_data_of_the_last(name):
    library = lib("t/a.so")
    os.link(library, "t/b.so")
    os.link(library, "t/c.so")
    assert len(rows(check(f"files: {name}, {RULE}", write("a.cpio", cpio_of("t"))))) == 1


def test_an_initramfs_is_several_archives():
    for name in "abc":
        lib(f"{name}/{name}.so")
    write("initrd", cpio_of("a") + cpio_of("b", "crc") + gzip.compress(cpio_of("c")))
    assert rows(check(RULE, "initrd")) == [f"fail initrd!{name}.so f" for name in "abc"]


def test_thousands_of_archives_in_a_row():
    write("t/a", "text")
    assert len(read_cpio(cpio_of("t") * 3000)) == 3000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:2000], "cut short"),
        (lambda data: data[: data.rindex(b"070702")], "cut short"),
        (lambda data: data.replace(b"\x7fELF", b"text"), "checksum of a.so"),
        (lambda data: data + b"\x02\x21\x4c\x18 in lz4", "follows the end"),
        (lambda data: data + gzip.compress(b"no archive"), "follows the end"),
    ],
)
def test_damage_is_an_error(damage, cause):
    lib("t/a.so")
    write("a.cpio", damage(cpio_of("t", "crc")))
    assert cause in causes(check(RULE, "a.cpio", partial=True))["a.cpio"]


def test_the_old_binary_form_is_refused():
    lib("t/a.so")
    lib("d/good.so")
    write("d/old", cpio_of("t", "bin"))
    assert "old binary form" in causes(check(RULE, "d", partial=True))["d/old"]


@pytest.mark.parametrize("limit", ["--max-members=3", "--max-expanded=1KiB"])
@pytest.mark.slow
def test_limits(limit):
    small_tree("t")
    lib("t/a.so")
    Path("a.cpio").write_bytes(cpio_of("t"))
    done = cli("check", "-p", "essentials", "a.cpio", limit, status=3)
    assert limit.partition("=")[0] in done.stdout + done.stderr
