"""Payloads, link stubs, and device code that is not registered."""

import struct
import zipfile

import pytest

from binaudit.elf.facts import Facts
from binaudit.errors import InputError
from binaudit.gpu.device import device_code
from binaudit.gpu.nvidia import toolkit_version
from tests.fixtures.devices import (
    DEVICE,
    PTX,
    compressed_bundle,
    cuda_code,
    embedding,
    fat_binary,
    offload_bundle,
)
from tests.fixtures.parsers import window_of
from tests.fixtures.workspace import check, cli, drop_section_headers, lib, rows, subjects, write

CUBIN = (DEVICE / "sm_86.cubin").read_bytes()
CODE_OBJECT = (DEVICE / "gfx90a.hsaco").read_bytes()
NONE = "gpu: {exactly: []}"


def as_data(*blobs):
    return embedding(b"odd" + b"".join(blobs), section=".rodata")


def zip_of(path, members):
    with zipfile.ZipFile(write(path, b""), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_what_nvcc_records_about_each_entry():
    with window_of((DEVICE / "mixed.fatbin").read_bytes()) as window:
        (unit,) = device_code(Facts(window)).units
        entries = {entry.target: entry for entry in unit.entries}
        assert entries["compute_120"].ptx_version == (9, 0)
        assert b".version 9.0" in entries["compute_120"].payload()
        assert toolkit_version(entries["sm_86"]) == (13, 0)
        assert not unit.is_debug


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        *((fat_binary("sm_86", codec=codec), CUBIN) for codec in (None, "lz4", "zstd")),
        (compressed_bundle(offload_bundle("gfx906", "gfx90a"), 3, 1), CODE_OBJECT),
    ],
    ids=["plain", "lz4", "zstd", "bundle"],
)
def test_a_payload_is_expanded_within_a_limit(data, expected):
    with window_of(data) as window:
        entry = device_code(Facts(window)).units[0].entries[-1]
        assert entry.payload() == expected
        with pytest.raises(InputError, match="more than 100 bytes"):
            entry.payload(limit=100)


@pytest.mark.parametrize("codec", [None, "lz4", "zstd"])
def test_a_link_stub_is_no_code_but_a_variable_is(codec):
    stub = fat_binary("sm_75", cubin="empty.cubin", codec=codec)
    variable = fat_binary("sm_80", cubin="variable.cubin", codec=codec)
    assert subjects(check(NONE, lib("a.so", embedding(stub, variable)))) == ["sm_80"]


@pytest.mark.parametrize("has_sections", [True, False])
def test_each_form_is_found_in_data_and_counted_once(has_sections):
    packed = compressed_bundle(offload_bundle("gfx950"), 2, 1)
    blobs = fat_binary("sm_70"), CUBIN, CUBIN, offload_bundle("gfx942"), packed, CODE_OBJECT
    path = lib("a.so", as_data(*blobs))
    if not has_sections:
        drop_section_headers(path)
    findings = check(NONE, path).findings
    assert {finding.subject: finding.evidence[0].split()[1] for finding in findings} == {
        "sm_70": "1",
        "sm_86": "2",
        "gfx942": "1",
        "gfx950": "1",
        "gfx90a:xnack-": "1",
    }


def test_stray_marks_are_no_code():
    marks = [
        struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 64) + b"x" * 64,
        struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 1 << 40),
        b"__CLANG_OFFLOAD_BUNDLE__\0" + b"text" * 8,
        b"CCOB\2\0\1\0" + struct.pack("<I", 40) + b"x" * 40,
        CUBIN[:64],
    ]
    source = as_data(*marks)
    paths = lib("a.so", source), drop_section_headers(lib("b.so", source))
    assert rows(check(NONE, *paths)) == []


def test_data_for_an_unknown_processor_is_unknown():
    lib("a.so", as_data(CODE_OBJECT[:48] + b"\xfe" + CODE_OBJECT[49:]))
    assert rows(check(NONE, "a.so")) == ["unknown a.so gpu"]


def test_runs_on_does_not_count_data():
    lib("d/a.so", cuda_code("sm_80") + as_data(fat_binary("sm_70")))
    write("d/k.ptx", PTX)
    assert rows(check("runs_on: {gpus: sm_80}", "d")) == []


def test_a_bundle_with_only_data_is_unknown_for_the_cards_that_could_run_it():
    write("ptx/k.ptx", PTX)
    lib("cubin/a.so", as_data(fat_binary("sm_90")))
    for bundle in ("ptx", "cubin"):
        result = check("runs_on: {gpus: [sm_80, sm_90, gfx942]}", bundle)
        verdicts = {finding.subject: finding.status for finding in result.findings}
        assert verdicts == {"sm_80": "fail", "sm_90": "unknown", "gfx942": "fail"}


def test_ptx_files_are_inputs():
    write("d/k.ptx", "/*" + "a licence\n" * 500 + "*/" + PTX)
    write("d/session.ptx", "no .version of PTX")
    assert rows(check(NONE, "d")) == rows(check(NONE, "d/k.ptx")) == ["fail d/k.ptx compute_90a"]
    assert "compute_90a" in cli("inspect", "d/k.ptx", status=0).stdout
    zip_of("a.zip", {"k.ptx": PTX})
    assert subjects(check(NONE, "a.zip")) == ["compute_90a"]
    write("future.ptx", PTX.replace("sm_90a", "xy_1"))
    assert rows(check(NONE, "future.ptx")) == ["unknown future.ptx gpu"]


@pytest.mark.slow
def test_a_ptx_file_does_not_join_the_packages_beside_it():
    for name in "ab":
        zip_of(f"dist/{name}.zip", {"liba.so": lib("liba.so").read_bytes()})
    write("dist/k.ptx", PTX)
    assert rows(check(NONE, "dist")) == ["fail dist/k.ptx compute_90a"]
    failed = rows(check("runs_on: {gpus: sm_80}", "dist"))  # once for each bundle
    assert {"fail dist/a.zip sm_80", "fail dist/b.zip sm_80"} <= set(failed)
    cli("check", "-p", "default", "dist", status=0)


def test_onnxruntime_keeps_old_cubins_as_data(published):
    wheel = published("onnxruntime-gpu==1.32.0")
    (finding,) = check("gpu: {deny: sm_70}", wheel).findings
    assert "in 6 pieces of device code kept as data" in finding.evidence
