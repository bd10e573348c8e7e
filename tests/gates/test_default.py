"""With no policy, each sound release passes and its broken twin does not."""

import json
import re
from pathlib import Path

import pytest

from tests.fixtures.releases import (
    ADDON,
    MODULE,
    conda_of,
    deb_of,
    loads,
    npm_of,
    rpm_of,
    verdicts,
    wheel_of,
)
from tests.fixtures.systems import packed, run_inside, system
from tests.fixtures.workspace import (
    MACHINE,
    MAIN,
    ORIGIN,
    audit,
    calling,
    exe,
    lib,
    program,
    run,
    tar_of,
    versioned_lib,
    write,
    zip_of,
)

USER = calling("f")
TO_LIB = "-Wl,-rpath,$ORIGIN/../lib"


def default(*paths, **options):
    return verdicts(audit("default", *paths, **options))


def module_needing(*names, flags=()):
    return lib("w/p/m.abi3.so", MODULE + USER, *(lib(f"sdk/{name}") for name in names), *flags)


def test_a_wheel_without_its_library_fails_once():
    lib("w/p/m.abi3.so", MODULE + USER, lib("w/p/libb.so.1"), ORIGIN)
    assert loads("w/p/m.abi3.so") and default(wheel_of("w")) == []
    Path("w/p/libb.so.1").unlink()
    assert not loads("w/p/m.abi3.so")
    assert default(wheel_of("w")) == ["error wheel-resolves libb.so.1"]
    assert default(tar_of("all.tgz", "dist")) == ["error wheel-resolves libb.so.1"]
    assert default("dist", partial=True) == []


def test_a_waiver_for_an_optional_module_is_enough():
    module_needing("libodbc.so.2")
    policy = (
        "extends: default\nwaivers: [{rule: wheel-resolves, subject: libodbc, reason: Optional}]"
    )
    assert audit(policy, wheel_of("w")).verdict == "pass"


def test_a_local_wheel_promises_only_its_machine():
    module_needing("libssl.so.3")
    wheel = wheel_of("w", platform=f"linux_{MACHINE}")
    assert default(wheel) == ["warning wheel-resolves libssl.so.3"]
    assert audit("wheel", wheel).verdict == "fail"
    assert f"error wheel-tag {MACHINE}" in default(wheel_of("w", platform="linux_s390x"))


@pytest.mark.parametrize(("size", "fits"), [(1024, True), (1600, True), (1800, False)])
def test_static_tls(size, fits):
    variable = f'__thread char b[{size}] __attribute__((tls_model("initial-exec")));'
    library = lib("w/p/libb.so", variable + "char *f(void) { return b; }")
    assert loads(lib("w/p/m.abi3.so", MODULE + USER, library, ORIGIN)) == fits
    assert default(wheel_of("w")) == ([] if fits else ["error wheel-resolves static TLS"])


@pytest.mark.parametrize(
    ("library", "requirement", "flags"),
    [
        ("libacme_ffi.so", "acme-ffi", ()),
        ("libtvm_ffi.so", "apache-tvm-ffi >=1", ()),
        ("libmkl_rt.so.2", "mkl", ()),
        ("libc10.so", "torch", ()),
        ("libcudart.so.12", "torch", ()),
        ("libcublasLt.so.12", "nvidia-cublas-cu12", ()),
        ("libcudart.so.13", "nvidia-cuda-runtime; extra == 'gpu'", ()),
        ("libcore.so", "some-sdk", ["-Wl,-rpath,$ORIGIN/../some_sdk/lib"]),
    ],
)
def test_a_declared_dependency_plausibly_has_a_library(library, requirement, flags):
    module_needing(library, flags=flags)
    report = audit("default", wheel_of("w", requirement))
    (notice,) = report.notices
    assert verdicts(report) == [] and notice.is_urgent
    assert library in notice.message and "--with" in notice.message


@pytest.mark.parametrize(
    ("library", "requirement", "flags"),
    [
        ("libgomp.so.1", "numpy", ()),
        ("libssl.so.3", "pyopenssl", ()),
        ("libacme-0123abcd.so.1", "acme", ()),
        ("libmine.so", "torch", ["-Wl,-rpath,$ORIGIN/../torch/lib"]),
        ("libcore.so", "other", ["-Wl,-rpath,$ORIGIN/../some_sdk/lib"]),
        ("libcudart.so.12", "nvidia-cuda-runtime-cu11", ()),
        ("libcudart.so.12", "nvidia-cuda-runtime", ()),
    ],
)
def test_no_declared_dependency_has_it(library, requirement, flags):
    module_needing(library, flags=flags)
    assert default(wheel_of("w", requirement)) == [f"error wheel-resolves {library}"]


