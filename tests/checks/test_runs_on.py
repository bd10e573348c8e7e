"""`runs_on`: drivers, PTX, kernels and baselines."""

import json
import struct
from pathlib import Path

import pytest

import binaudit
from binaudit import PolicyError
from tests.fixtures.devices import (
    DEVICE,
    compressed_bundle,
    cuda_code,
    embedding,
    fat_binary,
    offload_bundle,
)
from tests.fixtures.workspace import FUNCTION, check, cli, lib, rows, subjects, write

GEMM = "_ZN2ns4gemmIfEEvPT_"


def ptx_unit(*kernels, version=(8, 7), target=80, text=None):
    major, minor = version
    if text is None:
        text = f".version {major}.{minor}\n// .entry commented()\n"
        text += "".join(f".visible .entry {name}(\n) {{ ret; }}\n" for name in kernels)
    payload = text.encode() + bytes(8 - len(text) % 8)
    entry = struct.pack("<HHIQ8xHHI32x", 1, 0x101, 64, len(payload), minor, major, target) + payload
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def verdict(options, path="a.so"):
    return rows(check(f"runs_on: {{{options}}}", path))


def message(options, path="a.so"):
    (finding,) = check(f"runs_on: {{{options}}}", path).findings
    return finding.message


@pytest.mark.slow
def test_ptx_needs_a_driver_as_new_as_itself():
    lib("a.so", embedding(ptx_unit("k")))
    for driver in ("12.8", "12.10", "13", "570", "570.86.10", "900"):
        assert verdict(f"gpus: sm_90, driver: {driver}") == [], driver
    for driver in ("12.1", "12.7", "535", "540"):
        assert verdict(f"gpus: sm_90, driver: {driver}") == ["fail a.so sm_90"], driver
    assert verdict("gpus: sm_90, driver: 567") == ["unknown a.so sm_90"]


def test_a_cubin_cures_new_ptx_only_within_a_major_version():
    lib("a.so", embedding(ptx_unit("k")))
    said = message("gpus: sm_90, driver: 535")
    assert "PTX 8.7" in said and "CUDA 12.8 (570)" in said
    assert "add -gencode arch=compute_90,code=sm_90" in said
    said = message("gpus: sm_90, driver: 11.8")
    assert "build it with CUDA 11.8 or older" in said and "-gencode" not in said


def test_unknown_ptx_is_unknown_and_hides_no_failure():
    lib("a.so", embedding(ptx_unit("k", version=(8, 9)), ptx_unit("k")))
    assert verdict("gpus: sm_90, driver: 13.0") == ["unknown a.so sm_90"]
    assert verdict("gpus: sm_90, driver: 12.2") == ["fail a.so sm_90"]
    assert verdict("gpus: sm_90, driver: 12.8, min_share: 0.5") == []


def test_a_cubin_needs_its_toolkits_major_version():
    lib("a.so", cuda_code("sm_86"))
    assert verdict("gpus: sm_86, driver: 580") == []
    assert "cubins of CUDA 13.0" in message("gpus: sm_86, driver: 12.9")


def test_the_runtime_needs_a_driver_even_in_a_file_without_device_code():
    lib("d/kernels.so", embedding(ptx_unit("k", version=(8, 0))))
    lib("d/host.so", FUNCTION, lib("libcudart.so.13"))
    assert verdict("gpus: sm_90, driver: 12.9", "d") == ["fail d/host.so sm_90"]
    assert verdict("gpus: sm_90, driver: 13.0", "d") == []


def test_native_does_not_count_ptx():
    lib("a.so", embedding(fat_binary("sm_80", "sm_90"), ptx_unit(GEMM)))
    assert verdict("gpus: sm_90") == []
    assert "1 of 2 fat binaries; kernels: ns::gemm" in message("gpus: sm_90, native: true")
    assert verdict("gpus: sm_90, native: true, min_share: 0.5") == []
    assert verdict("gpus: sm_90, native: true, except: 'ns::*'") == []


@pytest.mark.parametrize("pattern", [GEMM, "ns::gemm", "ns::gemm<float>(*", "*gemm*"])
def test_except_takes_each_spelling_of_a_kernel(pattern):
    lib("a.so", embedding(fat_binary("sm_80"), ptx_unit(GEMM, target=90)))
    report = check(f"runs_on: {{gpus: sm_80, except: '{pattern}'}}", "a.so")
    assert subjects(report) == []
    assert "sets aside 1 fat binary" in report.notices[0].message


