"""The merge of layers, against `umoci unpack`. BINAUDIT_TEST_STACKS=500 tries more stacks."""

import os
import random
from pathlib import Path

import pytest

from binaudit.inputs.content import Content
from binaudit.inputs.identify import CONTAINER_IMAGE
from binaudit.inputs.members import Budget
from binaudit.inputs.model import Limits
from binaudit.inputs.sources import Spool
from tests.fixtures.images import directory, file, hard_link, image, oci, opaque, symlink, whiteout
from tests.fixtures.workspace import program, run

STACKS = int(os.environ.get("BINAUDIT_TEST_STACKS", "8"))


def merged(layout):
    found = {}
    with Spool() as spool:
        content = Content.of_directory(layout, layout, spool)
        [only] = CONTAINER_IMAGE.members(content, Budget(Limits()))
        for member in only.part.members():
            if member.type == "file":
                found[member.name] = (b"".join(member.source.pieces()), member.mode)
            elif member.type == "hard link":
                found[member.name] = found[member.link_target]
            else:
                found[member.name] = member.link_target
    return found


def unpacked(root):
    found = {}
    for parent, directories, files in os.walk(root):
        for path in (Path(parent, name) for name in directories + files):
            name = str(path.relative_to(root))
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_dir():
                found[name] = ""
            else:
                found[name] = (path.read_bytes(), path.stat().st_mode & 0o777)
    return found


def random_stack(chance):
    """Few names, so that they collide. `f` and `g` are never parents, which umoci would refuse."""

    def folder(least=0):
        return chance.choices("abc", k=chance.randint(least, 2))

    def path(names):
        return "/".join([*folder(), chance.choice(names)])

    def random_member():
        kind = chance.randrange(12)
        if kind < 4:
            name = path("fg" * 12 + "a")
            return file(name, b"%d" % chance.getrandbits(32), chance.choice([0o644, 0o755]))
        if kind < 6:
            return directory(path("abcf"))
        if kind < 8:
            target = chance.choice(["", "/", "../"]) + "/".join(folder(1))
            return symlink(path("abcg"), target)
        if kind < 10:
            return whiteout(path("abcfg"))
        return opaque("/".join([".", *folder()]))

    layers, files = [], []
    for _ in range(chance.randint(2, 4)):
        layer = [hard_link(path("fg"), name) for name in files[-1:] if chance.random() < 0.5]
        layer += [random_member() for _ in range(chance.randint(1, 8))]
        files = [record.name for record, data in layer if data]
        layers.append(layer)
    return layers


@pytest.mark.parametrize("seed", range(STACKS))
def test_random_layers_merge_as_umoci_unpacks_them(seed):
    umoci = program("umoci")
    chance = random.Random(seed)
    for attempt in range(20):  # umoci refuses some, such as a hard link to a deleted file
        layout = f"layout{attempt}"
        oci(layout, image(*random_stack(chance)))
        unpack = ["unpack", "--rootless", "--image", f"{layout}:latest", f"out{attempt}"]
        if run(umoci, *unpack, check=False).returncode == 0:
            assert merged(layout) == unpacked(f"out{attempt}/rootfs")
            return
    pytest.fail("umoci unpacked none")
