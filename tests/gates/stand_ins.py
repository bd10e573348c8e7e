"""Parts for stand-in GPU releases, their witnesses, and the loop over their faults."""

import re
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.fixtures.devices import DEVICE, embedding
from tests.fixtures.workspace import (
    EXAMPLES,
    FUNCTION,
    MACHINE,
    audit,
    broken_rules,
    lib,
    program,
    run,
    write,
)

ELF_MAGIC = b"\x7fELF"


class Fault(NamedTuple):
    """Both functions take the release's root."""

    rule: str  # it must block
    make: Callable
    is_sound: Callable  # the witness: true before the fault is made, and false after


def assert_catches(example, faults, *, pack=Path, good="good", **vars):
    policy = EXAMPLES / f"{example}.yaml"
    report = audit(policy, pack(good), vars=vars)
    assert report.verdict == "pass" and not report.findings, (report.errors, report.findings)
    for witness in {fault.is_sound for fault in faults.values()}:
        assert witness(Path(good)), [name for name in faults if faults[name].is_sound is witness]

    wrong = {}
    for name, fault in faults.items():
        root = Path(shutil.copytree(good, "bad", symlinks=True))
        fault.make(root)
        report = audit(policy, pack(root), vars=vars)
        if fault.is_sound(root):
            wrong[name] = "the witness sees no fault"
        elif report.verdict != "fail" or fault.rule not in broken_rules(report):
            wrong[name] = (report.verdict, report.errors, {one.rule for one in report.findings})
        shutil.rmtree(root)
    assert not wrong, wrong


def cuda_object(name, *flags):
    run(program("nvcc"), "-c", "-Xcompiler", "-fPIC", *flags, DEVICE / "kernel.cu", "-o", name)
    return name


def hip_source():
    """C source that holds Clang's code for gfx906 and gfx90a."""
    return embedding((DEVICE / "mixed.hipfb").read_bytes(), section=".hip_fatbin")


def code_object(out, target):
    flags = ("-O2", "-nogpulib", "-nogpuinc", "--cuda-device-only", "--no-gpu-bundle-output")
    source = ("-x", "hip", DEVICE / "kernel.cu")
    run(program("clang"), *source, *flags, f"--offload-arch={target}", "-o", write(out, b""))
    return Path(out)


def cuda_runtime(published, directory):
    with zipfile.ZipFile(published("nvidia-cuda-runtime", MACHINE)) as archive:
        member = next(name for name in archive.namelist() if "/libcudart.so." in name)
        return write(Path(directory, Path(member).name), archive.read(member))


def machine_library(name):
    """What users have in `machine/`, and the release must not ship."""
    return lib(Path("machine", name), FUNCTION)


def system_library(name):
    return Path(run("gcc", f"-print-file-name={name}").stdout.strip())


def removing(name):
    return lambda root: (root / name).unlink()


def copying(source, name):
    return lambda root: write(root / name, Path(source).read_bytes())


def patching(name, *options):
    return lambda root: run(program("patchelf"), *options, root / name)


def starts(*command, library_path=""):
    try:
        return not run(*command, check=False, env={"LD_LIBRARY_PATH": library_path}).returncode
    except OSError:
        return False


def python_loads(name, library_path=""):
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    return lambda root: starts(sys.executable, "-c", code, root / name, library_path=library_path)


def readelf_lacks(text, name, option="-d"):
    return lambda root: text not in run("readelf", "-W", option, root / name).stdout


def readelf_shows(text, name, option="-d"):
    return lambda root: text in run("readelf", "-W", option, root / name).stdout


def ships_no(soname):
    return lambda root: (
        f"soname: [{soname}" not in run("readelf", "-d", *root.rglob("*.so*")).stdout
    )


def cubins_are(name, *targets):
    def witness(root):
        listed = run(program("cuobjdump"), "-lelf", root / name, check=False).stdout
        return set(re.findall(r"sm_\d+", listed)) == set(targets)

    return witness


def amd_targets(path):
    """By readelf, of each ELF file that lies in this one."""
    parts = Path(path).read_bytes().split(ELF_MAGIC)[1:]
    headers = (run("readelf", "-h", write("part", ELF_MAGIC + part), check=False) for part in parts)
    return {target for header in headers for target in re.findall(r"gfx\w+", header.stdout)}


def code_objects_are(name, *targets):
    return lambda root: amd_targets(root / name) == set(targets)