@pytest.mark.parametrize(
    ("unit", "said"),
    [
        (ptx_unit("k1", "other", target=90), "kernels: other"),
        (ptx_unit(target=90), "no kernel"),
        (ptx_unit(target=90, text=".entry k1("), "cannot be read"),
        (fat_binary("lto_80"), "cannot be read"),
    ],
    ids=["another kernel", "no kernel", "damaged", "lto"],
)
def test_except_needs_every_kernel_to_match(unit, said):
    lib("a.so", embedding(fat_binary("sm_80"), unit))
    assert said in message("gpus: sm_80, except: [k1, twice]")


def test_units_that_are_set_aside_do_not_raise_the_share():
    lib("a.so", embedding(ptx_unit("a"), ptx_unit("b"), ptx_unit("c", target=90)))
    assert verdict("gpus: sm_80, min_share: 0.6") == []
    assert verdict("gpus: sm_80, min_share: 0.6, except: a") == ["fail a.so sm_80"]


def test_kernels_are_named_in_compressed_cubins_and_code_objects():
    bundle = compressed_bundle(offload_bundle("gfx906", "gfx90a"), 3, 1)
    lib("hip.so", embedding(bundle, section=".hip_fatbin"))
    lib("a.so", embedding((DEVICE / "mixed.fatbin").read_bytes()))
    for gpu, path in (("gfx942", "hip.so"), ("sm_75", "a.so")):
        assert "kernels: twice;" in message(f"gpus: {gpu}", path)
        assert verdict(f"gpus: {gpu}, except: twice", path) == []


def test_a_card_with_no_code_at_all_comes_first():
    lib("a.so", embedding(fat_binary("sm_80"), fat_binary("sm_80", "sm_100")))
    findings = check("runs_on: {gpus: [sm_100, sm_90]}", "a.so").findings
    assert [finding.subject for finding in findings] == ["sm_90", "sm_100"]
    assert "no code at all" in findings[0].message


def test_code_that_is_only_data_is_mentioned_and_not_counted():
    data = embedding(fat_binary("sm_90"), section=".rodata")
    lib("a.so", cuda_code("sm_80") + data)
    report = check("runs_on: {gpus: [sm_80, sm_90]}", "a.so")
    assert subjects(report) == ["sm_90"]
    assert "kept as data (sm_90)" in report.notices[0].message


@pytest.mark.slow
def test_gpus_takes_a_list_from_cmake():
    lib("a.so", cuda_code("sm_80"))
    write("p.yaml", "vars: {archs: {}}\nrules: [{id: r, runs_on: {gpus: $(archs)}}]")
    command = ("check", "-p", "p.yaml", "a.so", "-f", "json", "--var")
    done = cli(*command, "archs=80;90a-real;90-virtual;100f;", status=1)
    assert [one["subject"] for one in json.loads(done.stdout)["findings"]] == ["sm_100", "sm_90"]
    done = cli(*command, "archs=80;native", status=2)
    assert "'native' names no GPU" in done.stderr + done.stdout


@pytest.mark.slow
def test_a_baselined_finding_cannot_get_worse():
    def status(*units):
        lib("a.so", embedding(*units))
        return cli("check", "-p", "p.yaml", "a.so", "--baseline", "b.json").returncode

    write("p.yaml", "rules: [{id: r, runs_on: {gpus: sm_80, driver: 12.2}}]")
    lacking = fat_binary("sm_90")
    lib("a.so", embedding(ptx_unit("k"), lacking))
    cli("check", "-p", "p.yaml", "a.so", "--write-baseline", "b.json", status=0)
    assert status(ptx_unit("k"), ptx_unit("new"), lacking) == 0
    assert status(ptx_unit("k"), lacking, lacking) == 1
    assert status(ptx_unit("k", version=(8, 8)), lacking) == 1

    write("b.json", Path("b.json").read_text().replace(', "value": 1}', "}"))
    assert status(ptx_unit("k"), lacking) == 1


def test_a_driver_alone_is_held_against_the_cards_that_the_file_is_for():
    lib("a.so", embedding(ptx_unit("k", target=80), ptx_unit("k", target=90)))
    assert verdict("driver: 12.8") == []
    assert verdict("driver: 535") == ["fail a.so driver"]
    assert "PTX 8.7" in message("driver: 535")
    assert verdict("driver: 567") == ["unknown a.so driver"]
    lib("a.so", cuda_code("sm_86"))
    assert verdict("driver: 580") == []
    assert "cubins of CUDA 13.0" in message("driver: 12.9")


def test_a_driver_alone_counts_the_runtime_and_passes_nothing_unchecked():
    lib("a.so", FUNCTION, lib("sdk/libcudart.so.13"))
    assert verdict("driver: 13.0") == []
    assert "libcudart.so.13" in message("driver: 535")
    assert not check("runs_on: {driver: 535}", lib("plain.so")).complete


