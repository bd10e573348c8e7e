"""Files that the loader finds. It says whether they load, and `resolves` must say the same."""

from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    MAIN,
    OLD_ORIGIN,
    ORIGIN,
    calling,
    check,
    compiler,
    exe,
    lib,
    poke,
    program,
    run,
    subjects,
    versioned_lib,
    wheel,
    write,
)

OPENER = "void *dlopen(const char *, int); int main(int n, char **v) { return !dlopen(v[1], 2); }"
CALLS_F = "int f(void); int main(void) { f(); return 0; }"
WEAK_G = "__attribute__((weak)) int g(void); int main(void) { if (g) g(); return 0; }"


def failures(options="", bundle="d"):
    return subjects(check(f"resolves: {{{options}}}" if options else "resolves: true", bundle))


def starts(path="d/app"):
    return run(path, check=False).returncode == 0


def opens(path, cc="gcc"):
    return run(exe("sdk/open", OPENER, cc=cc), path, check=False).returncode == 0


def test_a_lost_version_fails_even_for_a_weak_import_unless_the_need_is_weak():
    exe("d/app", WEAK_G, versioned_lib("d/libb.so", {"B_1": ["f"], "B_2": ["g"]}), ORIGIN)
    versioned_lib("d/libb.so", {"B_1": ["f"]})
    assert not starts() and failures() == failures("symbols: true") == ["B_2"]

    with open("d/app", "rb") as file:
        table = ELFFile(file).get_section_by_name(".gnu.version_r")
        at = table["sh_offset"]
        for library, _ in table.iter_versions():
            if library.name == "libb.so":
                poke("d/app", at + library["vn_aux"] + 4, b"\2")
            at += library["vn_next"]
    assert starts() and failures() == []


def test_a_provider_that_defines_no_version_needs_a_table_of_them():
    exe("d/app", CALLS_F, versioned_lib("d/libb.so", {"B_1": ["f"]}), ORIGIN)
    lib("d/libb.so", FUNCTION + calling("getpid"))
    assert starts() and failures() == []
    lib("d/libb.so", FUNCTION, "-nostdlib")
    assert failures() == ["B_1"]


def test_a_copied_variable_needs_that_table_too():
    write("b.map", "B_1 { v; };")
    provider = lib("d/libb.so", "int v;", "-Wl,--version-script=b.map")
    source = "extern int v; int main(void) { return v; }"
    exe("d/app", source, provider, ORIGIN, "-fno-pie", "-no-pie")
    assert "_COPY" in run("readelf", "-rW", "d/app").stdout
    assert starts() and failures() == []
    lib("d/libb.so", "int v;", "-nostdlib")
    assert failures() == ["B_1"]


def test_versions_of_a_library_that_is_needed_by_its_path():
    exe("d/app", CALLS_F, versioned_lib("d/libb.so", {"B_1": ["f"]}, soname="$ORIGIN/libb.so"))
    assert not starts() and failures() == ["$ORIGIN/libb.so"]


@pytest.mark.parametrize(("version", "loads"), [("V1", True), ("V2", False)])
def test_a_hidden_version_serves_a_plain_import_only_if_it_is_the_oldest(version, loads):
    exe("d/app", CALLS_F, lib("d/libb.so"), ORIGIN)
    script = write("v.map", "V1 { }; V2 { } V1;")
    source = f'int old(void) {{ return 1; }} __asm__(".symver old,f@{version}");'
    lib("d/libb.so", source, f"-Wl,--version-script={script}")
    assert starts() == loads == (not failures("symbols: true"))
    assert not subjects(check(f"exports: {{require: 'f@{version}'}}", "d/libb.so"))
    assert subjects(check(f"exports: {{require: 'f@@{version}'}}", "d/libb.so"))


def test_a_dependency_of_another_os_abi():
    exe("d/app", MAIN, lib("d/libb.so"), ORIGIN)
    poke("d/libb.so", 7, b"\x09")
    assert not starts() and failures() == ["libb.so"]


def test_arm_passes_over_the_other_float_abi():
    """Any 32-bit file will do, with Arm's machine and flags in its header."""
    cc = compiler("i686")
    needed = lib("d/soft/libb.so", FUNCTION, "-nostdlib", cc=cc)
    lib("d/a.so", FUNCTION, "-nostdlib", needed, f"{ORIGIN}/soft", cc=cc)
    for path, flags in {"d/soft/libb.so": b"\0\2\0\5", "d/a.so": b"\0\4\0\5"}.items():
        poke(path, 18, b"\x28\0")
        poke(path, 36, flags)
    assert failures() == ["libb.so"]
    poke("d/soft/libb.so", 36, b"\0\4\0\5")
    assert failures() == []


def test_an_auxiliary_library_is_loaded_if_it_is_there():
    exe("d/app", CALLS_F, lib("d/libb.so"), ORIGIN)
    lib("d/libb.so", "int other;", "-Wl,-f,libaux.so", ORIGIN)
    assert failures() == [] and failures("symbols: true") == ["f"] and not starts()
    lib("d/libaux.so")
    assert starts() and failures("symbols: true") == []


