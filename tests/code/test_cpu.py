"""The processor that a file needs by its machine code. qemu is the witness."""

from pathlib import Path

import pytest

from tests.fixtures.processors import Build, dies, trials
from tests.fixtures.releases import MODULE, verdicts, wheel_of
from tests.fixtures.workspace import (
    audit,
    check,
    compiler,
    exe,
    lib,
    poke,
    program,
    rows,
    run,
)

V2 = "runs_on: {cpu: x86-64-v2}"
SUM = "double d[64]; int work(int n) { double s = 0; while (n--) s += d[n & 63] * n; return s; }"
HAS_AVX2 = '__builtin_cpu_supports("avx2")'


def x86(build, out, source, *flags):
    return build(out, source, "-O2", "-s", *flags, cc=compiler("x86_64"))


def dies_on_nehalem(directory):
    return dies(Build(Path(directory), "x86_64", ""), "x86-64-v2")


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 48, 12))
def test_seeded_builds_fail_if_they_die(first):
    results = list(trials(range(first, first + 12)))
    assert any(one.dies for one in results)
    assert [one for one in results if one.dies != one.fails] == []


def test_the_finding_names_the_level_an_instruction_and_its_function():
    x86(lib, "d/libwork.so", SUM, "-march=haswell")
    (finding,) = check(V2, "d").findings
    assert finding.subject == "x86-64-v3"
    assert finding.evidence[0].startswith("v") and finding.evidence[0].endswith(", in work")
    assert rows(check("loadable: {max_isa: x86-64-v2}", "d")) == ["fail d/libwork.so isa"]
    assert check("runs_on: {cpu: x86-64-v3}", "d").verdict == "pass"


@pytest.mark.parametrize(
    ("body", "is_guarded"),
    [
        ("return work(n) < 0;", False),
        ('if (n > 9) return puts("usage"); return work(n) < 0;', False),
        (f"return {HAS_AVX2} && work(n) < 0;", True),
        (f"if (!{HAS_AVX2}) exit(0); return work(n) < 0;", True),
        (f'if ({HAS_AVX2}) __asm__("vzeroupper"); return 0;', True),
        ('__asm__("vzeroupper"); return 0;', False),
    ],
)
def test_only_a_test_of_the_processor_guards(body, is_guarded):
    fast = x86(exe, "work.o", SUM, "-c", "-march=haswell")
    declarations = "int work(int), puts(const char *); void exit(int);"
    x86(exe, "d/app", f"{declarations} int main(int n, char **v) {{ {body} }}", fast)
    assert dies_on_nehalem("d") != is_guarded
    assert check(V2, "d").verdict == ("pass" if is_guarded else "fail")


@pytest.mark.slow
def test_a_variant_passes_only_beside_one_that_fits():
    x86(lib, "d/libwork_avx2.so", SUM, "-march=haswell")
    x86(lib, "d/libother.so", SUM)
    assert check(V2, "d").verdict == "fail"
    x86(lib, "d/libwork.so", SUM)
    assert check(V2, "d").verdict == "pass"
    x86(lib, "d/libwork.so", SUM, "-march=haswell")
    assert len(check(V2, "d").findings) == 2


@pytest.mark.slow
def test_only_a_package_is_held_to_a_level_with_no_policy():
    x86(lib, "w/p/m.abi3.so", MODULE + SUM, "-march=haswell")
    wheel = wheel_of("w", platform="manylinux_2_28_x86_64")
    assert verdicts(audit("default", wheel)) == ["error processor x86-64-v3"]
    assert audit("default", wheel, vars={"cpu": "x86-64-v3"}).verdict == "pass"
    assert audit("default", "w/p").verdict == "pass"


def test_code_that_is_no_code_is_unknown():
    app = x86(exe, "app", "int main(void) { return 0; }")
    # In a PIE the entry point's address is also its offset.
    entry = int.from_bytes(app.read_bytes()[24:32], "little")
    poke(app, entry, b"\x06" * 32)
    assert rows(check(V2, app)) == ["unknown app cpu"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("simsopt==1.11.1", ["error processor x86-64-v3"]),
        ("faiss-cpu==1.9.0", []),
    ],
)
def test_published_wheels(published, requirement, expected):
    assert verdicts(audit("default", published(requirement))) == expected