@pytest.mark.parametrize("option", ["min_share: 0.5", "native: true", "except: k"])
def test_an_option_about_gpus_needs_them(option):
    with pytest.raises(PolicyError, match=f"'{option.partition(':')[0]}' is about GPUs"):
        check(f"runs_on: {{driver: 535, {option}}}", "a.so")


@pytest.mark.parametrize(
    "path", ["k.sm_{}.fatbin", "sm{}/k.fatbin", "{}/k.fatbin", "tile_80x80_sm_{}.fatbin"]
)
def test_device_files_that_differ_only_in_the_target_are_one_unit(path):
    for number in (80, 90):
        write(f"d/{path.format(number)}", fat_binary(f"sm_{number}"))
    assert verdict("gpus: [sm_80, sm_86, sm_90]", "d") == []
    assert verdict("gpus: [sm_90, sm_100]", "d") == [f"fail d/{path.format(80)} sm_100"]
    assert verdict("gpus: sm_90, driver: 535", "d") == [f"fail d/{path.format(90)} sm_90"]
    write("d/other.sm_80.fatbin", fat_binary("sm_80"))
    assert verdict("gpus: sm_90", "d") == ["fail d/other.sm_80.fatbin sm_90"]


def test_a_device_file_counts_by_its_code_and_not_by_its_name():
    for number in (80, 90):
        write(f"d/k.sm_{number}.fatbin", fat_binary("sm_80"))
    assert "k.sm_90.fatbin" in message("gpus: sm_90", "d")


def test_amd_device_files_are_one_unit_too():
    write("d/k-gfx90a-xnack-.hipfb", offload_bundle("gfx90a:xnack-"))
    write("d/k-gfx942.hipfb", offload_bundle("gfx942"))
    assert verdict("gpus: 'gfx90a;gfx942'", "d") == []


def test_a_file_that_is_named_in_full_must_have_device_code():
    lib("d/a.so", cuda_code("sm_86"))
    lib("d/b.so")
    rule = "files: {}, runs_on: {{gpus: sm_86}}"
    assert rows(check(rule.format("[a.so, b.so]"), "d")) == ["fail d/b.so sm_86"]
    assert rows(check(rule.format("'*.so'"), "d")) == []


@pytest.mark.parametrize(("codec", "oldest"), [("lz4", "12.0"), ("zstd", "12.4")])
def test_compression_counts_for_the_driver(codec, oldest):
    write("old.cubin", (DEVICE / "sm_86.cubin").read_bytes().replace(b"ease 13.0", b"ease 12.9"))
    lib("a.so", embedding(fat_binary("sm_86", cubin=Path("old.cubin").resolve(), codec=codec)))
    assert verdict("driver: 550") == []
    assert verdict("driver: 535") == (["fail a.so driver"] if codec == "zstd" else [])
    (facts,) = binaudit.inspect("a.so")
    assert {row.driver for row in facts.support if row.target == "sm_86"} == {oldest}


@pytest.mark.slow
def test_the_summary_counts_the_runtime_of_a_file_without_device_code():
    def drivers():
        (bundle,) = json.loads(cli("inspect", "d", "-f", "json").stdout)["bundles"]
        return bundle["needs"]["drivers"]

    lib("d/host.so", FUNCTION, lib("libcudart.so.13"))
    assert drivers() == {"any": "13.0"}
    lib("d/kernels.so", embedding(ptx_unit("k", version=(8, 0))))
    assert drivers()["sm_90"] == "13.0"


def test_orin_takes_the_cubins_of_its_family_from_cuda_13_2_on():
    lib("a.so", cuda_code("sm_86"))
    assert verdict("gpus: sm_87") == ["fail a.so sm_87"]
    lib("a.so", embedding((DEVICE / "concat-zstd.fatbin").read_bytes()))
    assert verdict("gpus: sm_87, driver: 13.2") == []
    assert verdict("gpus: sm_87, driver: 13.0") == ["fail a.so sm_87"]


@pytest.mark.parametrize("archs", ["80-real;90", "8.0;9.0+PTX", "8.0 9.0+PTX"])
def test_both_checks_take_the_lists_of_build_systems(archs):
    lib("a.so", cuda_code("sm_80", "sm_90", "compute_90"))
    assert rows(check(f"gpu: {{exactly: '{archs}'}}, runs_on: {{gpus: '{archs}'}}", "a.so")) == []
    lib("a.so", cuda_code("sm_90"))
    assert subjects(check(f"gpu: {{exactly: '{archs}'}}", "a.so")) == ["compute_90", "sm_80"]
    assert verdict(f"gpus: '{archs}'") == ["fail a.so sm_80"]