def test_an_undeclared_gpu_toolkit_is_one_warning():
    module_needing("libcudart.so.12", "libcublas.so.12", "libamdhip64.so.6")
    (finding,) = audit("default", wheel_of("w")).findings
    assert finding.severity == "warning"
    assert finding.evidence == ("ROCm: libamdhip64.so.6", "CUDA: libcublas.so.12, libcudart.so.12")


@pytest.mark.slow
def test_a_dependency_that_is_given_is_read():
    module_needing("libacme.so")
    wheel = wheel_of("w", "acme")
    lib("c/acme/libother.so")
    assert default(wheel, companions=[wheel_of("c", name="acme")]) == [
        "error wheel-resolves libacme.so"
    ]
    lib("c/acme/libacme.so")
    report = audit("default", wheel, companions=[wheel_of("c", name="acme")])
    assert (report.findings, report.notices) == ((), ())
    lib("c/acme/libacme.so", "int f;", lib("sdk/libgone.so.9"))
    (finding,) = audit("default", wheel, companions=[wheel_of("c", name="acme")]).findings
    assert (finding.subject, finding.location.name) == ("libgone.so.9", "m.abi3.so")


def test_a_plugin_of_a_module_finds_that_module_loaded():
    module = lib("w/p/m.abi3.so", MODULE + "int f;")
    lib("w/p/plugins/libx.so", USER, module)
    assert default(wheel_of("w")) == ["warning wheel-resolves m.abi3.so"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (ADDON + calling("napi_create_object", "uv_run", "inflate", "SSL_new", "SHA256"), None),
        (ADDON + "extern int forgotten; int *p = &forgotten;", "npm-resolves forgotten"),
        ("int f;", "npm-addons-register"),
    ],
)
def test_an_addon_passes_if_node_loads_it(source, expected):
    addon = lib("p/package/a.node", source, "-Wl,-z,now")
    done = run(program("node"), "-e", f"require('./{addon}')", check=False)
    found = default(npm_of("p"))
    assert (done.returncode == 0) == (expected is None) == (found == [])
    assert all(expected in verdict for verdict in found)


def test_npm_drops_a_link():
    lib("p/package/a.node", ADDON + USER, lib("p/package/libb.so.1.0", soname="libb.so.1"), ORIGIN)
    Path("p/package/libb.so.1").symlink_to("libb.so.1.0")
    assert default(npm_of("p")) == ["error npm-resolves libb.so.1"]


def test_a_conda_package_needs_a_search_path_to_its_dependencies():
    library = lib("sdk/libdep.so.1")
    exe("p/bin/app", USER + MAIN, library, TO_LIB)
    assert default(conda_of("p", "other >=1")) == []
    assert default(conda_of("p", "libgcc >=13", "__glibc")) == ["error conda-resolves libdep.so.1"]
    exe("p/bin/app", USER + MAIN, library)
    assert default(conda_of("p", "dep >=1")) == ["error conda-resolves libdep.so.1"]


def test_conda_replaces_the_placeholder_in_the_files_that_it_lists():
    exe("p/bin/app", USER + MAIN, lib("p/lib/libb.so"), "-Wl,-rpath,/build/placehold/lib")
    assert "error conda-resolves libb.so" in default(conda_of("p"))
    paths = [{"_path": "bin/app", "prefix_placeholder": "/build/placehold"}]
    write("p/info/paths.json", json.dumps({"paths": paths}))
    assert default(conda_of("p")) == []


def test_only_a_plugin_of_a_conda_package_may_leave_an_import_undefined():
    lib("p/lib/plugin.so", calling("of_the_host"))
    assert default(conda_of("p")) == []
    assert not loads(lib("p/lib/libb.so.1", calling("forgotten")))
    assert default(conda_of("p")) == ["error conda-resolves forgotten"]


def test_a_deb_needs_a_dependency_that_could_have_the_library():
    exe("p/usr/bin/app", USER + MAIN, lib("sdk/libssl.so.3"))
    assert default(deb_of("p", "libc6, libfoo1")) == []
    assert default(deb_of("p", "libc6, libstdc++6")) == ["error deb-resolves libssl.so.3"]


