"""`together`, and how `default` applies it with the other rules of `cuda` and `rocm`."""

from pathlib import Path

import pytest

from tests.fixtures.devices import DEVICE, compressed_bundle, cuda_code, hip_code, offload_bundle
from tests.fixtures.releases import wheel_of
from tests.fixtures.workspace import (
    FUNCTION,
    audit,
    broken_rules,
    check,
    lib,
    rows,
    subjects,
    tar_of,
    wheel,
    write,
    zip_of,
)

CUDA = "together: {toolkit: cuda}"
ROCM = "together: {toolkit: rocm}"
NVRTC = 'const char *opened(void) { return "libnvrtc-builtins.so.12.9"; }'
INDEX = "d/rocblas/library/TensileLibrary_lazy_gfx90a.dat"
CODE = "d/rocblas/library/Kernels.so-000-gfx90a.hsaco"


def needing(library):
    return "-Wl,--no-as-needed", library


def severities(report):
    return {finding.rule: finding.severity for finding in report.findings}


def rocblas():
    lib("d/librocblas.so.5")
    write(INDEX, "an index")
    write(CODE, (DEVICE / "gfx90a.hsaco").read_bytes())


@pytest.mark.parametrize(
    ("builtins", "missing"),
    [
        ("libnvrtc-builtins.so.12.9", []),
        ("libnvrtc-builtins.so.12.8", ["libnvrtc-builtins"]),
        ("libnvrtc-builtins-1a2b3c4d.so.12.9", ["libnvrtc-builtins"]),
        ("libother.so", ["libnvrtc-builtins"]),
    ],
)
def test_nvrtc_opens_its_builtins_by_their_whole_name(builtins, missing):
    lib("d/libnvrtc-0a1b2c3d.so.12.9.86", NVRTC)
    lib(f"d/{builtins}")
    assert subjects(check(CUDA, "d")) == missing


def test_cudnn_needs_the_parts_of_its_own_major_version():
    lib("d/libcudnn.so.8")
    lib("d/libcudnn_ops_infer.so.8")
    lib("d/libcudnn_cnn_infer.so.9")
    findings = check(CUDA, "d").findings
    assert [one.subject for one in findings if one.severity == "error"] == ["libcudnn_cnn_infer"]
    assert "libcudnn_ops_train" in [one.subject for one in findings]


def test_a_companion_may_have_it_and_part_of_a_build_need_not():
    lib("d/libamdhip64.so.7")
    lib("other/libamd_comgr.so.3")
    assert subjects(check(ROCM, "d")) == ["libamd_comgr"]
    assert not check(ROCM, "d", partial=True).findings
    assert not check(ROCM, "d", companions=["other"]).findings


def test_a_declared_dependency_may_have_it():
    lib("d/p/libcudnn.so.9")
    report = check(CUDA, wheel_of("d", "nvidia-cudnn-cu12"))
    assert not report.findings
    assert "nvidia-cudnn-cu12" in report.notices[0].message


def test_a_library_that_is_linked_is_left_to_resolves():
    comgr = lib("d/libamd_comgr-1a2b3c4d.so.2")
    lib("d/libamdhip64-1a2b3c4d.so.6", FUNCTION, *needing(comgr))
    assert rows(check(ROCM, "d")) == []


def test_kernel_data_for_each_card():
    rocblas()
    assert rows(check(ROCM, "d")) == []
    cards = {"rocm_gpus": ["gfx90a", "gfx942"]}
    assert subjects(audit("rocm", "d", vars=cards)) == ["gfx942"]
    write(INDEX.replace("gfx90a", "gfx942"), "an index")
    misnamed = write(CODE.replace("gfx90a", "gfx942"), Path(CODE).read_bytes())
    assert subjects(audit("rocm", "d", vars=cards)) == ["gfx942"]
    write(misnamed, compressed_bundle(offload_bundle("gfx942"), 3, 1))
    assert subjects(audit("rocm", "d", vars=cards)) == []


@pytest.mark.parametrize(("file", "content"), [(INDEX, ""), (CODE, ""), (CODE, "no code")])
def test_an_empty_file_is_no_kernel_data(file, content):
    rocblas()
    write(file, content)
    for bundle in ("d", zip_of("d.zip", "d"), tar_of("d.tgz", "d")):
        assert [one.subject for one in check(ROCM, bundle).findings] == ["any card"]


