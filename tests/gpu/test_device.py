import re
import zipfile
from collections import Counter

import pytest

import binaudit
from binaudit.gpu.compatibility import runs
from tests.fixtures.devices import (
    DEVICE,
    compressed_bundle,
    cuda_code,
    embedding,
    fat_binary,
    hip_code,
    offload_bundle,
)
from tests.fixtures.workspace import (
    MAIN,
    check,
    cli,
    drop_section_headers,
    exe,
    lib,
    obj,
    program,
    rows,
    run,
    subjects,
)

MIXED = ["compute_120", "lto_80", "sm_86", "sm_90a", "sm_100f"]


def targets(path):
    (facts,) = binaudit.inspect(path)
    assert "gpu" not in facts.gaps
    return {target.name: target.fat_binaries for target in facts.device_targets}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mixed.fatbin", MIXED),
        ("mixed.hipfb", ["gfx906", "gfx90a:xnack-"]),
        ("gfx90a.hsaco", ["gfx90a:xnack-"]),
        *((f"{target}.cubin", [target]) for target in ("sm_86", "sm_90a", "sm_100f")),
    ],
)
def test_stand_alone_device_files(name, expected):
    assert list(targets(DEVICE / name)) == expected


@pytest.mark.parametrize("build", [lib, exe, obj])
@pytest.mark.slow
def test_embedded_code_without_the_link_step_s_stub(build):
    stubs = fat_binary("sm_75", cubin="empty.cubin"), fat_binary()
    build(
        "a", MAIN + embedding(*stubs, (DEVICE / "mixed.fatbin").read_bytes(), fat_binary("sm_86"))
    )
    assert targets("a") == dict.fromkeys(MIXED, 1) | {"sm_86": 2}
    assert re.search(r"sm_86 +2 +3.8 KiB", cli("inspect", "a", status=0).stdout)


def test_relocatable_code_counts_only_in_an_object():
    source = embedding(fat_binary("sm_90"), section="__nv_relfatbin")
    assert (targets(obj("a.o", source)), targets(lib("a.so", source))) == ({"sm_90": 1}, {})


@pytest.mark.parametrize("has_other_code", [False, True])
def test_a_library_that_missed_the_device_link_is_unknown(has_other_code):
    source = embedding(fat_binary("sm_70"), section="__nv_relfatbin")
    source += "void __cudaRegisterLinkedBinary_k(void);"
    source += "void start(void) { __cudaRegisterLinkedBinary_k(); }"
    if has_other_code:
        source += cuda_code("sm_90")
    rule = "gpu: {deny: sm_70}, runs_on: {gpus: sm_90}"
    assert rows(check(rule, lib("a.so", source))) == ["unknown a.so gpu", "unknown a.so runs_on"]
    device_link = cuda_code("sm_90") + "void __cudaRegisterLinkedBinary_k(void) {}"
    assert rows(check(rule, lib("linked.so", source + device_link))) == []


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("method", [0, 1])
def test_compressed_bundles(version, method):
    bundles = (DEVICE / "mixed.hipfb").read_bytes(), offload_bundle("gfx906", "gfx11-generic")
    packed = b"".join(compressed_bundle(bundle, version, method) for bundle in bundles)
    lib("a.so", embedding(packed, offload_bundle("gfx942"), section=".hip_fatbin"))
    assert targets("a.so") == {"gfx906": 2, "gfx90a:xnack-": 1, "gfx11-generic": 1, "gfx942": 1}


@pytest.mark.parametrize(
    ("section", "blob"),
    [
        (".nv_fatbin", b"a format from the future"),
        (".nv_fatbin", bytes(64)),
        (".nv_fatbin", fat_binary("sm_90")[:-640]),
        (".hip_fatbin", offload_bundle("gfx942")[:-640]),
        (".hip_fatbin", b"CCOB\x09\0\1\0" + bytes(40)),
        (".rocm_kpack_ref", b"elsewhere"),
    ],
    ids=range(6),
)
def test_code_that_cannot_be_read_is_unknown(section, blob):
    lib("a.so", embedding(blob, section=section))
    assert rows(check("gpu: {exactly: []}, runs_on: {gpus: sm_90}", "a.so")) == [
        "unknown a.so gpu",
        "unknown a.so runs_on",
    ]


