import bz2
import gzip
import json
import lzma
from pathlib import Path

import pytest

from tests.fixtures import images
from tests.fixtures.images import (
    Layout,
    blob_path,
    docker_files,
    docker_save,
    file,
    hard_link,
    image,
    oci,
    opaque,
    save,
    symlink,
    tar_bytes,
    whiteout,
)
from tests.fixtures.workspace import (
    REPOSITORY,
    calling,
    causes,
    check,
    cli,
    lib,
    program,
    rows,
    run,
    write,
)

RULE = "imports: {deny: forbidden}"


@pytest.fixture
def guilty():
    return Path(lib("build/x.so", calling("forbidden"))).read_bytes()


def failing(path):
    report = check(RULE, path)
    assert not causes(report)
    return sorted(row.split()[1] for row in rows(report))


def error(path):
    return " ".join(causes(check(RULE, path)).values())


@pytest.mark.parametrize("out", ["i", "i.tar", "i.tar.gz"])
@pytest.mark.parametrize("build", [oci, docker_save])
@pytest.mark.slow
def test_what_a_later_layer_hides_is_not_judged(guilty, build, out):
    lower = [file(name, guilty) for name in ("old/a.so", "b.so", "c.so", "usr/lib/d.so")]
    lower += [file("broken.whl", b"PK\3\4\0"), symlink("lib", "usr/lib")]
    upper = [file("old/new.so", guilty), opaque("old"), hard_link("e.so", "b.so")]
    upper += [whiteout("b.so"), whiteout("broken.whl"), whiteout("lib/d.so"), file("c.so", b"x")]
    build(out, image(lower, upper, [file("lib/f.so", guilty)]))
    assert failing(out) == [f"{out}!e.so", f"{out}!old/new.so", f"{out}!usr/lib/f.so"]


@pytest.mark.parametrize("compress", [bytes, bz2.compress, lzma.compress])
def test_layer_compressions(guilty, compress):
    oci("i.tar", image([file("x.so", guilty)], []), compress=compress)
    assert failing("i.tar") == ["i.tar!x.so"]


def test_images_from_umoci_and_skopeo(guilty):
    umoci, skopeo = program("umoci"), program("skopeo")
    run(umoci, "init", "--layout", "i")
    run(umoci, "new", "--image", "i:1")
    run(umoci, "insert", "--rootless", "--image", "i:1", "build/x.so", "/x.so")  # no end mark
    copy = [skopeo, "--insecure-policy", "--tmpdir", ".", "copy", "oci:i:1"]
    run(*copy, "docker-archive:d.tar:app:1")
    run(*copy, "oci-archive:z.tar", "--dest-compress", "--dest-compress-format", "zstd")
    for path in ("i", "d.tar", "z.tar"):
        assert failing(path) == [f"{path}!x.so"]


def test_a_repeated_layer_that_is_a_link(guilty):
    layer = [file("x.so", guilty)]
    files = docker_files(image(layer, [whiteout("x.so")], layer))
    [saved] = json.loads(files.pop("manifest.json"))
    first, saved["Layers"][2] = saved["Layers"][0], "again/layer.tar"
    members = [symlink("again/layer.tar", f"../{first}"), *(file(*one) for one in files.items())]
    write("i.tar", tar_bytes([*members, file("manifest.json", json.dumps([saved]).encode())]))
    assert failing("i.tar") == ["i.tar!x.so"]


def test_an_unpacked_docker_save_with_links_to_its_layers(guilty):
    one = image([file("x.so", guilty)])
    docker_save("i", one)
    Path("i/old").mkdir()
    Path("i/old/layer.tar").symlink_to(f"../{images.digest(one.layers[0])[7:]}/layer.tar")
    assert failing("i") == ["i!x.so"]


