"""Stand-ins for the trees of real projects that gate names, links and versions.

GATES is as in real_binaries.
"""

from pathlib import Path

from tests.fixtures.workspace import FUNCTION, lib, tar_of
from tests.gates.real_binaries import BARE, relabel

CUDNN_PARTS = (
    "adv cnn engines_precompiled engines_runtime_compiled engines_tensor_ir graph heuristic ops"
)
CUDNN = ["libcudnn", *(f"libcudnn_{part}" for part in CUDNN_PARTS.split())]


def android(soname="libfoo.so", link=None):
    lib("system/lib64/libfoo.so", FUNCTION, *BARE, soname=soname)
    if link:
        Path("system/lib64", link).symlink_to("libfoo.so")
    return "system"


def cudnn(members=CUDNN, last_version="9.1.0", last_directory="lib", opens=False):
    opener = 'void *dlopen(char *, int); void *f(void) { return dlopen("libcudnn.so.9", 2); }'
    lib("package/lib/libggml-cuda.so", opener if opens else FUNCTION, *BARE)
    for name in members:
        is_last = name == CUDNN[-1]
        directory = Path("package", last_directory if is_last else "lib")
        file = f"{name}.so.{last_version if is_last else '9.1.0'}"
        lib(directory / file, FUNCTION, *BARE, soname=f"{name}.so.9")
        (directory / f"{name}.so.9").symlink_to(file)
    return "package"


def python_standalone(triple="x86_64_v3", machine="x86_64", link="libpython3.13.so.1.0"):
    relabel(lib("tree/python/lib/libpython3.13.so.1.0", FUNCTION, *BARE), machine)
    Path("tree/python/lib/libpython3.13.so").symlink_to(link)
    return tar_of(f"cpython-3.13.1+20250115-{triple}-unknown-linux-gnu-install_only.tar.gz", "tree")


GATES = {
    "android-soname": (
        android,
        ("soname-is-file-name", {"soname": "libbar.so"}),
        ("soname-is-file-name", {"soname": "libfoo.so.1", "link": "libfoo.so.1"}),
    ),
    "localai-cudnn": (
        cudnn,
        ("", {"members": []}),
        ("", {"opens": True}),
        ("cudnn-shipped-if-opened", {"members": [], "opens": True}),
        ("cudnn-whole", {"members": CUDNN[:2]}),
        ("cudnn-whole", {"last_version": "9.2.0"}),
        ("cudnn-whole", {"last_directory": "venv/nvidia/cudnn/lib"}),
    ),
    "python-standalone": (
        python_standalone,
        ("", {"triple": "aarch64", "machine": "aarch64"}),
        ("machine-of-the-triple", {"triple": "aarch64"}),
        ("machine-of-the-triple", {"triple": "armv7"}),
        ("no-dangling-links", {"link": "/install/lib/libpython3.13.so.1.0"}),
    ),
}
