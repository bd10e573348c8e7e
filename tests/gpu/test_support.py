"""Which cards and drivers run a file, in `inspect`, the HTML report, `init` and `diff`."""

import json
import struct

import pytest

from tests.fixtures.devices import embedding, fat_binary, hip_code
from tests.fixtures.workspace import audit, cli, lib, subjects, write

BOTH = fat_binary("sm_80", "sm_90")
AMPERE = fat_binary("sm_80")


def ptx(major, minor):
    blob = bytearray(fat_binary("compute_80"))
    struct.pack_into("<HH", blob, 16 + 24, minor, major)
    return bytes(blob)


def build(directory, *fat_binaries):
    lib(f"{directory}/k.so", embedding(*fat_binaries))
    return directory


def support(path):
    (file,) = json.loads(cli("inspect", path, "-f", "json", status=0).stdout)["files"]
    return {row["target"]: row for row in file["support"]}


def changes(old, new):
    found = json.loads(cli("diff", old, new, "-f", "json").stdout)["changes"]
    return {(one["risk"], one["subject"]) for one in found if one["check"] == "runs_on"}


@pytest.mark.slow
def test_the_table_tells_each_way_to_run():
    rows = support(build("d", BOTH, AMPERE))
    ways = [rows[gpu]["runs"] for gpu in ("sm_75", "sm_86", "sm_90")]
    assert ways == ["no", "native", "partial"]
    assert (rows["sm_86"]["driver"], rows["sm_86"]["driver_branch"]) == ("13.0", 580)
    assert "gfx942" not in rows
    for command in (["inspect"], ["check", "-f", "html"]):
        shown = cli(*command, "d").stdout
        assert "H100" in shown and "in part (1 of 2)" in shown and "CUDA 13.0 (580)" in shown


@pytest.mark.slow
def test_the_driver_is_as_new_as_the_ptx_and_the_card():
    rows = support(build("d", ptx(8, 4)))
    assert (rows["sm_90"]["runs"], rows["sm_90"]["driver"]) == ("ptx", "12.4")
    assert rows["sm_100"]["driver"] == "12.8"
    assert support(build("e", ptx(99, 0)))["sm_100"]["driver"] is None


@pytest.mark.slow
def test_amd_cards_and_code_that_cannot_be_read():
    rows = support(lib("amd.so", hip_code("gfx942", "gfx1031")))
    assert [rows[gpu]["runs"] for gpu in ("gfx942", "gfx1031", "gfx90a")] == ["native"] * 2 + ["no"]
    assert "sm_90" not in rows
    assert support(build("d", BOTH, b"no fat binary at all"))["sm_90"]["runs"] == "unknown"


@pytest.mark.slow
def test_a_card_lost_from_part_of_a_library():
    whole = build("whole", BOTH, BOTH, BOTH)
    most = build("most", BOTH, BOTH, AMPERE)
    least = build("least", BOTH, AMPERE, AMPERE)
    for old, new in ((whole, most), (most, least)):
        policy = cli("init", old, status=0).stdout
        assert "REVIEW" not in policy and subjects(audit(policy, old)) == []
        assert subjects(audit(policy, new)) == ["sm_90"]
        assert changes(old, new) == {("high", "sm_90")}
    assert "high: cards lost in part\n    most   sm_90 (H100" in cli("diff", whole, most).stdout
    assert changes(most, whole) == {("low", "sm_90")}


@pytest.mark.slow
def test_newer_ptx():
    old, new = build("old", ptx(8, 7)), build("new", ptx(8, 8))
    assert changes(old, new) == {("high", "driver"), ("high", "PTX 8.8")}
    assert "driver needed\n    new   CUDA 12.8 (570) -> CUDA 12.9" in cli("diff", old, new).stdout
    assert changes(new, old) == {("low", "driver"), ("low", "PTX 8.7")}
    write("first.yaml", cli("init", old, status=0).stdout)
    cli("check", "-p", "first.yaml", old, status=0)
    cli("check", "-p", "first.yaml", new, status=1)


@pytest.mark.slow
def test_a_first_policy_for_bundles_with_unlike_files_of_one_name():
    lib("cpu/k.so")
    policy = cli("init", "cpu", build("gpu", BOTH), status=0).stdout
    assert audit(policy, "cpu", "gpu").exit_code == 0
