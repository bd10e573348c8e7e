"""binaudit and its peers on published wheels."""

import os
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import (
    BINAUDIT,
    COMPLETE_STATUSES,
    REPOSITORY,
    WORK,
    check,
    heading,
    is_selected,
    measure,
    parse_options,
    peer,
    row,
    without_cpu,
)
from tests.fixtures.published import Unavailable, fetch

RUNS = 9
ABIDIFF_STATUSES = (*COMPLETE_STATUSES, 4, 12)  # changed, and changed incompatibly
SHELL_LOOP = (
    'for f; do nm -D --undefined-only "$f" | grep "cuda.*Peer"; '
    'readelf -d "$f" | grep RUNPATH; done; true'
)
TEN_IMPORTS = "system, fork, execv, dlopen, getenv, setlocale, sigaction, realpath, chroot, waitpid"
HARDENING = (
    "{id: r, on_unknown: warn, hardening: {require: [pie, nx, relro, bind_now, canary, fortify]}}"
)


@dataclass(frozen=True, kw_only=True)
class Peer:
    name: str
    program: str | None  # None if it is not installed
    arguments: list


@dataclass(frozen=True, kw_only=True)
class Case:
    arguments: list  # binaudit's
    peer: Peer
    target: float | None = None  # the ratio aimed for: our time over the peer's
    statuses: tuple = COMPLETE_STATUSES


IMPORT_LIEF = Peer(name="`import lief`", program=sys.executable, arguments=["-c", "import lief"])


def libraries(requirement, part=".so"):
    """Unpacks the wheel's members whose file names hold `part`."""
    home = WORK / requirement
    paths = []
    with zipfile.ZipFile(fetch(requirement)) as archive:
        for name in archive.namelist():
            path = home / name
            if part not in path.name:
                continue
            if not path.exists():
                archive.extract(name, home)
            paths.append(path)
    return paths


def scipy_libraries():
    return libraries("scipy==1.17.0")


def torch_cuda_library():
    return libraries("torch==2.14.1", "libtorch_cuda.so")


def headline(paths):
    return ["check", "-p", REPOSITORY / "policies/examples/headline.yaml", *paths]


def small_library():
    paths = libraries("pyzmq==27.0.0", "_zmq.cp")
    return Case(arguments=headline(paths), peer=IMPORT_LIEF, target=1.5)


def large_library():
    paths = libraries("jax-rocm7-pjrt==0.12.0", "xla_rocm_plugin.so")
    return Case(arguments=headline(paths), peer=IMPORT_LIEF, target=1.8)


def against_a_shell_loop():
    paths = scipy_libraries()
    arguments = ["-c", SHELL_LOOP, "loop", *paths]
    loop = Peer(name="`nm` and `readelf` loop", program="sh", arguments=arguments)
    return Case(arguments=headline(paths), peer=loop, target=0.5)


def against_a_lister():
    paths = scipy_libraries()
    arguments = ["-nr", "-gs", "cuda.*Peer", *paths]
    scanelf = Peer(name="`scanelf`", program=peer("scanelf"), arguments=arguments)
    return Case(arguments=headline(paths), peer=scanelf)


def hardening():
    paths = scipy_libraries()
    checksec = Peer(name="`checksec.py`", program=peer("checksec"), arguments=["--json", *paths])
    return Case(arguments=check(HARDENING, *paths), peer=checksec, target=1)


def platform(requirement, target):
    path = fetch(requirement)
    show = Peer(name="`auditwheel show`", program=peer("auditwheel"), arguments=["show", path])
    return Case(arguments=check("{id: r, platform: true}", path), peer=show, target=target)


def wheel_with_no_policy():
    path = fetch("scipy==1.17.0")
    show = Peer(name="`auditwheel show`", program=peer("auditwheel"), arguments=["show", path])
    return Case(arguments=["check", path], peer=show, target=0.15)


def cost_of_cpu(requirement):
    path = fetch(requirement)
    other = Peer(name="Without the CPU check", program=BINAUDIT, arguments=without_cpu(path))
    return Case(arguments=["check", path], peer=other, target=1.5)


def library_with_no_policy():
    paths = libraries("pyzmq==27.0.0", "_zmq.cp")
    return Case(arguments=["check", *paths], peer=IMPORT_LIEF, target=1.8)


def gpu():
    paths = torch_cuda_library()
    cuobjdump = Peer(
        name="`cuobjdump -lelf -lptx`",
        program=peer("cuobjdump"),
        arguments=["-lelf", "-lptx", *paths],
    )
    arguments = check("{id: r, gpu: {require: sm_90}}", *paths)
    return Case(arguments=arguments, peer=cuobjdump, target=0.15)


def kernels():
    paths = torch_cuda_library()
    cuobjdump = Peer(
        name="`cuobjdump -symbols`", program=peer("cuobjdump"), arguments=["-symbols", *paths]
    )
    arguments = check('{id: r, kernels: {deny: "*debug_dump*"}}', *paths)
    return Case(arguments=arguments, peer=cuobjdump, target=1)


def calls():
    arguments = check('{id: r, calls: {deny: "cu*Peer*"}}', *torch_cuda_library())
    return Case(arguments=arguments, peer=IMPORT_LIEF)


def stripped_calls():
    (path,) = libraries("xgboost==3.2.0", "libxgboost.so")
    stripped = path.with_name("stripped.so")
    if not stripped.exists():
        subprocess.run(["x86_64-linux-gnu-strip", path, "-o", stripped], check=True)
    arguments = check('{id: r, calls: {deny: "cu*Peer*"}}', stripped)
    return Case(arguments=arguments, peer=IMPORT_LIEF, target=5)


