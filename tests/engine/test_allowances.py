"""`allow_for`: CMake's build trees, a package's own directories, and other systems' builds."""

import pytest

from tests.fixtures.releases import deb_of, loads, verdicts
from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    audit,
    calling,
    check,
    exe,
    lib,
    program,
    rows,
    run,
    tar_of,
    write,
    zip_of,
)

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(p C)
set(CMAKE_INSTALL_RPATH "{rpath}")
add_subdirectory(sub)
add_executable(test_only main.c)
target_link_libraries(test_only b)
"""
LIBRARIES = """add_library(a SHARED a.c)
add_library(b SHARED b.c)
target_link_libraries(b a)
install(TARGETS a b DESTINATION lib)
"""
EXECUTABLE_STACK = "-Wl,-z,execstack"


def cmake_build(*options, rpath="$ORIGIN"):
    write("CMakeLists.txt", PROJECT.format(rpath=rpath))
    write("sub/CMakeLists.txt", LIBRARIES)
    for name, source in {"main.c": MAIN, "sub/a.c": FUNCTION, "sub/b.c": calling("f")}.items():
        write(name, source)
    run(program("cmake"), "-B", "build", *options)
    run("cmake", "--build", "build")


@pytest.mark.slow
def test_a_build_tree_passes_until_it_is_packed():
    cmake_build()
    assert loads("build/sub/libb.so")
    report = audit("default", "build")
    (notice,) = report.notices
    assert verdicts(report) == [] and "cmake --install build" in notice.message
    packed = audit("default", tar_of("a.tgz", "build/sub"))
    assert "error search-path-relative " in verdicts(packed)
    own = check("runpath: {exactly: $ORIGIN}", "build/sub/libb.so")
    assert all("CMake build tree" in finding.evidence[0] for finding in own.findings)
    assert own.verdict == "fail"


def test_what_is_installed_inside_the_build_tree_is_not_excused():
    cmake_build(rpath="lib")
    run("cmake", "--install", "build", "--prefix", "build/stage")
    assert "error search-path-relative lib" in verdicts(audit("default", "build/stage"))


def test_a_build_with_its_final_search_path_is_not_excused():
    cmake_build("-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON", rpath="ORIGIN")
    assert verdicts(audit("default", "build/sub/liba.so")) == ["error search-path-relative ORIGIN"]


def test_a_search_path_into_a_packages_own_directory_is_no_finding():
    library = lib("p/opt/p/lib/liba.so")
    exe("p/opt/p/app", MAIN, library, "-Wl,-rpath,/opt/p/lib:/home/me/lib")
    package = deb_of("p")
    assert verdicts(audit("default", package)) == ["warning search-path-absolute /home/me/lib"]
    assert len(check("search_path: {deny: '/*'}", package).findings) == 2


@pytest.mark.parametrize("directory", ["freebsd/amd64", "Linux-Android/x86_64", "sunos-x86"])
def test_only_a_users_rule_sees_a_build_for_another_system(directory):
    lib("j/linux/liba.so")
    lib(f"j/{directory}/liba.so", FUNCTION, "-nostdlib", EXECUTABLE_STACK)
    archive = zip_of("a.zip", "j")
    assert verdicts(audit("default", archive)) == []
    assert len(rows(check("hardening: {require: nx}", archive))) == 1


def test_a_name_alone_excuses_no_file_for_linux():
    lib("j/android/liba.so", calling("puts"), EXECUTABLE_STACK)
    assert verdicts(audit("default", zip_of("a.zip", "j"))) == ["error no-writable-code nx"]
    assert audit("default", "j").verdict == "fail"
