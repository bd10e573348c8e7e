"""Stand-ins for the packages and install trees that real projects gate.

GATES is as in real_binaries.
"""

import zipfile
from pathlib import Path

from tests.fixtures.devices import cuda_code
from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    OLD_ORIGIN,
    ORIGIN,
    calling,
    defining,
    exe,
    lib,
    run,
    tar_of,
    wheel,
    write,
)
from tests.gates.real_binaries import (
    BARE,
    BITCOIN_ABIS,
    PIE,
    START,
    STATIC_PIE,
    needing,
    relabel,
    stubs,
)


def arrow(core="", s3="", python="PyList_New", abi="cp311"):
    write("python311.txt", "PyList_New\n_Py_Dealloc\n")
    unexamined = "int lz4_table; __attribute__((weak)) void lz4_inline(void) {}"
    lib(
        "tree/pyarrow/libarrow.so.2100",
        defining("_ZN5arrow5Table4MakeEv") + unexamined + core,
        *BARE,
    )
    lib("tree/pyarrow/libarrow_s3.so.2100", s3, *BARE)
    lib("tree/pyarrow/lib.abi3.so", calling(python), *BARE)
    built = wheel("tree", name="pyarrow")
    return built.rename(built.name.replace("py3-none", f"cp311-{abi}"))


def vllm(padding=0):
    lib("tree/vllm/_C.abi3.so", FUNCTION, *BARE)
    built = wheel("tree", name="vllm")
    with zipfile.ZipFile(built, "a") as archive:
        archive.writestr("vllm/weights.bin", bytes(padding))
    return write(f"dist/{built.name}", built.read_bytes()).parent


def clickhouse(machine=MACHINE, version="GLIBC_2.4", flags=PIE):
    calls, libc = needing(version)
    linked = (START,) if flags == STATIC_PIE else (START + calls, libc)
    relabel(exe("tree/usr/bin/clickhouse", *linked, *BARE, *flags), machine)
    write("control/control", "Package: clickhouse-common-static\nVersion: 1\n")
    members = (
        write("debian-binary", "2.0\n"),
        tar_of("control.tar.gz", "control"),
        tar_of("data.tar.gz", "tree"),
    )
    run("ar", "rcS", "clickhouse.deb", *members)
    return "clickhouse.deb"


def android(page=16384, offset=16384, machine=MACHINE, packed=True):
    pages = f"-Wl,-z,max-page-size={page},-z,common-page-size=4096"
    library = relabel(lib("lib/abi/libapp.so", FUNCTION, *BARE, pages), machine)
    if not packed:
        return "lib"
    entry = zipfile.ZipInfo(str(library))
    padding = (
        offset - 30 - len(entry.filename) - 4
    )  # less the local header, the name and the extra field's header
    entry.extra = b"\x35\xd9" + padding.to_bytes(2, "little") + bytes(padding)
    with zipfile.ZipFile("app.apk", "w") as archive:
        archive.writestr(entry, library.read_bytes())
    return "app.apk"


EMBEDDED = "/opt/datadog-agent/embedded/lib"


def omnibus(path=EMBEDDED, library_path=EMBEDDED, needs="libcrypt.so.1", stray=None):
    crypto = lib("stage/embedded/lib/libcrypto.so.3", FUNCTION, *BARE, *stubs(needs))
    ssl = lib(
        "stage/embedded/lib/libssl.so.3", FUNCTION, *BARE, crypto, f"-Wl,-rpath,{library_path}"
    )
    exe(
        "stage/bin/agent",
        START,
        *BARE,
        ssl,
        f"-Wl,--disable-new-dtags,-rpath,{path},-rpath-link,{ssl.parent}:stubs",
    )
    if stray:
        lib(f"stage/{stray}/libawt.so", FUNCTION, *BARE, *stubs("libX11.so.6"))
    return "stage"