def test_only_a_plugin_of_a_deb_may_count_on_its_host():
    library = lib("p/usr/lib/p/server/libvm.so")
    lib("p/usr/lib/p/libplugin.so", USER, library)
    assert default(deb_of("p", "libfoo1")) == ["warning deb-resolves libvm.so"]
    exe("p/usr/bin/app", USER + MAIN, library)
    assert "error deb-resolves libvm.so" in default(deb_of("p", "libfoo1"))


@pytest.mark.parametrize(
    ("path", "is_found"),
    [
        ("usr/lib64/libb.so.1", True),
        ("usr/lib64/libb.so.1.0", True),  # ldconfig makes the link
        ("opt/listed/libb.so.1", True),
        (f"usr/lib/{MACHINE}-linux-gnu/libb.so.1", False),
        ("usr/local/lib/libb.so.1", False),
    ],
)
def test_where_an_rpms_libraries_are_found(path, is_found):
    exe("p/usr/bin/app", USER + MAIN, lib(f"p/{path}", soname="libb.so.1"))
    write("p/etc/ld.so.conf.d/p.conf", "# ours\n/opt/listed\n")
    assert default(rpm_of("p")) == ([] if is_found else ["error rpm-resolves libb.so.1"])


def test_a_module_in_an_image_lacks_what_its_tag_takes_for_granted():
    system()
    packages = "root/usr/lib/python3/site-packages"
    needed = [lib(f"sdk/{name}") for name in ("libGL.so.1", "libopt.so.1", "libz-0123abcd.so.1")]
    lib(f"{packages}/p/m.abi3.so", MODULE + USER, *needed)
    assert default(packed()) == [
        "error programs-load libGL.so.1",
        "error programs-load libz-0123abcd.so.1",
        "warning libraries-load libopt.so.1",
    ]


def test_a_plain_archive_fails_only_for_what_fails_everywhere():
    new = versioned_lib("sdk/libb.so.1", {"B_2": ["f"]})
    exe("d/bin/app", USER + MAIN, new, TO_LIB)
    assert default("d") == default("d/bin/app") == []
    write("d/elsewhere/libb.so.1", new.read_bytes())
    assert default("d") == ["warning shipped-libraries-fit libb.so.1"]
    versioned_lib("d/lib/libb.so.1", {"B_1": ["f"]})
    assert run("d/bin/app", check=False).returncode != 0
    assert default(zip_of("d.zip", "d")) == ["error shipped-libraries-fit B_2"]


def test_a_file_beside_a_named_one_is_not_read():
    write("d/libbroken.so", lib("d/liba.so").read_bytes()[:999])
    assert audit("default", "d/liba.so").verdict == "pass"


def test_glibc_without_its_loader():
    app = exe("d/bin/app", MAIN, TO_LIB)
    libc = re.search(r"libc\.so\.6 => (\S+)", run("ldd", app).stdout)[1]
    write("d/lib/libc.so.6", Path(libc).read_bytes())
    assert default("d") == ["error shipped-libraries-fit libc.so.6"]


def test_glibc_beside_the_loader_of_another_release():
    loader = Path(system())
    libc = next(Path("root").rglob("libc.so.6"))
    write("d/lib/libc.so.6", libc.read_bytes())
    write("d/lib/ld.so", loader.read_bytes())
    assert default("d") == []
    other = re.sub(rb"(release version 2\.)\d\d", rb"\g<1>99", loader.read_bytes())
    write("d/other/ld.so", other)
    assert default("d") == []
    write("d/lib/ld.so", other)
    assert default("d") == ["error shipped-libraries-fit libc.so.6"]


def test_a_root_file_system_reaches_its_own_libraries():
    system()
    exe("root/usr/bin/app", USER + MAIN, lib("root/usr/lib/libb.so.1"))
    assert run_inside("/usr/bin/app").returncode == 0
    assert default("root") == []


SOUND_WHEELS = [
    "numpy==2.2.5",
    "pillow==11.2.1",
    "debugpy==1.8.14",
    "PyQt6==6.7.1",
    "psycopg2-binary==2.9.10",
    "torchvision==0.22.0",
    "jax-cuda12-plugin==0.10.2",
    "apache-tvm==0.27.0.post1",
]
SOUND_NPM_PACKAGES = [
    "@img/sharp-linux-x64@0.33.5",
    "@rollup/rollup-linux-x64-musl@4.40.1",
    "bcrypt@6.0.0",
    "classic-level@2.0.0",
    "koffi@2.11.0",
    "argon2@0.45.2",
]