def test_several_images_are_named_by_platform_or_tag(guilty):
    layer = [file("x.so", guilty)]
    oci("p.tar", image(layer, architecture="amd64"), image(layer, architecture="arm/v7"))
    assert failing("p.tar") == ["p.tar!linux-amd64!x.so", "p.tar!linux-arm-v7!x.so"]
    docker_save("t.tar", image(layer, tag="team/a:1"), image(layer, [], tag="b:1"))
    assert failing("t.tar") == ["t.tar!a:1!x.so", "t.tar!b:1!x.so"]


@pytest.mark.slow
def test_docker_25(guilty):
    layout = Layout()
    pulled = layout.image(image([file("x.so", guilty)]))
    absent = Layout().image(image([], architecture="s390x"))
    windows = layout.image(image([], os="windows"))
    statement = layout.blob({}, "application/vnd.in-toto+json")
    attestation = layout.manifest(layout.blob({"os": "unknown"}, ""), [statement])
    layout.save("i.tar", layout.index(absent, pulled, windows, attestation))
    assert failing("i.tar") == ["i.tar!x.so"]
    write("p.yaml", f"version: 1\nrules: [{{id: r, {RULE}}}]")
    done = cli("check", "-p", "p.yaml", "i.tar", status=1)
    assert "linux/s390x" in done.stdout + done.stderr
    assert "not for Linux" in done.stdout + done.stderr
    layout.save("none.tar", absent, windows)
    assert "no Linux image" in error("none.tar")


def test_null_manifests_leave_the_docker_manifest(guilty):
    files = Layout().files | {"index.json": b'{"manifests": null}'}
    save("i.tar", files | docker_files(image([file("x.so", guilty)])))
    assert failing("i.tar") == ["i.tar!x.so"]


def test_damage_is_an_error(guilty):
    one = image([file("x.so", guilty)], [file("note", b"right")])
    layout = Layout()
    manifest = layout.image(one, bytes)
    last = blob_path({"digest": images.digest(one.layers[1])})
    layout.files[last] = one.layers[1].replace(b"right", b"wrong")
    assert "layer 2 of 2: corrupt: it does not match" in error(layout.save("a", manifest))
    del layout.files[last]
    assert "layer 2 of 2: it is missing" in error(layout.save("b", manifest))
    write("c.tar", docker_save("c.tar", one).read_bytes().replace(b"right", b"wrong"))
    assert "does not match its digest" in error("c.tar")
    assert "ends inside a file" in error(oci("d", image(one.layers[1][:514])))
    assert "hard link" in error(oci("e", image([hard_link("z", "a")], [file("a", guilty)])))


def test_an_artifact_is_refused(guilty):
    layout = Layout()
    layer = layout.blob(guilty, "application/octet-stream")
    layout.save("i", layout.manifest(layout.blob({}, "application/vnd.oci.empty.v1+json"), [layer]))
    assert "oras pull" in error("i")


def test_a_tar_that_only_looks_like_an_image(guilty):
    save("a.tar.gz", {"manifest.json": b'{"name": "app"}', "blobs/x.so": guilty})
    assert failing("a.tar.gz") == ["a.tar.gz!blobs/x.so"]


def test_files_beside_an_image_are_judged(guilty):
    oci("i", image([file("x.so", guilty)], architecture="amd64"))
    write("i/README", "text")
    assert failing("i") == ["i!x.so"]
    write("i/blobs/y.so", guilty)
    assert failing("i") == ["i!blobs/y.so", "i!linux-amd64!x.so"]


def test_an_image_behind_a_large_file_is_not_taken_for_plain_archives(guilty):
    files = docker_files(image([file("x.so", guilty)]))
    save("i.tar", {"notes": b"text" * 50_000} | files)
    assert "unpack" in error("i.tar")


def test_large_data_is_dropped_and_large_code_kept(guilty):
    large = bytes(2 << 20)
    inner = gzip.compress(tar_bytes([file("y.so", guilty + large)]), 0)
    oci("i", image([file("data", b"w" + large), file("x.so", guilty + large), file("a", inner)]))
    assert failing("i") == ["i!a!y.so", "i!x.so"]


