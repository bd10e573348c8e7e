"""binaudit and its peers on published wheels. Arguments select the rows whose names hold them."""

import sys
import zipfile

from benchmarks.measure import BINAUDIT, REPOSITORY, WORK, check, measure, peer, row
from tests.fixtures.published import Unavailable, fetch

RUNS = 9
IMPORT_LIEF = "`import lief`", [sys.executable, "-c", "import lief"]
LOOP = 'for f; do nm -D --undefined-only "$f" | grep "cuda.*Peer"; readelf -d "$f" | grep RUNPATH; done; true'


def libraries(requirement, part=".so"):
    with zipfile.ZipFile(fetch(requirement)) as archive:
        names = [name for name in archive.namelist() if part in name.rpartition("/")[2]]
        home = WORK / requirement
        return [
            home / name if (home / name).exists() else archive.extract(name, home) for name in names
        ]


def headline(*paths):
    return [BINAUDIT, "check", "-p", REPOSITORY / "policies/examples/headline.yaml", *paths]


def cases():
    """A name, and what gives our command, the peer's name and command, and the ratio aimed for."""

    def scipy():
        return libraries("scipy==1.17.0")

    def plugin():
        return libraries("jax-rocm7-pjrt==0.12.0", "xla_rocm_plugin.so")

    def torch_cuda():
        return libraries("torch==2.14.1", "libtorch_cuda.so")

    def platform(requirement, target):
        path = fetch(requirement)
        return (
            check("{id: r, platform: true}", path),
            "`auditwheel show`",
            [peer("auditwheel"), "show", path],
            target,
        )

    hardening = "{id: r, on_unknown: warn, hardening: {require: [pie, nx, relro, bind_now, canary, fortify]}}"
    return {
        "Headline rules, one small library": lambda: (
            headline(*libraries("pyzmq==27.0.0", "_zmq.cp")),
            *IMPORT_LIEF,
            1.4,
        ),
        "Headline rules, the 459 MB ROCm plugin": lambda: (headline(*plugin()), *IMPORT_LIEF, 1.6),
        "Headline rules, SciPy's 114 libraries": lambda: (
            headline(*scipy()),
            "`nm` and `readelf` loop",
            ["sh", "-c", LOOP, "loop", *scipy()],
            0.5,
        ),
        "The same, against a lister": lambda: (
            headline(*scipy()),
            "`scanelf`",
            [peer("scanelf"), "-nr", "-gs", "cuda.*Peer", *scipy()],
            None,
        ),
        "`hardening`, SciPy's 114 libraries": lambda: (
            check(hardening, *scipy()),
            "`checksec.py`",
            [peer("checksec"), "--json", *scipy()],
            1,
        ),
        "`platform`, the SciPy wheel": lambda: platform("scipy==1.17.0", 0.1),
        "`platform`, the PyTorch 2.13.0 CPU wheel": lambda: platform("torch==2.13.0+cpu", 0.05),
        "`platform`, the PyTorch 2.14.1 CUDA wheel": lambda: platform("torch==2.14.1", 0.05),
        "`gpu`, `libtorch_cuda.so`": lambda: (
            check("{id: r, gpu: {require: sm_90}}", *torch_cuda()),
            "`cuobjdump -lelf -lptx`",
            [peer("cuobjdump"), "-lelf", "-lptx", *torch_cuda()],
            0.1,
        ),
        "`calls`, `libtorch_cuda.so`": lambda: (
            check('{id: r, calls: {deny: "cu*Peer*"}}', *torch_cuda()),
            *IMPORT_LIEF,
            None,
        ),
        "`validate`": lambda: ([BINAUDIT, "validate", "default"], *IMPORT_LIEF, None),
    }


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    row("Work", "binaudit", "Peer", "Its cost", "Ratio", "Target")
    row(*["---"] * 6)
    for name, prepare in cases().items():
        if all(word in name for word in sys.argv[1:]):
            try:
                ours, label, theirs, target = prepare()
            except Unavailable as reason:
                row(name, reason, "", "", "", "")
                continue
            if theirs[0] is None:
                row(name, *measure(ours, runs=RUNS), label, "not installed", "", "")
                continue
            own, other = measure(ours, theirs, runs=RUNS)
            ratio = own.seconds / other.seconds
            verdict = (
                "" if target is None else f"{target:g}" + ("" if ratio <= target else ", missed")
            )
            row(name, own, label, other, f"{ratio:.3g}" if ratio >= 1 else f"{ratio:.2g}", verdict)


if __name__ == "__main__":
    main()
