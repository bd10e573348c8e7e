"""`bundle_size`."""

import os

from tests.fixtures.workspace import (
    audit,
    check,
    lib,
    obj,
    run,
    subjects,
    write,
)


def test_bundle_size_counts_nested_ignored_and_linked_files():
    run("ar", "rc", write("d/x.txt", "").with_name("a.a"), obj("a.o"))
    assert subjects(check("files: '*.o', bundle_size: {max: 10}", "d")) == ["size"]
    write("d/big.bin", bytes(99_999))
    assert subjects(audit("ignore: '*.bin'\nrules: [{id: r, bundle_size: {max: 50KB}}]", "d")) == [
        "size"
    ]
    os.symlink(lib("real/b.so").absolute(), write("links/x.txt", "").with_name("b.so"))
    assert subjects(check("bundle_size: {max: 1KiB}", "links/b.so")) == ["size"]