def test_data_is_identified_again_under_the_name_of_a_later_hard_link():
    oci("i.tar", image([file("empty")], [hard_link("liba.so", "empty"), whiteout("empty")]))
    assert "named like a library" in error("i.tar")


def test_data_is_looked_at_under_each_of_its_names(guilty):
    installer = b"echo unpacking; exit\n" + gzip.compress(tar_bytes([file("x.so", guilty)]))
    oci("i.tar", image([file("a.dat", installer), hard_link("b.sh", "a.dat")]))
    assert "a script with a payload" in error("i.tar")


def test_a_directory_is_found_again_after_a_link_comes_or_goes(guilty):
    first = [file("lib/a.so", guilty), symlink("lib", "usr"), file("lib/b.so", guilty)]
    oci("i", image(first, [whiteout("lib")], [file("lib/c.so", guilty)]))
    assert failing("i") == ["i!lib/c.so", "i!usr/b.so"]


@pytest.mark.slow
def test_commands_and_baselines_on_several_platforms(guilty):
    for version in "12":
        layer = [file("x.so", guilty), file("version", version.encode())]
        both = [image(layer, architecture=name) for name in ("amd64", "arm64")]
        oci(f"app-{version}.tar", *(both if version == "1" else both[::-1]))
    write("p.yaml", f"version: 1\nrules: [{{id: r, {RULE}}}]")
    cli("check", "-p", "p.yaml", "app-1.tar", "--write-baseline", "b.json")
    cli("check", "-p", "p.yaml", "app-2.tar", "--baseline", "b.json", status=0)
    for command in ("inspect", "tree"):
        assert "linux-arm64" in cli(command, "app-1.tar").stdout
    write("learnt.yaml", cli("init", "app-1.tar", status=0).stdout)
    cli("check", "-p", "learnt.yaml", "app-2.tar", status=0)


@pytest.mark.slow
def test_a_baseline_for_one_platform_does_not_excuse_another(guilty):
    for version, (amd, arm) in enumerate([(guilty, b"text"), (b"text", guilty)]):
        clean = file("clean.so", Path(lib("build/clean.so")))
        layers = {"amd64": [file("x.so", amd), clean], "arm64": [file("x.so", arm), clean]}
        oci(f"app-{version}.tar", *(image(layers[name], architecture=name) for name in layers))
    write("p.yaml", f"version: 1\nrules: [{{id: r, {RULE}}}]")
    cli("check", "-p", "p.yaml", "app-0.tar", "--write-baseline", "b.json")
    cli("check", "-p", "p.yaml", "app-1.tar", "--baseline", "b.json", status=1)


@pytest.mark.slow
def test_diff_pairs_images_by_platform(guilty):
    amd = image([file("a.so", guilty)], architecture="amd64")
    arm = image([file("b.so", guilty)], architecture="arm64")
    oci("app-1.tar", amd, arm)
    oci("next.tar", arm, amd)
    changes = json.loads(cli("diff", "app-1.tar", "next.tar", "-f", "json").stdout)["changes"]
    assert changes == []


def test_looking_for_an_image_hides_no_damage_to_a_plain_archive():
    cut = lzma.compress(tar_bytes([file("note", b"text")]))[:-4]
    write("outer.tar", tar_bytes([file("cut.tar.xz", cut)]))
    assert "cut short" in error("outer.tar")


@pytest.mark.slow
def test_a_released_baseline_that_names_a_layer_still_accepts_its_finding(guilty):
    baseline = REPOSITORY / "tests/suppress/released/image.json"
    write("binaudit.yaml", "rules: [{id: r, contents: {deny: '*.la'}}]")
    layer = [file("opt/note.la", b"x"), file("opt/x.so", guilty)]
    cli("check", oci("app.tar", image(layer)), "--baseline", baseline, status=0)
    layer.append(file("opt/other.la", b"x"))
    cli("check", oci("app.tar", image(layer)), "--baseline", baseline, status=1)