def localai_audio(without=None, move=None, add=None, backend_needs="libnvidia-ml.so.1"):
    loader = lib("package/ld.so", FUNCTION, *BARE, soname=Path(BITCOIN_ABIS[MACHINE][0]).name)
    libc = lib("package/lib/libc.so.6", FUNCTION, *BARE, loader)
    ggml = lib("package/libggml.so.0", FUNCTION, *BARE, libc)
    lib("package/libggml-cpu-x64.so", FUNCTION, *BARE, ggml, *stubs(backend_needs))
    exe("package/grpc-server", START, *BARE, ggml, libc, loader)
    write("package/assets/silero_vad", "weights")
    if without:
        Path("package", without).unlink()
    if move:
        Path("package", move).rename(f"package/lib/{move}")
    if add:
        lib(f"package/lib/{add}", FUNCTION, *BARE)
    return "package"


def localai_nccl(linked=True, shipped="lib", backend="cuda", server="llama-cpp-grpc"):
    write(f"package/{server}", "#!/bin/sh\n")
    nccl = lib(
        f"package/{shipped}/libnccl.so.2.27.3" if shipped else "nccl",
        FUNCTION,
        *BARE,
        soname="libnccl.so.2",
    )
    lib(f"package/lib/libggml-{backend}.so.0.9", FUNCTION, *BARE, *([nccl] if linked else []))
    return "package"


def tvm(runtime="libtvm_runtime.so", path=ORIGIN, needs="libcuda.so.1", add=None):
    sibling = lib(f"tree/tvm/lib/{runtime}", FUNCTION, *BARE, *stubs("libtvm_ffi.so"))
    lib("tree/tvm/lib/libtvm_compiler.so", FUNCTION, *BARE, path, sibling, *stubs(needs))
    if add:
        lib(f"tree/{add}", defining("other"), *BARE)
    return wheel("tree", name="tvm")


CUDA_13 = "sm_75 sm_80 sm_90 sm_100 sm_110 compute_120"
CUDA_12 = "sm_70 sm_80 sm_90 compute_90 sm_100"


def dali(targets=CUDA_13, machine=MACHINE, leaks="test/libdali_test.so"):
    own = defining("daliCreatePipeline", "_ZN4dali6ResizeEv", "_Z4swapRN4dali6TensorE")
    relabel(lib("dali/libdali_kernels.so", own + cuda_code(*targets.split()), *BARE), machine)
    lib(f"dali/{leaks}", defining("jpeg_read_header"), *BARE)
    return "dali"


TELEMETRY = defining("_ZN13opentelemetry5trace4SpanEv")
TWELVE = {"cuda": "12"}

