"""What is read from inside device code: `kernels`, and its part in `size`, `strings` and `diff`."""

import json
import re

import pytest

from tests.checks.test_runs_on import GEMM, ptx_unit
from tests.fixtures.devices import (
    DEVICE,
    compressed_bundle,
    embedding,
    fat_binary,
    offload_bundle,
)
from tests.fixtures.workspace import audit, check, cli, lib, program, rows, run, subjects, write

SOURCE = """
namespace ops {
template <class T> __global__ void gemm(T *x) { for (int i = 0; i < 99; i++) x[i] /= x[i + 1]; }
template __global__ void gemm(float *);
template __global__ void gemm(double *);
}
__device__ __noinline__ float helper(float x) { return x * 3; }
extern "C" __global__ void plain(float *x) { *x = helper(*x); }
"""


def kernels(path):
    return set(subjects(check("kernels: {deny: '*'}", path)))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["size", "speed"])
def test_kernels_agree_with_cuobjdump(mode):
    flags = ["-arch=sm_80", f"--compress-mode={mode}", "-Xfatbin=-compress-all", "-lineinfo"]
    run(program("nvcc"), "-c", *flags, write("secret-dir/k.cu", SOURCE), "-o", "k.o")
    listed = run(program("cuobjdump"), "-symbols", "k.o").stdout
    theirs = set(re.findall(r"ENTRY\s+(\S+)", listed))
    assert len(theirs) == 3 and kernels("k.o") == theirs
    (finding,) = check("size: {max: 1}", "k.o").findings
    assert re.search(r"largest kernels, uncompressed: ops::gemm .*, plain ", finding.message)
    assert subjects(check("strings: {deny: '.visible .entry plain*'}", "k.o"))


@pytest.mark.parametrize("name", ["concat-zstd", "concat-lz4", "tile"])
def test_the_entries_of_nvcc_13_5_agree_with_cuobjdump(name):
    path = DEVICE / f"{name}.fatbin"
    holder = lib("a.so", embedding(path.read_bytes()))
    listed = run(program("cuobjdump"), "-lelf", "-lptx", "-symbols", holder).stdout
    theirs = {f"sm_{one}" for one in re.findall(r"sm_(\d+)a?\.cubin", listed)}
    theirs |= {f"compute_{one}" for one in re.findall(r"sm_(\d+)a?\.ptx", listed)}
    ours = subjects(check("gpu: {deny: '*', except: tile_90}", path))
    assert theirs and {target.rstrip("a") for target in ours} == theirs
    listed = run(program("cuobjdump"), "-symbols", holder).stdout
    assert kernels(path) == set(re.findall(r"ENTRY\s+(\S+)", listed))
    assert rows(check("runs_on: {gpus: sm_90, driver: 580}", path)) == []


def test_a_card_that_has_only_tile_ir_is_unknown():
    (finding,) = check("runs_on: {gpus: sm_100}", DEVICE / "tile.fatbin").findings
    assert finding.status == "unknown"


@pytest.mark.parametrize("pattern", [GEMM, "ns::gemm", "ns::gemm<float>(*", "re:^ns::gemm$"])
def test_each_spelling_matches(pattern):
    lib("a.so", embedding(ptx_unit(GEMM, "other")))
    assert subjects(check(f"kernels: {{deny: '{pattern}'}}", "a.so")) == [GEMM]
    assert subjects(check(f"kernels: {{allow: '{pattern}'}}", "a.so")) == ["other"]
    assert subjects(check(f"kernels: {{require: '{pattern}'}}", "a.so")) == []


def test_kernels_of_every_target_and_vendor_count():
    bundle = compressed_bundle(offload_bundle("gfx906", "gfx90a"), 3, 1)
    assert kernels(lib("hip.so", embedding(bundle, section=".hip_fatbin"))) == {"twice"}
    assert kernels(lib("data.so", embedding(ptx_unit("k"), section=".rodata"))) == {"k"}


@pytest.mark.parametrize(
    "unit", [ptx_unit(text=".entry k("), fat_binary("lto_80"), b"no fat binary at all"]
)
def test_code_that_cannot_be_read_is_unknown(unit):
    lib("a.so", embedding(unit))
    for options in ("deny: k", "require: k", "exactly: []"):
        found = check(f"kernels: {{{options}}}", "a.so").findings
        assert {finding.status for finding in found} == {"unknown"}


@pytest.mark.parametrize("name", ["mixed.fatbin", "concat-zstd.fatbin"])
def test_strings_expands_device_code(name):
    assert b".address_size" not in (DEVICE / name).read_bytes()
    (finding,) = check("strings: {deny: '.address_size*'}", DEVICE / name).findings
    assert "in the compressed device code for compute_" in finding.message


def test_strings_passes_no_device_code_that_it_could_not_expand():
    lib("a.so", embedding(b"no fat binary at all"))
    (finding,) = check("strings: {deny: '*secret*'}", "a.so").findings
    assert finding.status == "unknown"
    damaged = fat_binary("sm_80", codec="zstd").replace(b"\x28\xb5\x2f\xfd", b"none")
    assert not check("strings: {deny: '*secret*'}", lib("b.so", embedding(damaged))).complete


@pytest.mark.slow
def test_diff_names_a_kernel_that_is_gone():
    local = "_ZN36_GLOBAL__N__{0}_4_k_cu_{0}5localEv"
    old = ("_ZN3ops5scaleEPf", GEMM, local.format("0123abcd"))
    lib("old/a.so", embedding(ptx_unit(*old)))
    lib("new/a.so", embedding(ptx_unit(GEMM.replace("If", "Id"), local.format("4567cdef"))))
    assert "ops::scale(float*)" in cli("diff", "old", "new").stdout
    changes = json.loads(cli("diff", "old", "new", "-f", "json").stdout)["changes"]
    removed = [one for one in changes if (one["check"], one["change"]) == ("kernels", "removed")]
    assert {one["subject"]: one["risk"] for one in removed} == {old[0]: "high", GEMM: "medium"}


@pytest.mark.parametrize("files", ["", "files: a.so, "])
def test_a_waiver_may_name_a_kernel_by_its_short_name(files):
    lib("a.so", embedding(ptx_unit("_Z5scalePf", "_Z5otherPf")))
    policy = f"""
    rules: [{{id: r, kernels: {{deny: '*'}}}}]
    waivers: [{{rule: r, {files}subject: scale, reason: known}}]
    """
    assert subjects(audit(policy, "a.so")) == ["_Z5otherPf"]
