"""The example gates for GPU releases pass a small release, and each rule catches a fault."""

import shutil
from pathlib import Path

import pytest

import binaudit
from tests.fixtures.devices import cuda_code, hip_code
from tests.fixtures.images import docker_save, image
from tests.fixtures.workspace import (
    EXAMPLES,
    FUNCTION,
    OLD_ORIGIN,
    ORIGIN,
    audit,
    broken_rules,
    calling,
    defining,
    exe,
    lib,
    wheel,
    write,
)

START = "void _start(void) {}"
BARE = ("-nostdlib", "-fno-stack-protector")  # nothing of the host's C library gets in


def stubs(names):
    paths = [Path("link", name) for name in names]
    return [path if path.exists() else lib(path, FUNCTION, *BARE) for path in paths]


def library(*needed, code=FUNCTION, path=ORIGIN, soname=None):
    return lambda out: lib(out, code, *BARE, path, *stubs(needed), soname=soname)


def executable(*needed, code="", path=ORIGIN):
    unresolved = "-Wl,--unresolved-symbols=ignore-all,--export-dynamic"
    return lambda out: exe(
        out, START + code, *BARE, "-fPIE", "-pie", unresolved, path, *stubs(needed)
    )


def opening(name):
    return f'void *dlopen(const char *, int); void *f(void) {{ return dlopen("{name}", 2); }}'


def data(out):
    write(out, "data\n")


def remove(out):
    shutil.rmtree(out) if out.is_dir() else out.unlink()


def runpath(entries):
    return f"-Wl,--enable-new-dtags,-rpath,{entries}"


def assert_gate(policy, release, changes, vars=None, pack=Path, complete=True):
    """`release` maps each path to what builds it.

    A change is the ids that must block, and the paths to redo. Unless `complete` is false, the
    changes must break every rule. Returns the ids that they broke.
    """
    for directory in ("good", "changed"):
        shutil.rmtree(directory, ignore_errors=True)
    for name, build in release.items():
        build(Path("good", name))
    report = audit(policy, pack("good"), vars=vars)
    assert report.verdict == "pass" and not report.findings, (report.errors, report.findings)

    broken = set()
    for number, (ids, files) in enumerate(changes):
        shutil.copytree("good", "changed")
        for name, build in files.items():
            build(Path("changed", name))
        report = audit(policy, pack("changed"), vars=vars)
        assert broken_rules(report) == set(ids.split()), (number, list(files), report.findings)
        assert report.verdict == ("fail" if ids else "pass"), (number, list(files), report.findings)
        broken |= broken_rules(report)
        shutil.rmtree("changed")
    assert not complete or broken == rule_ids(policy, vars)
    return broken


def rule_ids(policy, vars=None):
    return {rule.id for rule in binaudit.load_policy(policy, vars=vars).rules}


@pytest.mark.slow
def test_multi_card_engine():
    cuda = ("libcudart.so.13", "libcublas.so.13", "libcuda.so.1")

    def engine(code="", targets=("sm_90",), needed=cuda, path=ORIGIN):
        return executable(*needed, code=code + (cuda_code(*targets) if targets else ""), path=path)

    def importing(name):
        lib(f"link/lib{name}.so", defining(name), *BARE, soname="libcuda.so.1")
        return engine(calling(name), needed=(f"lib{name}.so", *cuda[:2]))

    peer = "cudaDeviceEnablePeerAccess"
    release = {
        "split-2": engine(),
        "split-8": importing("getpeername"),
        "libcudart.so.13": library(code=defining(peer) + calling("cuCtxEnablePeerAccess")),
        "libcublas.so.13": library("libcublasLt.so.13"),
        "libcublasLt.so.13": library(),
    }
    changes = [
        ("engines-shipped", {"split-8": remove}),
        ("engines-shipped", {"split-8": library(*cuda, code=cuda_code("sm_90"))}),
        ("engines-shipped", {"split-8": data}),
        ("no-peer-access", {"split-2": importing("cudaMemcpyPeerAsync")}),
        ("no-peer-access", {"split-2": importing("cuCtxEnablePeerAccess")}),
        ("no-peer-access", {"libcopy.so": library(code=calling("cuMemcpyPeer"))}),
        (
            "no-peer-access",
            {"split-2": engine(defining(peer) + calling(peer))},
        ),  # linked statically
        ("", {"split-2": engine(defining(peer))}),  # linked statically, and never called
        ("runpath-origin", {"split-2": engine(path=runpath("$ORIGIN:/usr/local/cuda/lib64"))}),
        ("runpath-origin", {"split-2": engine(path=OLD_ORIGIN)}),
        ("shared-cuda-libraries", {"split-2": engine(needed=cuda[1:])}),
        ("libraries-beside-engines", {"libcudart.so.13": remove, "lib/libcudart.so.13": library()}),
        ("libraries-beside-engines", {"libcublasLt.so.13": remove}),
        ("one-architecture", {"split-2": engine(targets=["sm_86"])}),
        ("", {"split-2": engine(targets=["sm_90", "compute_90"])}),
        ("one-architecture", {"split-2": engine(targets=[])}),
        ("driver-not-shipped", {"libcuda.so.1": library()}),
    ]
    assert_gate(
        EXAMPLES / "multi-card-engine.yaml", release, changes, {"cards": ["2", "8"], "arch": "90"}
    )