def test_without_section_headers_only_a_file_with_no_trace_of_device_code_passes():
    paths = (
        drop_section_headers(lib("gpu.so", cuda_code("sm_70"))),
        drop_section_headers(lib("cpu.so")),
    )
    assert rows(check("gpu: {deny: sm_70}", *paths)) == ["fail gpu.so sm_70"]
    assert rows(check("runs_on: {gpus: sm_70}", *paths)) == ["unknown gpu.so runs_on"]


@pytest.mark.parametrize(
    ("target", "yes", "no"),
    [
        ("sm_80", "sm_80 sm_86 sm_89", "sm_75 sm_87 sm_90 gfx942"),
        ("sm_86", "sm_89", "sm_88"),
        ("sm_88", "sm_88", "sm_89"),
        ("gfx90a:xnack+", "gfx90a:xnack+", "gfx90a gfx90a:xnack-"),
        ("gfx11-7-generic", "gfx1170 gfx1172", "gfx1100"),
        ("gfx12-5-generic", "gfx1250 gfx1251", "gfx1200"),
        ("sm_87", "sm_87", "sm_89"),
        ("compute_80", "sm_80 sm_87 sm_120", "sm_75"),
        ("compute_90a", "sm_90", "sm_100"),
        ("sm_100a", "sm_100", "sm_103"),
        ("compute_100f", "sm_100 sm_103", "sm_110 sm_120"),
        ("sm_101", "sm_110", "sm_103"),
        ("lto_80", "", "sm_80"),
        ("gfx9-generic", "gfx900 gfx90c", "gfx908 gfx90a"),
        ("gfx90a:xnack-", "gfx90a gfx90a:xnack-", "gfx90a:xnack+ gfx942"),
    ],
)
def test_what_runs_where(target, yes, no):
    assert [gpu for gpu in f"{yes} {no}".split() if runs(target, gpu)] == yes.split()


def test_runs_on_counts_fat_binaries_and_names_the_flag():
    lib("a.so", embedding(fat_binary("sm_80", "sm_90"), *3 * [fat_binary("sm_80")]))
    (finding,) = check("runs_on: {gpus: [sm_86, sm_90]}", "a.so").findings
    assert (
        "3 of 4 fat binaries" in finding.message
        and "-gencode arch=compute_90,code=sm_90" in finding.message
    )
    assert subjects(check("runs_on: {gpus: sm_90, min_share: 0.25}", "a.so")) == []


def test_runs_on_judges_each_vendor_by_its_own_files():
    lib("d/hip.so", hip_code("gfx942", "gfx99-generic"))
    rule = "runs_on: {gpus: [gfx942, gfx950, sm_90]}"
    assert rows(check(rule, "d")) == ["fail d sm_90", "unknown d/hip.so gfx950"]
    assert rows(check(rule, "d", partial=True)) == ["unknown d/hip.so gfx950"]


@pytest.mark.parametrize(
    ("requirement", "member"),
    [
        ("bitsandbytes==0.50.2", r"_cuda1(18|30)\.so$"),
        ("torch==2.14.1", r"lib(torch_cuda|torch_cuda_linalg)\.so$"),
    ],
)
def test_published_libraries_agree_with_cuobjdump(published, requirement, member):
    cuobjdump = program("cuobjdump")
    with zipfile.ZipFile(published(requirement)) as archive:
        paths = [archive.extract(name) for name in archive.namelist() if re.search(member, name)]
    assert len(paths) == 2
    for path in paths:
        listed = run(cuobjdump, "-lelf", "-lptx", path).stdout
        theirs = Counter(re.findall(r"\.(sm_\d+a?)\.(?:cubin|ptx)", listed))
        ours = Counter()
        for name, count in targets(path).items():  # cuobjdump prints PTX as sm_NN, and drops an `f`
            ours[name.replace("compute", "sm").removesuffix("f")] += count
        assert ours == theirs
