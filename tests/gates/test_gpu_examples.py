"""Each example gate for a GPU release passes a stand-in, and fails it after each fault.

A witness that is not binaudit confirms every fault. The stand-ins hold this machine's glibc and
libstdc++, NVIDIA's runtime, and kernels from nvcc and Clang. Small libraries take the names of
those that are too large to fetch.
"""

import re
import shutil
from pathlib import Path

import pytest

from tests.fixtures.devices import hip_code
from tests.fixtures.images import docker_save, image
from tests.fixtures.systems import run_inside, system
from tests.fixtures.workspace import (
    EXAMPLES,
    FUNCTION,
    MAIN,
    ORIGIN,
    audit,
    calling,
    cxx_lib,
    defining,
    exe,
    lib,
    program,
    run,
    wheel,
    write,
)
from tests.gates.stand_ins import (
    Fault,
    amd_targets,
    assert_catches,
    code_object,
    code_objects_are,
    copying,
    cubins_are,
    cuda_object,
    cuda_runtime,
    hip_source,
    machine_library,
    patching,
    python_loads,
    readelf_lacks,
    readelf_shows,
    removing,
    ships_no,
    starts,
    system_library,
)

pytestmark = pytest.mark.slow

USES_LIBSTDCXX = '#include <new>\nextern "C" void *make() { return new (std::nothrow) int; }'
SERVER = """#include <dlfcn.h>
int main(int count, char **arguments) {
    void *plugin = dlopen(arguments[1], RTLD_NOW);
    if (!plugin || !dlsym(plugin, "GetPjrtApi")) return 1;
    int (*start_hip)(void) = dlsym(plugin, "init");
    return start_hip();
}"""


def opening(*names):
    """A program that succeeds if it can open all of them."""
    opened = " && ".join(f'dlopen("{name}", RTLD_NOW)' for name in names)
    return f"#include <dlfcn.h>\nint main(void) {{ return !({opened}); }}"


def test_multi_card_engine(published):
    cudart = cuda_runtime(published, "good")
    cublas = lib("good/libcublas.so.13", FUNCTION, ORIGIN, lib("good/libcublasLt.so.13"))
    hopper, ampere = cuda_object("90.o", "-arch=sm_90"), cuda_object("80.o", "-arch=sm_80")
    debug = cuda_object("debug.o", "-arch=sm_90", "-G")

    def engine(kernels=(hopper,), code=""):
        inputs = (*kernels, cudart, cublas, "-lstdc++", ORIGIN)
        return lambda root: exe(root / "split-2", MAIN + code, *inputs)

    def own_library(code, *inputs):
        return lambda root: lib(root / "libops.so", code, *inputs, cudart, "-lstdc++", ORIGIN)

    def all_start(root):
        return starts(root / "split-2") and starts(root / "split-8")

    engine()(Path("good"))
    shutil.copy("good/split-2", "good/split-8")
    own_library(FUNCTION, hopper)(Path("good"))
    for_hopper = cubins_are("split-2", "sm_90")
    faults = {
        "an engine is not installed": Fault("engines-shipped", removing("split-8"), all_start),
        "its mode is lost": Fault(
            "relocatable-programs-executable",
            lambda root: (root / "split-8").chmod(0o644),
            all_start,
        ),
        "cuBLAS lacks its other half": Fault(
            "dependencies-resolve", removing("libcublasLt.so.13"), all_start
        ),
        "no search path": Fault("runpath-origin", patching("split-2", "--remove-rpath"), all_start),
        "the toolkit is searched": Fault(
            "cuda-toolkit-not-searched",
            patching("libops.so", "--add-rpath", "/usr/local/cuda/lib64"),
            readelf_lacks("/usr/local", "libops.so"),
        ),
        "an engine copies between cards": Fault(
            "no-peer-access",
            engine(code=calling("cudaMemcpyPeerAsync")),
            readelf_lacks("Peer", "split-2", "--dyn-syms"),
        ),
        "a library does": Fault(
            "no-peer-access",
            own_library(calling("cudaDeviceEnablePeerAccess")),
            readelf_lacks("Peer", "libops.so", "--dyn-syms"),
        ),
        "cuBLAS is not linked": Fault(
            "shared-cuda-libraries",
            patching("split-2", "--remove-needed", cublas.name),
            readelf_shows("libcublas", "split-2"),
        ),
        "another card": Fault("one-architecture", engine([ampere]), for_hopper),
        "no kernels": Fault("one-architecture", engine([]), for_hopper),
        "a stale library": Fault(
            "kernels-run", own_library(FUNCTION, ampere), cubins_are("libops.so", "sm_90")
        ),
        "a debug build": Fault(
            "cuda-no-debug-code",
            engine([debug]),
            lambda root: (
                ".debug_info" not in run(program("cuobjdump"), "-elf", root / "split-2").stdout
            ),
        ),
        "the driver is shipped": Fault(
            "cuda-driver-not-shipped",
            copying(machine_library("libcuda.so.1"), "libcuda.so.1"),
            ships_no("libcuda.so"),
        ),
    }
    assert_catches("multi-card-engine", faults, cards=["2", "8"], arch="90")