def test_musl_ignores_a_filter():
    musl = program("musl-gcc")
    exe("d/app", MAIN, lib("d/libb.so", FUNCTION, "-Wl,-F,libgone.so", cc=musl), ORIGIN, cc=musl)
    assert starts() and failures() == []


def test_a_plugin_without_default_paths_has_the_c_library():
    lib("d/a.so", calling("getpid"), "-Wl,-z,nodefaultlib")
    assert opens("d/a.so") and failures() == []


def test_a_hwcaps_copy_inherits_the_rpath_and_is_judged():
    base = lib("d/lib/libg.so")
    copy = "d/lib/glibc-hwcaps/x86-64-v2/libb.so"
    lib(copy, "int fast;", base)
    exe("d/app", MAIN, lib("d/lib/libb.so", "int slow;", base), f"{OLD_ORIGIN}/lib")
    assert starts() and failures() == []
    lib(copy, "int fast;", lib("sdk/libgone.so"))
    assert failures() == ["libgone.so"]


def test_the_interpreter_must_be_at_its_very_path():
    real = ELFFile.load_from_path(exe("sdk/app"))
    name = Path(real.get_section_by_name(".interp").data()[:-1].decode()).name
    real.close()
    exe("d/app", MAIN, f"-Wl,--dynamic-linker=/lib32/{name}")
    assert failures() == [f"/lib32/{name}"]


def test_roots_that_glibc_does_not_open():
    exe("d/pie.so", MAIN, "-pie", "-fPIE")
    lib("d/a.so", FUNCTION, lib("d/libclosed.so", FUNCTION, "-Wl,-z,nodlopen"), ORIGIN)
    assert not opens("d/pie.so") and failures("roots: pie.so") == ["dlopen"]
    assert not opens("d/a.so") and failures("roots: a.so") == ["DF_1_NOOPEN"]
    assert failures() == []


def test_a_wheel_s_module_is_a_root_whatever_its_suffix():
    lib("w/p/m.so", "int PyInit_m(void) { return 0; }", "-Wl,-z,nodlopen")
    assert failures(bundle=wheel("w")) == ["DF_1_NOOPEN"]


def test_musl_opens_nothing_that_needs_initial_exec_tls():
    musl = program("musl-gcc")
    source = "__thread int n; int g(void) { return ++n; }"
    lib("d/a.so", FUNCTION, lib("d/libt.so", source, cc=musl), ORIGIN, cc=musl)
    assert opens("d/a.so", musl) and failures("roots: a.so") == []
    lib("d/libt.so", source, "-ftls-model=initial-exec", cc=musl)
    assert not opens("d/a.so", musl) and failures("roots: a.so") == ["initial-exec TLS"]
    assert failures() == []


@pytest.mark.parametrize("storage", ["static", ""])
def test_musl_binds_no_ifunc(storage):
    musl = program("musl-gcc")
    source = f"""static int one(void) {{ return 1; }} static void *pick(void) {{ return one; }}
    {storage} int g(void) __attribute__((ifunc("pick"))); int f(void) {{ return g(); }}"""
    lib("d/a.so", source, cc=musl)
    assert not opens("d/a.so", musl) and failures() == ["ifunc"]


def test_a_wheel_s_python_directory_follows_its_tag():
    path = f"{ORIGIN}/../../../../lib/python3.12/site-packages/p"
    lib("w/p/a.so", FUNCTION, lib("w/p/libb.so"), path)
    tag = f"manylinux_2_41_{MACHINE}"
    path = wheel("w", tag).rename(f"demo-1.0-cp312-cp312-{tag}.whl")
    assert failures(bundle=path) == []
    assert failures(bundle=path.rename(f"demo-1.0-cp311-cp311-{tag}.whl")) == ["libb.so"]


def test_what_a_library_finds_through_one_plugin_it_may_miss_under_another():
    shared = lib("d/libs.so", FUNCTION, lib("d/deep/libdeep.so"), OLD_ORIGIN)
    lib("d/a.so", FUNCTION, shared, f"{OLD_ORIGIN}:$ORIGIN/deep")
    lib("d/b.so", FUNCTION, shared, OLD_ORIGIN)
    assert opens("d/a.so") and not opens("d/b.so")
    assert failures() == ["libdeep.so"]


@pytest.mark.slow
def test_plugins_with_the_same_needs_are_still_told_apart():
    shared = lib("d/libs.so", calling("back"), lib("d/deep/libdeep.so"))
    reach = f"{OLD_ORIGIN}:$ORIGIN/deep"
    for name in "ab":
        lib(f"d/{name}.so", "int back(void) { return 0; }", shared, reach)
    assert failures("symbols: true") == []
    lib("d/c.so", "int back(void) { return 0; }" + calling("own"), shared, reach)
    assert failures("symbols: true") == ["own"]
    lib("d/c.so", FUNCTION, shared, reach)
    assert not opens("d/c.so") and failures("symbols: true") == ["back"]
    lib("d/c.so", "int back(void) { return 0; }", shared, OLD_ORIGIN)
    assert not opens("d/c.so") and failures() == ["libdeep.so"]
