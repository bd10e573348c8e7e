"""The static CUDA runtime in stripped files, against `nm` and the unstripped file."""

import zipfile
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    calling,
    check,
    compiler,
    drop_section_headers,
    exe,
    lib,
    program,
    rows,
    run,
    subjects,
    write,
)

PEER = 'calls: {deny: "cu*Peer*"}'
MAIN = "int main(void) { return 0; }"
LOOK_UP = "void *dlsym(void *, const char *);"


@pytest.fixture(params=["x86_64", "aarch64"])
def machine(request):
    return request.param


@pytest.fixture(params=["nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime"])
def link(request, machine, published):
    """Links the runtime and some source into the files `full` and `stripped`."""
    with zipfile.ZipFile(published(request.param, machine)) as wheel:
        (member,) = (name for name in wheel.namelist() if name.endswith("libcudart_static.a"))
        write("libcudart_static.a", wheel.read(member))

    def build(source, *flags):
        libraries = ["-u", "cudaFree", "libcudart_static.a", "-ldl", "-lrt", "-lpthread"]
        exe("full", source + MAIN, "-O2", *flags, *libraries, cc=compiler(machine))
        run(program(f"{machine}-linux-gnu-strip"), "full", "-o", "stripped")

    return build


def public_functions():
    lines = run("nm", "--defined-only", "--extern-only", "libcudart_static.a").stdout.splitlines()
    return {line.split()[-1] for line in lines if " T " in line and "libcudart_static" not in line}


def with_status(status, report):
    return {row.split()[-1] for row in rows(report) if row.startswith(status)}


def test_no_public_function_passes_when_it_is_called(link):
    public = public_functions()
    link(calling(*public))
    report = check('calls: {deny: ["cuda*", "__cuda*"]}', "stripped")
    nameless = {name for name in public if name.startswith("__")} | {"cudaGetExportTable"}
    nameless -= {"__cudaLaunchKernel", "__cudaLaunchKernel_ptsz"}
    assert with_status("fail", report) == public - nameless
    assert with_status("unknown", report) >= nameless


def test_each_name_goes_to_the_right_function(link):
    # Neighbours differ in one of these bits, so a name that slipped would show.
    public = sorted(name for name in public_functions() if name.startswith("cuda"))
    public.remove("cudaGetExportTable")
    for bit in (0, 1):
        called = {name for number, name in enumerate(public) if number >> bit & 1}
        link(calling(*called), "-shared", "-fPIC")
        assert with_status("fail", check('calls: {deny: "cuda*"}', "stripped")) == called


def test_the_runtimes_own_calls_and_strings_do_not_count(link):
    link("")
    assert rows(check('calls: {deny: "cu*"}', "full")) == []
    assert with_status("fail", check('calls: {deny: "cu*"}', "stripped")) == set()
    rule = 'calls: {deny: ["cu*Peer*", "cu*Ipc*", cudaMalloc, cudaFree, cudaLaunchKernel]}'
    assert rows(check(rule, "stripped")) == []


@pytest.mark.parametrize("suffix", ["", "_ptsz"])
def test_a_kernel_launch_is_a_call_to_cuda_launch_kernel(link, suffix):
    link(calling(f"__cudaLaunchKernel{suffix}"))
    for path in ("full", "stripped"):
        report = check("calls: {deny: cudaLaunchKernel}", path)
        assert rows(report) == [f"fail {path} cudaLaunchKernel{suffix}"]


def test_a_kernel_launch_through_the_shared_runtime():
    lib("a.so", calling("__cudaLaunchKernel"))
    assert rows(check("calls: {deny: cudaLaunchKernel}", "a.so")) == ["fail a.so cudaLaunchKernel"]
    assert rows(check("calls: {deny: cudaLaunchKernelExC}", "a.so")) == []


def test_what_a_denied_wrapper_calls_is_denied():
    lib("a.so", calling("cudaHostAlloc"))
    assert rows(check("calls: {deny: cudaMallocHost}", "a.so")) == ["fail a.so cudaHostAlloc"]
    assert rows(check("calls: {deny: [cudaEventCreate, 'lit:cudaMallocHost']}", "a.so")) == []


@pytest.mark.parametrize("flags", [["-no-pie", "-fno-pie"], ["-Wl,--gc-sections", "-shared"]])
def test_other_ways_to_link(link, flags):
    link(calling("cudaMemcpyPeer"), *flags)
    assert subjects(check(PEER, "stripped")) == ["cudaMemcpyPeer"]


def test_the_users_strings_stay_unknown(link):
    link(
        LOOK_UP + 'void *a(void) { return dlsym(0, "cuCtxEnablePeerAccess"); }'
        'const char *names[][3] = {{"cuMemcpyPeer"}, {"cudaMemcpyPeer"}};'
        'int b(void) { puts("cudaDeviceEnablePeerAccess"); return 0; } int (*c)(void) = b;'
    )
    names = ["cuCtxEnablePeerAccess", "cuMemcpyPeer", "cudaMemcpyPeer"]
    names.append("cudaDeviceEnablePeerAccess")
    assert sorted(rows(check(PEER, "stripped"))) == sorted(f"unknown stripped {n}" for n in names)


def test_a_malloc_that_the_runtime_calls_is_still_the_users(link):
    link("int cudaMallocManaged(); void *malloc(long n) { void *p; cudaMallocManaged(&p, n, 1); }")
    assert subjects(check("calls: {deny: cudaMallocManaged}", "stripped")) == ["cudaMallocManaged"]


def test_without_section_headers(link):
    link(calling("cudaMemcpyPeer"))
    drop_section_headers("stripped")
    assert "fail stripped cudaMemcpyPeer" in rows(check(PEER, "stripped"))


def test_an_unrecognised_runtime_is_one_unknown(link):
    link(calling("cudaMemcpyPeer"), "-Wl,--no-eh-frame-hdr")
    (finding,) = check(PEER, "stripped").findings
    assert finding.status == "unknown"
    assert "static CUDA runtime" in finding.evidence[0]
    assert rows(check("calls: {deny: system}", "stripped")) == []


def test_the_mark_alone_excuses_nothing():
    strings = 'const char *s[] = {"/cudart.shm.", "cuMemcpyPeer", "cudaMemcpyPeer"};'
    exe("a", strings + calling("shm_open") + MAIN, "-s", "-lrt")
    assert [finding.status for finding in check(PEER, "a").findings] == ["unknown"]


def test_xgboost(published):
    with zipfile.ZipFile(published("xgboost==3.2.0")) as wheel:
        wheel.extract("xgboost/lib/libxgboost.so")
    path = Path("xgboost/lib/libxgboost.so")
    called = with_status("fail", check('calls: {deny: "cudaMem*"}', path))
    run(program("x86_64-linux-gnu-strip"), path)
    assert rows(check(PEER, path)) == []
    assert with_status("fail", check('calls: {deny: "cudaMem*"}', path)) == called != set()
    path.unlink()