@pytest.mark.slow
def test_cuda_sidecar_wheel():
    sidecar, runtime = "tvm/lib/libtvm_runtime_cuda.so", "tvm/lib/libtvm_runtime.so"
    needed = ("libtvm_runtime.so", "libcudart.so.13", "libcuda.so.1")
    heavy = (
        "libcublasLt.so.13",
        "libcudnn_ops.so.9",
        "libnccl.so.2",
        "libnvToolsExt.so.1",
        "libLLVM-18.so",
    )
    cuda = (
        "libcuda.so.1",
        "libcudart-1a2b3c4d.so.13.0",
        "libnvrtc.so.13",
        "libtvm_runtime_cuda.so",
    )
    release = {
        sidecar: library(*needed),
        runtime: library("libcurl.so.4", "libcups.so.2", "libnvme.so.1"),
    }
    changes = [
        ("sidecar-shipped", {sidecar: remove}),
        ("sidecar-needs-driver", {sidecar: library(*needed[:2])}),
        (
            "sidecar-runpath",
            {sidecar: library(*needed, path=runpath("$ORIGIN:/usr/local/cuda/lib64"))},
        ),
        ("sidecar-no-device-code", {sidecar: library(*needed, code=cuda_code("compute_80"))}),
        *(("sidecar-stays-light", {sidecar: library(*needed, name)}) for name in heavy),
        *(("cpu-libraries-without-cuda", {runtime: library(name)}) for name in cuda),
    ]
    assert_gate(EXAMPLES / "cuda-sidecar-wheel.yaml", release, changes, pack=wheel)


def test_cuda_sidecar_gate_passes_the_published_tvm_wheel(published):
    report = audit(EXAMPLES / "cuda-sidecar-wheel.yaml", published("apache-tvm==0.27.0.post1"))
    assert report.verdict == "pass", (report.errors, report.findings)
    assert any(file.path.endswith("!tvm/lib/libtvm_runtime_cuda.so") for file in report.files)


@pytest.mark.slow
def test_flavoured_wheel():
    policy, main = EXAMPLES / "flavoured-wheel.yaml", "mlc_llm/libmlc_llm.so"
    common = ("libtvm.so", "libtvm_runtime.so", "libtvm_ffi.so", "libvulkan.so.1")
    cuda = (
        "libcuda.so.1",
        "libcudart.so.13",
        "libnvrtc.so.13",
        "libcublas.so.13",
        "libcublasLt.so.13",
    )
    rocm = ("libamdhip64.so.7", "libhsa-runtime64.so.1", "librocm_smi64.so.1", "librccl.so.1")
    lookalikes = ("libcurl-1a2b3c4d.so.4", "librocksdb-1a2b3c4d.so.9")
    targets = ("sm_80", "sm_90a", "sm_100f", "sm_120")

    def module(*needed, code=FUNCTION):
        return library(
            *common, *lookalikes, "libz.so.1", *needed, code=code, path=runpath("$ORIGIN/../libs")
        )

    def bundling(rule, names):
        return [(rule, {f"libs/{name}": library()}) for name in names]

    def flavour(name, build, changes):
        release = {main: build} | {f"libs/{name}": library() for name in lookalikes}
        return assert_gate(policy, release, changes, {"flavour": name}, wheel, complete=False)

    cpu_changes = [
        *bundling("common-not-bundled", common),
        ("everything-else-bundled", {main: module("libssl.so.3")}),
        (
            "everything-else-bundled",
            {main: module("libssl.so.3"), "out-of-reach/libssl.so.3": library()},
        ),
        ("cuda-only-in-its-flavour", {main: module("libcudart.so.13")}),
        ("cuda-only-in-its-flavour", {"libs/libcuda.so.1": library()}),
        ("rocm-only-in-its-flavour", {main: module("libamdhip64.so.7")}),
    ]
    cuda_changes = [
        *bundling("cuda-not-bundled", (*cuda, "libcudart-1a2b3c4d.so.13.0")),
        *(
            ("cuda-architectures", {main: module(*cuda, code=cuda_code(*set(targets) - {t}))})
            for t in targets
        ),
        ("cuda-architectures", {main: module(*cuda)}),
        (
            "rocm-only-in-its-flavour",
            {main: module(*cuda, "librccl.so.1", code=cuda_code(*targets))},
        ),
    ]
    rocm_changes = [
        *bundling("rocm-not-bundled", rocm),
        ("cuda-only-in-its-flavour", {main: module(*rocm, "libcuda.so.1")}),
    ]
    broken = flavour("cpu", module(), cpu_changes)
    broken |= flavour("cuda", module(*cuda, code=cuda_code(*targets)), cuda_changes)
    broken |= flavour("rocm", module(*rocm, code=hip_code("gfx942")), rocm_changes)
    assert broken == rule_ids(policy, {"flavour": "cpu"})


