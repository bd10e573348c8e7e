"""The level of processor that a package's system asks for raises the limit."""

import pytest

from tests.fixtures.images import file, image, oci, symlink
from tests.fixtures.rpms import rpmbuild
from tests.fixtures.workspace import MACHINE, check, compiler, lib, program, run, subjects

PACKAGED = "runs_on: {packaged: true}"
ADD = "void add(float *restrict a, float *b) { for (int i = 0; i < 64; i++) a[i] += b[i]; }"
COUNT = "int count(int *n) { return __atomic_fetch_add(n, 1, __ATOMIC_SEQ_CST); }"
BUILDS = {
    "x86-64-v3": ("x86_64", ADD),
    "x86-64-v4": ("x86_64", ADD),
    "armv8.1-a": ("aarch64", COUNT),
}


def needing(level):
    machine, source = BUILDS[level]
    flags = ("-nostdlib", "-O3", f"-march={level}")
    return lib("top/opt/p/liba.so", source, *flags, cc=compiler(machine))


@pytest.mark.parametrize(
    ("tag", "raised_on"),
    [(".el10", "x86_64"), (".el10_1", "x86_64"), (".amzn2023.0.1", "aarch64"), (".el9", None)],
)
def test_an_rpm_is_for_the_system_in_its_release_whatever_its_name(tag, raised_on):
    level = "x86-64-v3" if MACHINE == "x86_64" else "armv8.1-a"
    needing(level)
    package = rpmbuild("p.rpm", "top", macros=[f"dist {tag}"])
    assert run(program("rpm"), "-qp", "--qf", "%{RELEASE}", package).stdout == f"1{tag}"
    assert subjects(check(PACKAGED, package)) == ([] if raised_on == MACHINE else [level])


@pytest.mark.parametrize(
    ("platform", "architecture", "level", "passes"),
    [
        ("el10", "amd64", "x86-64-v3", True),
        ("el10", "amd64", "x86-64-v4", False),
        ("el10", "amd64/v2", "x86-64-v3", False),
        ("el9", "amd64", "x86-64-v3", False),
        ("el10", "arm64", "armv8.1-a", False),
        ("al2023", "arm64/v8", "armv8.1-a", True),
    ],
)
def test_an_image_is_for_the_system_in_its_os_release(platform, architecture, level, passes):
    layer = [
        file("usr/lib/liba.so", needing(level)),
        file("usr/lib/os-release", f'NAME="A"\nPLATFORM_ID="platform:{platform}"\n'.encode()),
        symlink("etc/os-release", "../usr/lib/os-release"),
    ]
    archive = oci("a.tar", image(layer, architecture=architecture))
    assert subjects(check(PACKAGED, archive)) == ([] if passes else [level])


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ("systems: rhel-10", True),
        ("systems: rocky-10, packaged: true", True),
        ("systems: [rhel-10, rhel-9], packaged: true", False),
        ("systems: [rhel-10, debian-13], packaged: true", False),
        ("systems: rhel-10, cpu: x86-64-v2", False),
    ],
)
def test_a_level_that_all_the_named_systems_ask_for(options, passes):
    needing("x86-64-v3")
    assert subjects(check(f"runs_on: {{{options}}}", "top")) == ([] if passes else ["x86-64-v3"])