def test_a_library_that_offers_avx512_beside_sse_leaves_the_choice_to_its_callers():
    wide = x86(exe, "wide.o", SUM, "-c", "-fPIC", "-O3", "-ffast-math", "-march=skylake-avx512")
    assert check(V2, x86(lib, "libwide.so", "", wide)).verdict == "fail"
    plain = f"double half(double x) {{ return x / 2; }} int is_wide(void) {{ return {HAS_AVX2}; }}"
    both = x86(lib, "libboth.so", plain, wide)
    assert check(V2, both).verdict == "pass"


@pytest.mark.parametrize(("prefix", "verdict"), [("avx2_", "pass"), ("", "fail")])
def test_a_library_whose_exports_name_their_level(prefix, verdict):
    source = "".join(
        f"double {prefix}f{n}(double x) {{ return x * x * {n + 2}; }}" for n in range(20)
    )
    assert check(V2, x86(lib, "libsort.so", source, "-march=haswell")).verdict == verdict


def test_a_small_module_that_cannot_test_the_processor():
    table = "void *methods[] = {work};"
    module = x86(lib, "m.so", f"static int work(int); {SUM} {table}", "-march=haswell")
    (finding,) = check(V2, module).findings
    assert finding.evidence[1].endswith("nothing in it tests the processor")
    choice = f"void *choose(void) {{ return {HAS_AVX2} ? work : 0; }}"
    source = f'static int work(int) __attribute__((target("avx2"))); {SUM} {choice}'
    assert check(V2, x86(lib, "m.so", source)).verdict == "pass"


def test_sve_kernels_behind_a_table_say_nothing_of_the_rest():
    kernel = "static void k{n}(int *a, int n) {{ for (int i = 0; i < n; i++) a[i] *= {n}; }}"
    source = "".join(kernel.format(n=n) for n in range(3, 20))
    source += f"void *table[] = {{{', '.join(f'k{n}' for n in range(3, 20))}}};"
    built = lib("libk.so", source, "-O3", "-march=armv8-a+sve", cc=compiler("aarch64"))
    assert "whilelo" in run(program("aarch64-linux-gnu-objdump"), "-d", built).stdout
    assert check("runs_on: {cpu: armv8-a}", built).verdict == "pass"


@pytest.mark.parametrize(("name", "passes"), [("jax_cuda12_plugin", True), ("other", False)])
def test_only_the_parts_of_a_framework_that_asks_for_avx_may_use_it(name, passes):
    x86(lib, "w/p/m.abi3.so", MODULE + SUM, "-march=sandybridge")
    report = audit("default", wheel_of("w", "jaxlib", name=name, platform="linux_x86_64"))
    assert verdicts(report) == ([] if passes else ["error processor x86-64-v3"])


def test_a_static_arm_program_reaches_main_through_a_stub():
    work = "int v; int work(int n) { return __sync_fetch_and_add(&v, n); }"
    main = "int main(int n, char **v) { return n > 9 ? 1 : work(n); }"
    exe("d/app", work + main, "-s", "-static", "-march=armv8.1-a", cc=compiler("aarch64"))
    assert dies(Build(Path("d"), "aarch64", ""), "armv8-a")
    assert rows(check("runs_on: {cpu: armv8-a}", "d")) == ["fail d/app armv8.1-a"]


def test_a_library_that_tells_its_callers_of_avx512_needs_only_the_level_below():
    wide = x86(exe, "wide.o", SUM, "-c", "-fPIC", "-O3", "-ffast-math", "-march=skylake-avx512")
    asks = 'int has_avx512(void) { return __builtin_cpu_supports("avx512f"); }'
    assert check("runs_on: {cpu: x86-64-v3}", x86(lib, "liba.so", asks, wide)).verdict == "pass"