def test_rocm_pjrt_plugin():
    plugin, hip, entry = (
        "sandbox/lib/libpjrt_rocm.so",
        "sandbox/lib/libamdhip64.so.7",
        defining("GetPjrtApi"),
    )
    tables = (
        "sandbox/lib/hipblaslt/library/hipblasltExtOpLibrary.dat",
        "sandbox/lib/hipblaslt/library/TensileManifest.txt",
        "sandbox/lib/rocblas/library/TensileManifest.txt",
    )
    reaching = runpath("$ORIGIN:$ORIGIN/../sandbox/lib")
    opens_comgr = library("libhsa-runtime64.so.1", code=opening("libamd_comgr.so.3"))
    release = {
        "bin/server": executable("librocksdb.so.9", "libc.so.6"),
        "bin/librocksdb.so.9": library(),
        plugin: library("libamdhip64.so.7", code=entry),
        hip: library("libhsa-runtime64.so.1"),
        "sandbox/lib/libhsa-runtime64.so.1": library(),
    } | dict.fromkeys(tables, data)
    changes = [
        ("program-and-plugin-shipped", {plugin: remove}),
        ("program-and-plugin-shipped", {"bin": remove}),
        (
            "plugin-entry-point",
            {plugin: library(code=f'__attribute__((visibility("hidden"))) {entry}')},
        ),
        # Outside the sandbox, ROCm's libraries count as the host's.
        (
            "sandbox-shipped host-without-rocm",
            {"sandbox": lambda out: out.rename(out.with_name("rocm"))},
        ),
        *(("kernel-data-shipped", {table: remove}) for table in tables),
        ("dependencies-in-bundle", {hip: opens_comgr}),
        ("", {hip: opens_comgr, "sandbox/lib/libamd_comgr.so.3": library()}),
        ("dependencies-in-bundle", {"sandbox/lib/libhsa-runtime64.so.1": remove}),
        (
            "no-system-rocm",
            {hip: library("libhsa-runtime64.so.1", path=runpath("/opt/rocm/lib:$ORIGIN"))},
        ),
        ("host-without-rocm", {"bin/server": executable("libamdhip64.so.7", path=reaching)}),
        ("host-without-rocm", {"bin/librocksdb.so.9": library("libpjrt_rocm.so", path=reaching)}),
    ]
    assert_gate(EXAMPLES / "rocm-pjrt-plugin.yaml", release, changes)


@pytest.mark.slow
def test_empty_image_backend():
    no_path, llvm, module = "-Wl,--enable-new-dtags", "lib/libLLVM-18.so.1", "venv/native.so"
    release = {
        "venv/bin/python": executable("libc.so.6", path=no_path),
        module: library("libcurl.so.4", "libcups.so.2", "libc.so.6", path=no_path),
        llvm: library("libstdc++.so.6", "libc.so.6", path=no_path),
    } | {
        f"lib/{name}": library()
        for name in ("libc.so.6", "libstdc++.so.6", "libcurl.so.4", "libcups.so.2")
    }
    changes = [
        ("llvm-shipped", {llvm: remove}),
        ("llvm-shipped", {llvm: data}),
        ("llvm-shipped", {llvm: remove, "venv/lib/libLLVM-18.so.1": library()}),
        ("", {llvm: remove, "lib/libLLVM.so.19.1": library()}),
        ("self-contained", {"lib/libc.so.6": remove}),
        ("self-contained", {"lib/libc.so.6": library(code=opening("libgcc_s.so.1"))}),
        ("self-contained", {module: library(code=opening("libLLVM-17.so.1"))}),
        ("", {module: library(code=opening("libLLVM-18.so.1"))}),
        ("self-contained", {"lib/libstdc++.so.6": remove, "libstdc++.so.6": library()}),
        (
            "starts-without-gpu",
            {module: library("libcudart.so.13"), "lib/libcudart.so.13": library()},
        ),
        ("starts-without-gpu self-contained", {module: library("libcuda.so.1")}),
        ("starts-without-gpu self-contained", {module: library("libamdhip64.so.7")}),
        ("driver-not-shipped", {"lib/libcuda.so.1": library()}),
        ("driver-not-shipped", {"lib/libamdhip64.so.7": library()}),
    ]
    policy = EXAMPLES / "empty-image-backend.yaml"
    assert_gate(policy, release, changes, pack=lambda root: docker_save("i.tar", image(root)))
    assert audit(policy, "good").verdict == "pass"
