import os

from binaudit.commands.inspection import inspect_inputs
from binaudit.engine.request import Settings
from binaudit.releases.pairing import pair_bundles, pair_files, paired_binaries
from tests.fixtures.workspace import lib, wheel, write


def bundles(*paths):
    return inspect_inputs([str(path) for path in paths], Settings()).bundles


def test_wheels_are_paired_across_a_new_version_and_a_new_platform_tag():
    lib("w/p/a.so")
    old = bundles(
        wheel("w", "manylinux2014_x86_64", name="kept"),
        wheel("w", "manylinux2014_x86_64", name="gone"),
    )
    new = bundles(
        wheel("w", "manylinux_2_28_x86_64", name="fresh", version="2.0"),
        wheel("w", "manylinux_2_28_x86_64", name="kept", version="2.0"),
    )

    def project(bundle):
        return bundle.base_name.split("-")[0]

    pairing = pair_bundles(old, new)
    assert [(project(pair.old), project(pair.new)) for pair in pairing.pairs] == [("kept", "kept")]
    assert [project(bundle) for bundle in pairing.removed] == ["gone"]
    assert [project(bundle) for bundle in pairing.added] == ["fresh"]


def test_files_are_paired_by_path_first_and_then_without_versions():
    for path in ("old/liba.so.1", "old/liba.so.2", "new/liba.so.2", "new/liba.so.3"):
        lib(path)
    os.symlink("liba.so.2", "old/liba.so")
    os.symlink("liba.so.3", "new/liba.so")
    write("old/gone.txt", "")
    write("new/fresh.txt", "")
    (old,), (new,) = bundles("old"), bundles("new")

    files = pair_files(old, new)
    assert [entry.name for entry in files.removed] == ["gone.txt"]
    assert [entry.name for entry in files.added] == ["fresh.txt"]
    assert [(pair.old.inner.name, pair.new.inner.name) for pair in paired_binaries(files)] == [
        ("liba.so.2", "liba.so.2"),
        ("liba.so.1", "liba.so.3"),
    ]
