"""HIP code as Clang builds it, against what LLVM's own tools read from it."""

import re
from pathlib import Path

import pytest

from binaudit.gpu.amd import offload_bundles
from binaudit.io.file_slice import MemorySlice
from tests.fixtures.workspace import check, program, run, subjects, write

SOURCE = """
#define KERNEL __attribute__((global))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" KERNEL void scale(float *x) { *x *= 2; }
extern "C" KERNEL void shift(float *x) { *x += 2; }
"""
TARGETS = ["gfx1100", "gfx90a:xnack-", "gfx942"]


@pytest.mark.slow
@pytest.mark.parametrize("compression", ["--no-offload-compress", "--offload-compress"])
def test_targets_and_code_agree_with_llvm(compression):
    flags = ["-x", "hip", "-O2", "-nogpulib", "-nogpuinc", "-fPIC", "-c", compression]
    flags += [f"--offload-arch={target}" for target in TARGETS]
    run(program("clang-19"), *flags, write("k.hip", SOURCE), "-o", "k.o")
    run("gcc", "-shared", "k.o", "-o", "libk.so")
    run("objcopy", "--dump-section", ".hip_fatbin=k.hipfb", "libk.so", "copy.so")
    bundle = Path("k.hipfb").read_bytes()
    assert bundle.startswith(b"CCOB") == (compression == "--offload-compress")

    bundler = [program("clang-offload-bundler-19"), "--type=o", "--input=k.hipfb"]
    ids = [one for one in run(*bundler, "--list").stdout.split() if not one.startswith("host")]
    listed = sorted(one.partition("--")[2] for one in ids)
    assert subjects(check("gpu: {deny: '*'}", "libk.so")) == listed == TARGETS

    assert subjects(check("kernels: {deny: '*'}", "libk.so")) == ["scale", "shift"]

    (unit,) = offload_bundles(MemorySlice.of(bundle))
    ours = {entry.target: entry.payload() for entry in unit.entries}
    for one in ids:
        run(*bundler, "--unbundle", f"--targets={one}", "--output=k.co")
        assert ours[one.partition("--")[2]] == Path("k.co").read_bytes()
        notes = run(program("llvm-readobj-19"), "--notes", "k.co").stdout
        kernels = re.findall(r"\.symbol: +(\w+)\.kd", notes)
        assert subjects(check("kernels: {deny: '*'}", "k.co")) == kernels == ["scale", "shift"]
        assert subjects(check("gpu: {deny: '*'}", "k.co")) == [one.partition("--")[2]]