def test_cuda_sidecar_wheel(published):
    sidecar, runtime = "tvm/lib/libtvm_runtime_cuda.so", "tvm/lib/libtvm_runtime.so"
    driver, cudart = machine_library("libcuda.so.1"), cuda_runtime(published, "machine")
    kernels = cuda_object("80.o", "-arch=sm_80")
    cxx_lib(f"good/{runtime}", USES_LIBSTDCXX, ORIGIN)

    def build(*inputs):
        needed = (f"good/{runtime}", driver, cudart, "-lstdc++")
        return lambda root: lib(root / sidecar, calling("make"), *inputs, *needed, ORIGIN)

    build()(Path("good"))
    with_cuda, without_cuda = python_loads(sidecar, "machine"), python_loads(runtime)
    faults = {
        "no sidecar": Fault("sidecar-shipped", removing(sidecar), with_cuda),
        "an error page in its place": Fault(
            "sidecar-shipped",
            lambda root: write(root / sidecar, "<html>Not found</html>"),
            with_cuda,
        ),
        "no CPU runtime": Fault("wheel-resolves", removing(runtime), with_cuda),
        "no search path": Fault("sidecar-runpath", patching(sidecar, "--remove-rpath"), with_cuda),
        "built without CUDA": Fault(
            "sidecar-needs-driver",
            patching(sidecar, "--remove-needed", driver.name),
            readelf_shows(driver.name, sidecar),
        ),
        "kernels": Fault("sidecar-no-device-code", build(kernels), cubins_are(sidecar)),
        "kernels in another library": Fault(
            "sidecar-no-device-code",
            lambda root: cxx_lib(root / runtime, USES_LIBSTDCXX, kernels),
            cubins_are(runtime),
        ),
        "cuDNN is linked": Fault(
            "sidecar-stays-light", patching(sidecar, "--add-needed", "libcudnn.so.9"), with_cuda
        ),
        "the CPU runtime needs the driver": Fault(
            "cpu-libraries-without-cuda",
            patching(runtime, "--add-needed", driver.name),
            readelf_lacks(driver.name, runtime),
        ),
        "the CPU runtime needs HIP": Fault(
            "cpu-libraries-without-cuda",
            patching(runtime, "--add-needed", "libamdhip64.so.6"),
            without_cuda,
        ),
        "an unrepaired library": Fault(
            "wheel-resolves", patching(runtime, "--add-needed", "libbuild.so.1"), without_cuda
        ),
        "the driver is bundled": Fault(
            "cuda-driver-not-shipped",
            copying(driver, "tvm.libs/libcuda-1a2b3c4d.so.1"),
            ships_no(driver.name),
        ),
    }
    assert_catches("cuda-sidecar-wheel", faults, pack=wheel)


def test_cuda_sidecar_gate_passes_the_published_tvm_wheel(published):
    report = audit(EXAMPLES / "cuda-sidecar-wheel.yaml", published("apache-tvm==0.27.0.post1"))
    assert report.verdict == "pass", (report.errors, report.findings)
    assert any(file.path.endswith("!tvm/lib/libtvm_runtime_cuda.so") for file in report.files)