@pytest.mark.parametrize("requirement", SOUND_WHEELS)
def test_a_published_wheel_passes(published, requirement):
    assert audit("default", published(requirement)).verdict == "pass"


@pytest.mark.parametrize("name", SOUND_NPM_PACKAGES)
def test_a_published_npm_package_passes(online, name):
    package = run(program("npm"), "pack", "--silent", name).stdout.strip()
    assert audit("default", package).verdict == "pass"


def test_a_published_wheel_that_leaves_a_library_to_the_machine_fails(published):
    assert default(published("pyodbc==5.2.0")) == ["error wheel-resolves libodbc.so.2"]


def test_a_program_of_a_system_package_must_be_executable():
    exe("d/usr/bin/app")
    assert default(deb_of("d", "libc6")) == []
    Path("d/usr/bin/app").chmod(0o644)
    with pytest.raises(PermissionError):
        run("d/usr/bin/app")
    assert default(deb_of("d", "libc6")) == ["error programs-executable usr/bin/app"]


def test_a_deb_must_depend_on_musl_to_use_it():
    exe("d/usr/bin/app", cc="musl-gcc")
    assert default(deb_of("d", "libc6")) == ["error deb-metadata musl"]
    assert default(deb_of("d", "musl")) == []


def test_a_package_that_has_only_the_link_to_its_library():
    Path("d/usr/lib").mkdir(parents=True)
    Path("d/usr/lib/liba.so.1").symlink_to("liba.so.1.2")
    (error,) = audit("default", deb_of("d", "libc6"), lib("libok.so")).errors
    assert "links liba.so.1 to liba.so.1.2" in error.message


def test_a_linux_module_in_a_wheel_for_macos():
    lib("w/p/m.abi3.so", MODULE)
    assert "error wheel-tag linux" in default(wheel_of("w", platform="macosx_11_0_arm64"))


def test_a_plain_directory_warns_of_a_library_that_no_machine_will_have():
    exe("d/bin/app", USER + MAIN, lib("d/lib/libb.so"), TO_LIB)
    lib("d/lib/libb.so", cc="s390x-linux-gnu-gcc")
    assert run("d/bin/app", check=False).returncode
    assert default("d") == ["warning shipped-libraries-fit libb.so"]
    lib("e/liba.so")
    run(program("patchelf"), "--add-needed", "/home/ci/libb.so", "e/liba.so")
    assert default("e") == ["warning shipped-libraries-fit /home/ci/libb.so"]


def test_a_plain_directory_fails_for_a_symbol_that_a_program_cannot_get():
    lib("d/lib/liba.so", USER, lib("d/lib/libb.so"), ORIGIN)
    exe("d/bin/app", "int uses_f(void); int main(void) { uses_f(); }", "d/lib/liba.so", TO_LIB)
    assert default("d") == []
    lib("d/lib/libb.so", "int other;")
    assert "undefined symbol: f" in run("d/bin/app", check=False).stderr
    assert default("d") == ["error shipped-libraries-fit f"]
    Path("d/bin/app").unlink()
    lib("d/m.abi3.so", USER)  # a program that embeds Python may define it
    assert default("d") == []


def test_no_machine_has_a_library_with_a_hash():
    needed = lib("sdk/libpq-e8a033dd.so.5"), lib("sdk/libdated-20240101.so")
    lib("d/p/m.so", USER, *needed, "-Wl,-rpath,$ORIGIN/../p.libs")
    assert default("d") == ["error shipped-libraries-fit libpq-e8a033dd.so.5"]
    assert default("d/p") == default("d/p/m.so") == []  # p.libs may lie beside these


def test_a_needed_library_that_is_a_dangling_link():
    lib("d/liba.so", USER, lib("sdk/libb.so.1"), lib("sdk/libc2.so.1"), ORIGIN)
    Path("d/libb.so.1").symlink_to("libb.so.1.2")
    Path("d/libc2.so.1").symlink_to("/usr/lib/libc2.so.1")
    assert default("d") == default(tar_of("d.tgz", "d"))
    assert default("d") == ["warning shipped-libraries-fit libb.so.1"]
    assert default("d/liba.so") == []
