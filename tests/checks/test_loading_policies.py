"""What `wheel` and `relocatable` ask of imports, links and programs."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

import binaudit
from tests.checks.test_platform import SOUND
from tests.fixtures.architecture import only_on
from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    audit,
    broken_rules,
    calling,
    check,
    cxx_lib,
    defining,
    exe,
    lib,
    rows,
    run,
    subjects,
    tar_of,
    versioned_lib,
    wheel,
)

ORIGIN = "-Wl,-rpath,$ORIGIN"
TAKES_STRING = "#include <string>\nnamespace ns { int f(const std::string &); std::string g(); }\n"


def python_loads(*paths):
    script = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"
    return run(sys.executable, "-c", script, *paths, check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "loads"),
    [("nowhere", False), ("pow", True), ("pthread_create", True), ("PyList_New", True)],
)
def test_an_import_in_a_wheel_is_judged_as_python_does(name, loads):
    library = lib("w/p/x.so", calling(name), "-fno-builtin", "-nostdlib")
    assert python_loads(library) == loads
    assert subjects(audit("wheel", wheel("w"))) == ([] if loads else [name])


@pytest.mark.slow
def test_a_library_of_the_machine_excuses_only_what_it_could_define():
    source = calling("in_driver", "_ZN2ns7nowhereEv", "_ZSt9terminatev")
    lib("w/x.so", source, lib("sdk/libcuda.so.1"), lib("sdk/libstdc++.so.6"))
    assert subjects(audit("wheel", wheel("w"))) == ["_ZN2ns7nowhereEv"]
    lib("w/x.so", source, lib("sdk/libother.so"))
    assert rows(audit("wheel", wheel("w"), vars={"host_libraries": ["libother"]})) == []


def test_a_plugin_may_import_from_its_host_but_a_program_may_not():
    lib("d/addon.node", calling("napi_create_object"))
    lib("d/plugin.so", calling("of_the_host"))
    assert rows(audit("relocatable", "d")) == []
    library = lib("d/liba.so", defining("f", "gone"))
    exe("d/app", "int gone(void); int main(void) { return gone() - 2; }", library, ORIGIN)
    lib("d/liba.so", defining("f"))
    lib("d/unrelated.so", defining("gone"))
    assert "undefined symbol: gone" in run("d/app", check=False).stderr
    assert rows(audit("relocatable", "d")) == ["fail d/app gone"]


def test_a_plugin_may_not_import_what_a_shipped_version_lacks():
    lib("d/plugin.so", calling("gone"), versioned_lib("d/liba.so", {"A_1": ["f", "gone"]}), ORIGIN)
    versioned_lib("d/liba.so", {"A_1": ["f"]})
    assert not python_loads("d/plugin.so")
    assert subjects(audit("relocatable", "d")) == ["gone"]


@pytest.mark.parametrize("abi", [0, 1])
@pytest.mark.slow
def test_the_other_string_abi(abi):
    bodies = "int ns::f(const std::string &) { return 0; } std::string ns::g() { return {}; }"
    core = cxx_lib("d/libcore.so", TAKES_STRING + bodies, f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    user = TAKES_STRING + "int use() { return ns::f(ns::g()); }"
    cxx_lib("d/same.so", user, core, ORIGIN, f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    cxx_lib("d/other.so", user, core, ORIGIN, f"-D_GLIBCXX_USE_CXX11_ABI={1 - abi}")
    assert python_loads("d/same.so") and not python_loads("d/other.so")
    findings = audit("relocatable", "d").findings
    assert [finding.file for finding in findings] == ["d/other.so"] * 2
    assert all(f"CXX11_ABI={abi}" in finding.evidence[-1] for finding in findings)


def test_modules_are_held_to_a_tag_only_in_a_wheel():
    lib("w/p/renamed.so", defining("PyInit_other"))
    assert audit("relocatable", tar_of("plain.tgz", "w")).verdict == "pass"
    path = wheel("w")
    assert "wheel-python" in broken_rules(audit("wheel", path))
    assert "relocatable-python" in broken_rules(audit("relocatable", path))


def test_links_and_execute_bits():
    exe("d/app")
    lib("d/libx.so").chmod(0o644)
    os.symlink("libx.so", "d/libx.so.1")
    assert rows(audit("relocatable", tar_of("good.tgz", "d"))) == []
    os.symlink("gone", "d/link")
    os.chmod("d/app", 0o644)
    expected = {"relocatable-links", "relocatable-programs-executable"}
    assert broken_rules(audit("relocatable", tar_of("bad.tgz", "d"))) == expected
    exe("w/p/tool", MAIN).chmod(0o644)
    assert broken_rules(audit("wheel", wheel("w"))) == {"wheel-programs-executable"}


@pytest.mark.parametrize("option", ["audit", "depaudit", "auxiliary"])
def test_an_absolute_audit_or_auxiliary_library(option):
    library = lib("w/x.so", FUNCTION, f"-Wl,--{option}=libnear.so,--{option}=/build/libfar.so")
    assert "/build/libfar.so" in run("readelf", "-d", library).stdout
    assert subjects(check("also_loaded: {exactly: []}", "w")) == ["/build/libfar.so", "libnear.so"]
    assert subjects(audit("relocatable", "w")) == ["/build/libfar.so"]
    assert subjects(audit("wheel", wheel("w"))) == ["/build/libfar.so"]


def test_the_variable_reaches_the_rules_beside_other_policies():
    lib("w/x.so", FUNCTION, lib("w/far/libfirst.so"))
    names = ("wheel", "relocatable", "cuda", "rocm")
    assert binaudit.audit([wheel("w")], binaudit.load_policy(*names)).verdict == "fail"
    policy = f"extends: [{', '.join(names)}]\nvars: {{preloaded_libraries: libfirst}}"
    assert rows(audit(policy, wheel("w"))) == []


@pytest.mark.parametrize("source", SOUND, ids="-".join)
def test_published_wheels_pass(published, source):
    assert audit("wheel", published(*source)).verdict == "pass"


def test_an_extension_beside_torch(published):
    only_on("x86_64")
    torch = published("torch==2.14.1")
    with zipfile.ZipFile(torch) as archive:
        c10 = Path(archive.extract("torch/lib/libc10.so"))
    source = (
        "#include <string>\nnamespace c10 { void SetUsageMessage(const std::string &); }\n"
        'void use() { c10::SetUsageMessage(""); }'
    )
    for abi in (0, 1):
        cxx_lib(f"w/abi{abi}.so", source, c10, f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    assert python_loads(c10, "w/abi1.so") and not python_loads(c10, "w/abi0.so")
    variables = {"preloaded_libraries": ["libc10"]}
    report = audit("wheel", wheel("w"), companions=[c10.parent], vars=variables)
    assert [finding.file.rpartition("!")[2] for finding in report.findings] == ["abi0.so"]