GATES = {
    "arrow-visibility": (
        arrow,
        ("own-functions-only", {"core": defining("LZ4_compress")}),
        ("own-functions-only", {"s3": defining("_ZN3Aws7InitAPIEv")}),
        ("", {"core": TELEMETRY}),
        ("no-opentelemetry", {"core": TELEMETRY, "vars": {"opentelemetry": "off"}}),
        ("python-api", {"python": "PyList_GetItemRef"}),
        ("", {"python": "PyList_GetItemRef", "abi": "cp314t"}),
    ),
    "vllm-wheel-size": (
        vllm,
        ("", {"padding": 1_000_000, "vars": {"limit": "1MiB"}}),
        ("wheel-size", {"padding": 1 << 20, "vars": {"limit": "1MiB"}}),
    ),
    "clickhouse-compatibility": (
        clickhouse,
        ("glibc-x86_64", {"machine": "x86_64", "version": "GLIBC_2.18"}),
        ("glibc-x86_64", {"machine": "x86_64", "version": "GLIBC_PRIVATE"}),
        ("", {"machine": "aarch64", "version": "GLIBC_2.18"}),
        ("glibc-aarch64", {"machine": "aarch64", "version": "GLIBC_2.22"}),
        ("known-machine", {"machine": "riscv64"}),
        ("", {"flags": STATIC_PIE}),
        ("pie", {"flags": ["-no-pie"]}),
        ("pie", {"flags": ["-shared", "-fPIC"]}),
        ("no-search-path", {"flags": [*PIE, ORIGIN]}),
        ("no-search-path", {"flags": [*PIE, OLD_ORIGIN]}),
    ),
    "android-page-size": (
        android,
        ("", {"page": 65536, "packed": False}),
        ("segment-alignment", {"page": 4096}),
        ("segment-alignment", {"page": 4096, "packed": False}),
        ("", {"page": 4096, "machine": "riscv64"}),
        ("apk-alignment", {"offset": 4096}),
    ),
    "omnibus-health": (
        omnibus,
        ("", {"path": "$ORIGIN/../embedded/lib"}),
        ("self-contained", {"path": "/usr/local/lib"}),
        ("self-contained", {"library_path": "/usr/local/lib"}),
        ("self-contained", {"needs": "libz.so.1"}),
        ("self-contained", {"vars": {"prefix": "/opt/chef"}}),
        ("self-contained", {"stray": "embedded/lib"}),
        ("", {"stray": "embedded/jre/lib/amd64"}),
    ),
    "localai-audio-package": (
        localai_audio,
        ("self-contained", {"without": "lib/libc.so.6"}),
        ("self-contained", {"backend_needs": "libgomp.so.1"}),
        ("", {"backend_needs": "libgomp.so.1", "add": "libgomp.so.1"}),
        ("driver-not-bundled", {"add": "libcuda.so.1"}),
        ("layout", {"move": "ld.so"}),
        ("layout", {"move": "assets"}),
        ("cpu-backends-at-root", {"move": "libggml-cpu-x64.so"}),
        ("", {"without": "libggml-cpu-x64.so", "vars": {"cpu_variants": "no"}}),
    ),
    "localai-nccl": (
        localai_nccl,
        ("is-a-backend", {"server": "whisper"}),
        ("nccl-shipped", {"shipped": None}),
        ("nccl-shipped", {"shipped": "vendor"}),
        ("nccl-linked", {"linked": False}),
        ("", {"linked": False, "shipped": None, "vars": {"nccl_header": "absent"}}),
        ("", {"linked": False, "shipped": None, "backend": "cpu"}),
    ),
    "tvm-wheel": (
        tvm,
        ("", {"path": OLD_ORIGIN}),
        ("runtime-shipped", {"runtime": "libtvm_core.so"}),
        ("not-shipped", {"add": "tvm.libs/libLLVM-1a2b3c4d.so.18"}),
        ("not-shipped siblings-resolve", {"add": "tvm/lib/libtvm_ffi.so"}),
        ("no-shared-llvm", {"needs": "libLLVM-18.so"}),
        ("origin-for-siblings", {"path": "-Wl,-rpath,$ORIGIN/../lib"}),
        ("origin-for-siblings siblings-resolve", {"path": "-Wl,-rpath,/build/lib"}),
        ("siblings-resolve", {"needs": "libtvm_extra.so"}),
        ("", {"needs": "libextra.so", "add": "tvm/lib/libextra.so"}),
        ("siblings-resolve", {"needs": "libextra.so", "add": "tvm/lib/elsewhere/libextra.so"}),
        ("one-copy", {"add": "tvm.libs/libtvm_runtime.so"}),
    ),
    "dali-libraries": (
        dali,
        ("own-functions-only", {"leaks": "libdali_operators.so"}),
        ("", {"leaks": "libdali_tf_current.so"}),
        ("targets-cuda13", {"targets": f"{CUDA_13} sm_86"}),
        ("targets-cuda13", {"targets": CUDA_13.removeprefix("sm_75")}),
        ("", {"targets": f"sm_50 sm_60 {CUDA_12}", "machine": "x86_64", "vars": TWELVE}),
        ("targets-cuda12-x86_64", {"targets": CUDA_12, "machine": "x86_64", "vars": TWELVE}),
        ("", {"targets": CUDA_12, "machine": "aarch64", "vars": TWELVE}),
        (
            "targets-cuda12-others",
            {"targets": f"sm_60 {CUDA_12}", "machine": "aarch64", "vars": TWELVE},
        ),
    ),
}
