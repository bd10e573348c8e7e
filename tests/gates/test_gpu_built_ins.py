"""The built-ins `cuda` and `rocm` pass a small release, and each rule catches a fault."""

import pytest

from tests.gates.small_releases import assert_gate, data, executable, library, remove, runpath


def searching(rule, *directories):
    return [
        (rule, {"lib/libextra.so": library(path=runpath(f"$ORIGIN:{entry}"))})
        for entry in directories
    ]


def shipping(rule, *names):
    return [(rule, {f"lib/{name}": library()}) for name in names]


@pytest.mark.slow
def test_cuda():
    release = {
        "bin/engine": executable("libcuda.so.1", "libcudart.so.13", path=runpath("$ORIGIN/../lib")),
        "share/stubs/engine.pyi": data,
    }
    names = (
        "libcudart.so.13",
        "libcublas.so.13",
        "libcublasLt.so.13",
        "libcurl.so.4",
        "libnvidia-container.so.1",
    )
    release |= {f"lib/{name}": library() for name in names}
    toolkits = (
        "/usr/local/cuda/lib64",
        "/home/ci/cuda-13.0/lib64",
        "/opt/conda/targets/sbsa-linux/lib",
    )
    changes = [
        *shipping(
            "cuda-driver-not-shipped",
            "libcuda.so.1",
            "libcuda-984fdb42.so.570.133.07",
            "libnvidia-ml.so.1",
        ),
        ("cuda-driver-not-shipped", {"lib/librenamed.so": library(soname="libcuda.so.1")}),
        *shipping("cuda-stubs-not-shipped", "stubs/libcufft.so"),
        *shipping("cuda-stubs-not-shipped", "stubs/libcuda.so.1"),
        *searching("cuda-toolkit-not-searched", *toolkits, "$ORIGIN/stubs"),
        *searching(
            "", "$ORIGIN/../nvidia/cuda_runtime/lib", "$ORIGIN/../cuda/lib64", "/opt/barracuda/lib"
        ),
        *shipping("cuda-one-major", "libcudart.so.12"),
        ("cuda-one-major", {"lib/libextra.so": library("libcudart.so.12")}),
        ("", {"plugins/libcudart.so.13": library()}),  # the same bytes
    ]
    # The tests of the `cuda` check break the rules for copies and for debug code.
    assert_gate("cuda", release, changes, complete=False)


@pytest.mark.slow
def test_rocm():
    release = {
        "bin/engine": executable(
            "libamdhip64.so.7", "libdrm_amdgpu.so.1", path=runpath("$ORIGIN/../lib")
        )
    }
    names = ("libamdhip64.so.7", "libhipblas.so.3", "libamd_comgr.so.3", "libdrm.so.2")
    release |= {f"lib/{name}": library() for name in names}
    changes = [
        *shipping("", "libdrm_amdgpu.so.1", "libhsakmt-1a2b3c4d.so.1.0.6"),
        (
            "rocm-driver-not-shipped",
            {"lib/libdrm_amdgpu.so.1": library(), "lib/libamdhip64.so.7": remove},
        ),
        *shipping("rocm-complete", "libhipblaslt.so.1"),
        *shipping("rocm-stubs-not-shipped", "stubs/librocfft.so"),
        *searching(
            "rocm-toolkit-not-searched", "/opt/rocm-7.0.0/lib", "/home/ci/rocm/lib", "$ORIGIN/stubs"
        ),
        *searching("", "$ORIGIN/../rocm/lib", "/opt/rocksdb/lib"),
        *shipping("", "libamdhip64.so.6"),  # the program does not load it
        ("rocm-one-runtime", {"lib/libextra.so": library("libamdhip64.so.6", "libamdhip64.so.7")}),
        ("", {"plugins/libamdhip64.so.7": library()}),  # the same bytes
    ]
    assert_gate("rocm", release, changes)