def test_rocblas_works_without_the_kernels_of_hipblaslt():
    rocblas()
    hipblaslt = lib("d/libhipblaslt.so.1")
    lib("d/librocblas.so.5", FUNCTION, *needing(hipblaslt))
    assert severities(check(ROCM, "d")) == {"r": "warning"}
    lib("d/libengine.so", FUNCTION, *needing(hipblaslt))
    assert severities(check(ROCM, "d")) == {"r": "error"}


@pytest.mark.slow
def test_default_applies_the_toolkit_that_a_package_uses():
    lib("d/p/liba.so")
    plain = audit("default", wheel("d"))
    assert plain.applied == ("essentials", "wheel")
    assert not [rule for rule in plain.rules if rule.id.startswith(("cuda", "rocm"))]
    lib("d/p/libb.so", FUNCTION + hip_code("gfx90a"))
    assert audit("default", wheel("d")).applied == ("essentials", "wheel", "rocm")
    lib("d/p/libb.so", FUNCTION + cuda_code("sm_86"))
    assert audit("default", wheel("d")).applied == ("essentials", "wheel", "cuda")
    assert audit("default", "d").applied == ("essentials",)


def test_default_fails_an_archive_that_lacks_a_part_also_in_a_directory_of_wheels():
    lib("d/libnvrtc.so.12", NVRTC)
    assert broken_rules(audit("default", tar_of("d.tgz", "d"))) == {"cuda-complete"}
    write(f"dist/{wheel('d').name}", wheel("d").read_bytes())
    lib("dist/libstray.so")
    assert broken_rules(audit("default", "dist")) == {"cuda-complete"}


@pytest.mark.parametrize(
    ("policy", "severity"),
    [
        ("default", "warning"),
        ("extends: [default, cuda]", "error"),
        ("extends: [cuda, default]", "error"),
        ("{extends: default, rules: [{id: cuda-stubs-not-shipped, severity: error}]}", "error"),
    ],
)
def test_a_stub_only_warns_until_cuda_is_named(policy, severity):
    lib("d/stubs/libcuda.so", soname="libcuda.so.1")
    report = audit(policy, tar_of("d.tgz", "d"))
    assert severities(report) == {"cuda-stubs-not-shipped": severity}


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        ("/usr/local/cuda/lib64", "search-path-absolute"),
        ("$ORIGIN/stubs", "cuda-toolkit-not-searched"),
    ],
)
def test_a_search_path_into_the_toolkit_is_one_warning(entry, rule):
    lib("d/liba.so", FUNCTION + cuda_code("sm_86"), f"-Wl,-rpath,{entry}")
    assert severities(audit("default", tar_of("d.tgz", "d"))) == {rule: "warning"}


def test_two_directories_of_cupti_are_no_mixture():
    lib("d/lib/cupti/libcupti.so.12")
    lib("d/lib/cupti-blackwell/libcupti.so.13")
    assert rows(audit("cuda", "d")) == []


def test_builds_for_two_versions_of_rocm_are_no_two_copies():
    for version, major in (("64", 6), ("70", 7)):
        hip = lib(f"sdk/libamdhip64.so.{major}")
        lib(f"d/libengine_rocm{version}.so", FUNCTION, *needing(hip))
    assert rows(audit("rocm", "d")) == []


def test_hip_opens_comgr_by_the_name_that_it_holds():
    lib("d/libamdhip64.so.5", 'const char *opened(void) { return "libamd_comgr.so.2"; }')
    lib("d/libamd_comgr.so.3")
    (finding,) = check(ROCM, "d").findings
    assert finding.evidence == ("as libamd_comgr.so.2", "libamd_comgr.so.3 will not do")


def test_in_a_wheel_nvrtc_needs_its_own_builtins_beside_it():
    lib("w/p.libs/libnvrtc.so.12", NVRTC)
    assert severities(check(CUDA, wheel_of("w", "torch"))) == {"r": "error"}
    lib("w/p/libnvrtc-builtins.so.12.9")
    assert severities(check(CUDA, wheel_of("w", "torch"))) == {"r": "warning"}


def test_any_library_of_the_driver_brings_the_cuda_rules():
    lib("w/p/libnvcuvid.so.1")
    assert broken_rules(audit("default", wheel_of("w"))) == {"cuda-driver-not-shipped"}
