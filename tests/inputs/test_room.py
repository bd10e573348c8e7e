"""Large data takes no temporary space, and the code beside it is still found."""

import gzip
import io
import os
import random
import zipfile
from pathlib import Path

import pytest

from binaudit.inputs.sources import Spool
from tests.fixtures.images import docker_save, file, image, oci, tar_bytes
from tests.fixtures.workspace import causes, check, lib, write

RULE = "exports: {deny: f}"
WEIGHTS = b"w" * (17 << 20)


@pytest.fixture
def guilty():
    return lib("a.so").read_bytes()


@pytest.fixture
def room(monkeypatch):
    """The bytes on disk that a temporary file has had after each write."""
    sizes = [0]
    real = Spool.keep

    def keep(spool, pieces):
        source = real(spool, pieces)
        sizes.append(os.fstat(source.file).st_blocks * 512)
        return source

    monkeypatch.setattr(Spool, "keep", keep)
    return sizes


def checkpoint(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("model/data.pkl", "pickle")
        for name, content in members.items():
            archive.writestr(f"model/data/{name}", content)
    return data.getvalue()


def packed(path):
    return write(f"{path}.gz", gzip.compress(Path(path).read_bytes(), 1))


def failing(path):
    report = check(RULE, path)
    assert not causes(report)
    return sorted(finding.file.partition("!")[2] for finding in report.findings)


@pytest.mark.parametrize(
    "make",
    [
        lambda files: oci("i.tar", image(files)),
        lambda files: packed(docker_save("i.tar", image(files))),
        lambda files: packed(write("i.tar", tar_bytes([file("config.json", b"{}"), *files]))),
    ],
    ids=["image", "compressed image", "tarball that starts like one"],
)
@pytest.mark.slow
def test_weights_take_no_room(room, guilty, make):
    files = [
        file("model.safetensors", WEIGHTS),
        file("model.pt", checkpoint(**{"0": WEIGHTS, "1.so": guilty + bytes(1 << 18)})),
        file("table.gz", gzip.compress(random.Random(0).randbytes(17 << 20), 0)),
        file("y.so", guilty),
    ]
    path = make(files)
    assert failing(path) == ["model.pt!model/data/1.so", "y.so"]
    assert max(room) < 3 << 20


def test_large_layers_of_a_compressed_image_apply_in_their_own_order(guilty):
    layers = [[file("w", WEIGHTS), file("a.so", guilty), file(f"{n}.so", guilty)] for n in "bcd"]
    layers[-1].append(file(".wh.b.so"))
    path = packed(oci("i.tar", image(*layers), compress=lambda data: data))
    assert failing(path) == ["a.so", "c.so", "d.so"]


def test_code_that_is_named_like_a_tensor_does_not_pass(guilty):
    data = checkpoint(**{"0": guilty + b"w" * (1 << 20)})
    assert not check(RULE, packed(write("m.tar", tar_bytes([file("m.pt", data)])))).complete


def test_an_unusable_tmpdir_is_named(monkeypatch, guilty):
    path = packed(write("a.tar", tar_bytes([file("a.so", guilty)])))
    monkeypatch.setenv("TMPDIR", "no-such-place")
    assert "no-such-place" in causes(check(RULE, path))["a.tar.gz"]