def test_flavoured_wheel(published):
    main, helper = "mlc_llm/libmlc_llm.so", "libs/libcurl-1a2b3c4d.so.4"
    tvm, hip = machine_library("libtvm.so"), machine_library("libamdhip64.so.7")
    cudart = cuda_runtime(published, "machine")
    ampere, hopper = "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"
    both_nvidia, one_nvidia = cuda_object("both.o", ampere, hopper), cuda_object("one.o", ampere)
    both_amd, one_amd = hip_source(), hip_code("gfx90a")

    def build(code="", *inputs):
        common = (tvm, "-lstdc++", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../libs")
        return lambda root: lib(root / main, FUNCTION + code, *inputs, root / helper, *common)

    def assert_flavour(flavour, make, faults):
        lib(Path(flavour, helper))
        make(Path(flavour))
        cards = {"cuda_gpus": "80;90", "rocm_gpus": ["gfx90a", "gfx906"]}
        assert_catches(
            "flavoured-wheel", faults, pack=wheel, good=flavour, flavour=flavour, **cards
        )

    loads = python_loads(main, "machine")
    faults = {
        "CUDA kernels": Fault("cuda-only-in-its-flavour", build("", one_nvidia), cubins_are(main)),
        "HIP kernels": Fault("rocm-only-in-its-flavour", build(one_amd), code_objects_are(main)),
        "CUDA is linked": Fault(
            "cuda-only-in-its-flavour", build("", cudart), readelf_lacks("libcudart", main)
        ),
        "not repaired": Fault("everything-else-bundled", removing(helper), loads),
        "no search path": Fault("everything-else-bundled", patching(main, "--remove-rpath"), loads),
        "a second TVM": Fault(
            "common-not-bundled", copying(tvm, "libs/libtvm.so"), ships_no("libtvm")
        ),
    }
    assert_flavour("cpu", build(), faults)

    has_both = cubins_are(main, "sm_80", "sm_90")
    faults = {
        "a CPU build": Fault("cuda-architectures", build(), has_both),
        "a card is left out": Fault("cuda-architectures", build("", one_nvidia, cudart), has_both),
        "the runtime is bundled": Fault(
            "cuda-not-bundled", copying(cudart, f"libs/{cudart.name}"), ships_no("libcudart")
        ),
    }
    assert_flavour("cuda", build("", both_nvidia, cudart), faults)

    has_both = code_objects_are(main, "gfx90a", "gfx906")
    faults = {
        "a CPU build": Fault("rocm-architectures", build(), has_both),
        "a card is left out": Fault("rocm-architectures", build(one_amd, hip), has_both),
        "HIP is bundled": Fault(
            "rocm-not-bundled", copying(hip, f"libs/{hip.name}"), ships_no("libamdhip64")
        ),
    }
    assert_flavour("rocm", build(both_amd, hip), faults)


def test_rocm_pjrt_plugin():
    server, plugin = "bin/server", "sandbox/lib/libpjrt_rocm.so"
    rocblas, hipblaslt = "sandbox/lib/rocblas/library", "sandbox/lib/hipblaslt/library"
    tables = (
        f"{hipblaslt}/hipblasltExtOpLibrary.dat",
        f"{hipblaslt}/TensileManifest.txt",
        f"{rocblas}/TensileManifest.txt",
    )
    entry = defining("GetPjrtApi")

    def rocm(name, *needed, code=FUNCTION):
        return lib(f"good/sandbox/lib/{name}", code, ORIGIN, *needed)

    hsa = rocm("libhsa-runtime64.so.1", rocm("libdrm_amdgpu.so.1"))
    hip = rocm("libamdhip64.so.7", hsa, code=opening("libamd_comgr.so.3").replace("main", "init"))
    cxx_lib("good/sandbox/lib/libamd_comgr.so.3", USES_LIBSTDCXX)
    needed = (hip, rocm("librocblas.so.5", hip), rocm("libhipblaslt.so.1", hip))

    def build(code):
        return lambda root: lib(root / plugin, code, ORIGIN, *needed)

    build(entry + hip_source())(Path("good"))
    exe(f"good/{server}", SERVER)
    for table in tables:
        write(f"good/{table}", "a table")
    for directory, card in ((rocblas, "gfx90a"), (rocblas, "gfx906"), (hipblaslt, "gfx90a")):
        code_object(f"good/{directory}/Kernels.so-000-{card}.hsaco", card)
        write(f"good/{directory}/TensileLibrary_lazy_{card}.dat", "an index")

    def serves(root):
        return starts(root / server, root / plugin)

    def has_tables(root):
        return all(starts(program("test"), "-s", root / table) for table in tables)

    def has_kernels(root):
        found = map(amd_targets, (root / rocblas).glob("*.hsaco"))
        return set().union(*found) == {"gfx90a", "gfx906"}

    faults = {
        "no plugin": Fault("program-and-plugin-shipped", removing(plugin), serves),
        "the program's mode is lost": Fault(
            "relocatable-programs-executable", lambda root: (root / server).chmod(0o644), serves
        ),
        "a hidden entry point": Fault(
            "plugin-entry-point", build(f"static {entry}{hip_source()}"), serves
        ),
        "no HSA": Fault("dependencies-in-bundle", removing(f"sandbox/lib/{hsa.name}"), serves),
        "no comgr": Fault("rocm-complete", removing("sandbox/lib/libamd_comgr.so.3"), serves),
        "the machine's ROCm is searched": Fault(
            "rocm-toolkit-not-searched", patching(plugin, "--set-rpath", "/opt/rocm/lib"), serves
        ),
        "the program links HIP": Fault(
            "host-without-rocm", patching(server, "--add-needed", hip.name), serves
        ),
        "a table is missing": Fault("kernel-data-shipped", removing(tables[0]), has_tables),
        "the tables are empty": Fault(
            "kernel-data-whole", lambda root: [write(root / one, "") for one in tables], has_tables
        ),
        "rocBLAS lacks a card": Fault(
            "rocm-complete", removing(f"{rocblas}/Kernels.so-000-gfx906.hsaco"), has_kernels
        ),
        "the plugin lacks one": Fault(
            "plugin-kernels",
            build(entry + hip_code("gfx90a")),
            code_objects_are(plugin, "gfx90a", "gfx906"),
        ),
    }
    assert_catches("rocm-pjrt-plugin", faults, rocm_gpus=["gfx90a", "gfx906"])


def test_empty_image_backend():
    loader, libc, llvm = "lib/ld.so", "lib/libc.so.6", "lib/libLLVM-18.so.1"
    Path("good/lib").mkdir(parents=True)
    shutil.copy(system(), f"good/{loader}")
    for name in ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"):
        shutil.copy(system_library(name), "good/lib")
    cxx_lib(f"good/{llvm}", USES_LIBSTDCXX)
    lib("good/venv/native.so", calling("f"), lib("good/lib/libcurl.so.4"))
    exe("good/venv/python", opening(Path(llvm).name, "/venv/native.so"))

    def runs(root):
        command = (f"/{loader}", "--library-path", "/lib", "/venv/python")
        try:
            return run_inside(*command, root=root).returncode == 0
        except OSError:
            return False

    def relabel_loader(root):
        data = (root / loader).read_bytes()
        write(root / loader, re.sub(rb"(release version 2\.)\d\d", rb"\g<1>99", data))

    def is_one_glibc(root):
        banners = (run(root / loader, "--version").stdout, run(root / libc).stdout)
        return len({re.search(r"version (2\.\d+)", banner)[1] for banner in banners}) == 1

    def link_loader(root):
        (root / loader).unlink()
        (root / loader).symlink_to("/lib/ld-2.31.so")

    faults = {
        "the loader's mode is lost": Fault(
            "loader-starts", lambda root: (root / loader).chmod(0o644), runs
        ),
        "no loader": Fault("loader-starts", removing(loader), runs),
        "only a link to it": Fault("loader-starts", link_loader, runs),
        "the loader of another glibc": Fault("self-contained", relabel_loader, is_one_glibc),
        "no libc": Fault("self-contained", removing(libc), runs),
        "no libgcc": Fault("self-contained", removing("lib/libgcc_s.so.1"), runs),
        "an old libstdc++": Fault(
            "self-contained", lambda root: lib(root / "lib/libstdc++.so.6"), runs
        ),
        "no LLVM": Fault("llvm-shipped", removing(llvm), runs),
        "another LLVM": Fault(
            "self-contained", lambda root: (root / llvm).rename(root / "lib/libLLVM-17.so.1"), runs
        ),
        "a module needs the driver": Fault(
            "starts-without-gpu", patching("venv/native.so", "--add-needed", "libcuda.so.1"), runs
        ),
        "the driver is shipped": Fault(
            "cuda-driver-not-shipped",
            copying(machine_library("libcuda.so.1"), "lib/libcuda.so.1"),
            ships_no("libcuda.so"),
        ),
    }
    assert_catches(
        "empty-image-backend", faults, pack=lambda root: docker_save("i.tar", image(root))
    )
    assert audit(EXAMPLES / "empty-image-backend.yaml", "good").verdict == "pass"