def two_releases():
    """Two builds of a large library with DWARF: pyenv's libpython, unless others are named."""
    if named := os.environ.get("BINAUDIT_BENCH_RELEASES"):
        return named.split(os.pathsep)
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    found = [
        max(versions.glob(f"{version}.*/lib/libpython{version}.so.1.0"), default=None)
        for version in ("3.11", "3.12")
    ]
    if None in found:
        raise Unavailable("needs pyenv's Python 3.11 and 3.12, or BINAUDIT_BENCH_RELEASES=OLD:NEW")
    return found


def compatible():
    old, new = two_releases()
    abidiff = Peer(name="`abidiff`", program=peer("abidiff"), arguments=[old, new])
    arguments = check("{id: r, compatible: true}", new, "--against", old)
    return Case(arguments=arguments, peer=abidiff, target=0.4, statuses=ABIDIFF_STATUSES)


def much_dwarf():
    """A library with over 100 MB of DWARF: pyenv's libpython, linked several times into one."""
    library = WORK / "much-dwarf.so"
    if not library.exists():
        _, new = two_releases()
        archive = next(Path(new).parent.glob("python*/config-*/libpython*.a"), None)
        if archive is None:
            raise Unavailable("needs the static library of pyenv's Python 3.12")
        link = ["gcc", "-shared", "-Wl,-z,muldefs,--whole-archive", *[archive] * 5]
        subprocess.run([*link, "-Wl,--no-whole-archive", "-o", library], check=True)
    return library


def source_lines():
    """The target is for what the lines add, so the peer is the same run with a baseline."""
    arguments = check(f"{{id: r, imports: {{deny: [{TEN_IMPORTS}]}}}}", much_dwarf())
    baseline = WORK / "much-dwarf.json"
    write = [BINAUDIT, *arguments, "--write-baseline", baseline]
    subprocess.run(write, check=True, capture_output=True)
    accepted = [*arguments, "--baseline", baseline]
    other = Peer(name="Without the lines", program=BINAUDIT, arguments=accepted)
    # That run takes about 1.2 times `import lief`, and the lines may add 3 times that import.
    return Case(arguments=arguments, peer=other, target=3.5)


# Each is a function, so that only the rows that run fetch their wheels.
CASES = {
    "No policy, one small library": library_with_no_policy,
    "No policy, the SciPy wheel": wheel_with_no_policy,
    "No policy with the CPU check, SciPy": lambda: cost_of_cpu("scipy==1.17.0"),
    "No policy with the CPU check, PyTorch 2.14.1": lambda: cost_of_cpu("torch==2.14.1"),
    "Headline rules, one small library": small_library,
    "Headline rules, the 459 MB ROCm plugin": large_library,
    "Headline rules, SciPy's 114 libraries": against_a_shell_loop,
    "The same, against a lister": against_a_lister,
    "`hardening`, SciPy's 114 libraries": hardening,
    "`platform`, the SciPy wheel": lambda: platform("scipy==1.17.0", 0.1),
    "`platform`, the PyTorch 2.13.0 CPU wheel": lambda: platform("torch==2.13.0+cpu", 0.05),
    "`platform`, the PyTorch 2.14.1 CUDA wheel": lambda: platform("torch==2.14.1", 0.05),
    "`gpu`, `libtorch_cuda.so`": gpu,
    "`kernels`, `libtorch_cuda.so`": kernels,
    "`calls`, `libtorch_cuda.so`": calls,
    "`calls`, the stripped `libxgboost.so`": stripped_calls,
    "`compatible`, libpython 3.11 and 3.12": compatible,
    "The lines of ten findings, 100 MB of DWARF": source_lines,
    "`validate`": lambda: Case(arguments=["validate", "default"], peer=IMPORT_LIEF),
}


def run_case(case, beside, runs):
    """The cells of its row, after the name."""
    commands = {"ours": [BINAUDIT, *case.arguments]}
    if beside:
        commands["beside"] = [beside, *case.arguments]
    if case.peer.program:
        commands["peer"] = [case.peer.program, *case.peer.arguments]
    costs = measure(commands, runs=runs, statuses=case.statuses)

    cells = [costs["ours"], case.peer.name]
    if case.peer.program:
        ratio = costs["ours"].seconds / costs["peer"].seconds
        cells += [costs["peer"], format_ratio(ratio), format_target(case.target, ratio)]
    else:
        cells += ["not installed", "", ""]
    if beside:
        cells += [costs["beside"], costs["ours"].relative_to(costs["beside"])]
    return cells


def format_ratio(ratio):
    return f"{ratio:.3g}" if ratio >= 1 else f"{ratio:.2g}"


def format_target(target, ratio):
    if target is None:
        return ""
    if ratio > target:
        return f"{target:g}, missed"
    return f"{target:g}"


def main():
    options = parse_options(__doc__, runs=RUNS)
    WORK.mkdir(parents=True, exist_ok=True)
    titles = ["Work", "binaudit", "Peer", "Its cost", "Ratio", "Target"]
    if options.beside:
        titles += ["The other binaudit", "Ours over it"]
    heading(*titles)
    for name, prepare in CASES.items():
        if not is_selected(name, options):
            continue
        try:
            case = prepare()
        except Unavailable as reason:
            row(name, reason)
            continue
        row(name, *run_case(case, options.beside, options.runs))


if __name__ == "__main__":
    main()
