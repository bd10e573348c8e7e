"""`resolves` in an image. The witness is the image's own loader, run in a chroot."""

import re
import shutil
from pathlib import Path

import pytest

from binaudit.loader.cache import Cache
from tests.fixtures.architecture import only_on
from tests.fixtures.images import directory as directory_entry
from tests.fixtures.images import file, image, oci, symlink
from tests.fixtures.systems import ldconfig, packed, run_inside, system
from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    MAIN,
    audit,
    broken_rules,
    calling,
    check,
    cli,
    exe,
    lib,
    program,
    rows,
    tar_of,
    write,
)

LIBCS = pytest.mark.parametrize("cc", ["gcc", "musl-gcc"])
MISSING = ["fail i.tar!usr/bin/app libb.so.1"]


def app_needing(*directories, cc="gcc", flags=()):
    """/usr/bin/app needs libb.so.1, of which each of these directories has a copy."""
    loader = system(cc=cc)
    library = lib("libb.so.1", cc=program(cc))
    exe("root/usr/bin/app", MAIN, library, *flags, cc=program(cc))
    for directory in directories:
        write(f"root{directory}/libb.so.1", library.read_bytes())
    return loader


def chosen(loader, directory="/", **environment):
    """The directory that libb comes from. The model and the real loader must agree."""
    settings = [f"{name}={value}" for name, value in environment.items()]
    tree = cli("tree", packed(Env=settings, WorkingDir=directory), status=0).stdout
    modelled = re.search(r"libb\.so\.1 => (\S+)/libb", tree.partition("usr/bin/app")[2])
    listed = run_inside(
        loader, "--list", "/usr/bin/app", environment=environment, directory=directory
    )
    real = re.search(r"(\S*)libb\.so\.1 \(0x", listed.stdout)
    if real is None:
        assert modelled is None and "libb.so.1" in listed.stderr
        return None
    assert Path(directory, real[1]) == Path("/", modelled[1])
    return f"/{modelled[1]}"


@pytest.mark.parametrize("form", ["new", "old", "compat"])
@pytest.mark.slow
def test_the_cache_counts_and_the_conf_does_not(form):
    loader = app_needing("/opt/b", "/usr/lib")
    write("root/etc/ld.so.conf", "/opt/b\n")
    assert chosen(loader) == "/usr/lib"
    ldconfig("-c", form)
    assert chosen(loader) == "/opt/b"
    Path("root/opt/b/libb.so.1").unlink()
    assert chosen(loader) == "/usr/lib"


@pytest.mark.slow
def test_a_forgotten_ldconfig_is_named():
    app_needing("/usr/local/lib")
    (finding,) = check("resolves: true", packed()).findings
    assert "ldconfig" not in finding.help
    write("root/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
    write("root/etc/ld.so.conf.d/local.conf", "/usr/local/lib # ours\n")
    (finding,) = check("resolves: true", packed()).findings
    assert "Run ldconfig" in finding.help


@pytest.mark.slow
def test_a_damaged_cache_is_none():
    loader = app_needing("/opt/b")
    ldconfig("/opt/b")
    cache = Path("root/etc/ld.so.cache")
    cache.write_bytes(cache.read_bytes()[:60])
    assert chosen(loader) is None


def test_the_cache_answers_for_one_machine_and_any_processor():
    only_on("x86_64")
    app_needing("/opt/b", "/opt/b/glibc-hwcaps/x86-64-v3")
    ldconfig("/opt/b")
    cache = Cache(Path("root/etc/ld.so.cache").read_bytes())
    assert cache.paths("libb.so.1", machine="x86_64", bits=64) == ["/opt/b/libb.so.1"]
    assert cache.paths("libb.so.1", machine="i686", bits=32) == []


@pytest.mark.slow
def test_default_directories_are_the_loaders_own():
    loader = app_needing("/usr/lib64", "/usr/lib")
    assert chosen(loader)
    data = Path(f"root{loader}").read_bytes()
    data = data.replace(b"\0/usr/lib/\0", b"\0/opt/lib/\0")
    write(f"root{loader}", data.replace(b"\0/usr/lib64/\0", b"\0/opt/lib64/\0"))
    assert chosen(loader) is None
    shutil.copytree("root/usr", "root/opt")
    assert chosen(loader).startswith("/opt/lib")


@LIBCS
@pytest.mark.slow
def test_library_path_starts_at_the_working_directory(cc):
    loader = app_needing("/work/lib", "/work", cc=cc)
    assert chosen(loader, "/work") is None
    assert chosen(loader, "/work", LD_LIBRARY_PATH="/none:lib") == "/work/lib"
    assert chosen(loader, "/work", LD_LIBRARY_PATH="/none:") == {"gcc": "/work"}.get(cc)


@pytest.mark.slow
def test_musls_path_file_replaces_the_defaults():
    loader = app_needing("/usr/local/lib", "/opt/b", cc="musl-gcc")
    assert chosen(loader) == "/usr/local/lib"
    path_file = f"root/etc/ld-musl-{MACHINE}.path"
    write(path_file, "/lib\n/none:/opt/b\n")
    assert chosen(loader) == "/opt/b"
    write(path_file, "")
    assert chosen(loader) is None


@pytest.mark.slow
def test_a_preload_supplies_its_soname_and_needs_its_own():
    system()
    exe("root/usr/bin/app", MAIN, lib("root/opt/libb.so.1", FUNCTION, lib("libgone.so")))
    write("root/etc/ld.so.preload", "/absent.so /opt/libb.so.1\n")
    assert rows(check("resolves: true", packed())) == ["fail i.tar!opt/libb.so.1 libgone.so"]
    lib("root/opt/libb.so.1")
    assert rows(check("resolves: true", packed())) == []
    assert run_inside("/usr/bin/app").returncode == 0


@LIBCS
@pytest.mark.slow
def test_the_interpreter_must_be_in_the_image(cc):
    loader = system(cc=cc)
    assert rows(check("resolves: true", packed())) == []
    Path(f"root{loader}").chmod(0o644)
    assert f"fail i.tar!usr/bin/app {loader}" in rows(check("resolves: true", packed()))
    Path(f"root{loader}").unlink()
    assert f"fail i.tar!usr/bin/app {loader}" in rows(check("resolves: true", packed()))
    assert rows(check("resolves: {runtime: host}", packed())) == []


@pytest.mark.slow
def test_a_program_in_an_archive_is_none_of_the_images():
    system()
    exe("packed/tool", MAIN, lib("libb.so.1"))
    tar_of("root/var/cache/tool.tgz", "packed")
    assert rows(check("resolves: {start_at: programs}", packed())) == []
    assert len(rows(check("resolves: {start_at: libraries}", packed()))) == 1


@LIBCS
@pytest.mark.parametrize("target", ["libb.so.1", "gone.so"])
@pytest.mark.slow
def test_a_loop_of_links_ends_the_search_and_a_dangling_link_does_not(cc, target):
    loader = app_needing("/opt/b", "/usr/lib", cc=cc)
    Path("root/opt/a").mkdir()
    Path("root/opt/a/libb.so.1").symlink_to(target)
    after_a_loop = "/usr/lib" if cc == "gcc" else None  # glibc goes on with its next list
    expected = "/opt/b" if target == "gone.so" else after_a_loop
    assert chosen(loader, LD_LIBRARY_PATH="/opt/a:/opt/b") == expected


@pytest.mark.slow
def test_options_win():
    app_needing("/opt/b")
    image = packed(Env=["LD_LIBRARY_PATH=/opt/b"])
    assert rows(check("resolves: true", image)) == []
    assert rows(check("resolves: {library_path: /srv}", image)) == MISSING
    assert rows(check("resolves: {library_path: /opt/b}", packed())) == []
    assert rows(check("resolves: {host: libb}", packed())) == []


@pytest.mark.slow
def test_the_built_in_policy():
    system()
    driver = [lib("libcuda.so.1"), lib("libnvidia-ml.so.1"), lib("libnvidia-nvvm.so.4")]
    runtime = lib("libcudart.so.12")
    exe("root/usr/bin/app", MAIN, lib("root/usr/lib/libb.so.1", FUNCTION, *driver))
    lib("root/opt/plugin.so", FUNCTION, runtime)
    report = audit("image", packed())
    assert report.exit_code == 0
    assert [(one.rule, one.subject) for one in report.findings] == [
        ("libraries-load", runtime.name)
    ]

    lib("root/usr/lib/libb.so.1", FUNCTION, runtime)
    report = audit("image", packed())
    assert broken_rules(report) == {"programs-load"} and len(report.findings) == 2
    assert audit("image", packed(), vars={"host_libraries": "libcudart"}).exit_code == 0
    assert "image-starts" in broken_rules(audit("image", tar_of("flat.tgz", "root")))


@pytest.mark.parametrize("shipped", ["V1", "V2"])
@pytest.mark.slow
def test_a_library_must_have_the_needed_version(shipped):
    system()
    for version in ("V1", "V2"):
        script = write(f"{version}.map", f"{version} {{ global: *; }};")
        lib(f"{version}/libb.so.1", "int b() { return 0; }", f"-Wl,--version-script={script}")
    exe("root/usr/bin/app", "int b(); int main() { return b(); }", "V2/libb.so.1")
    write("root/usr/lib/libb.so.1", Path(shipped, "libb.so.1").read_bytes())
    starts = shipped == "V2"
    report = cli("check", "-p", "image", packed(), status=0 if starts else 1)
    assert ("symbol version" in report.stdout) != starts
    assert (run_inside("/usr/bin/app").returncode == 0) == starts


@pytest.mark.slow
def test_each_hard_link_of_a_program_has_its_own_origin():
    app_needing("/usr/bin/private", flags=["-Wl,-rpath,$ORIGIN/private"])
    Path("root/usr/sbin").mkdir()
    Path("root/usr/sbin/soft").symlink_to("../bin/app")
    assert rows(check("resolves: true", packed())) == []
    Path("root/usr/sbin/hard").hardlink_to("root/usr/bin/app")
    assert rows(check("resolves: true", packed())) == MISSING


@pytest.mark.slow
def test_tls_is_searched_if_the_images_loader_does():
    loader = app_needing("/usr/lib/tls")
    starts = run_inside("/usr/bin/app").returncode == 0
    assert rows(check("resolves: true", packed())) == ([] if starts else MISSING)
    data = Path(f"root{loader}").read_bytes()
    write(f"root{loader}", re.sub(rb"release version 2\.\d\d", b"release version 2.37", data))
    assert MISSING[0] in rows(check("resolves: true", packed()))


@pytest.mark.parametrize("name", ["getpid", "gnu_get_libc_release"])
@pytest.mark.slow
def test_glibcs_path_may_lead_to_musl(name):
    musl = system(cc="musl-gcc")
    glibc = system("other")
    Path(f"root{glibc}").parent.mkdir(exist_ok=True)
    Path(f"root{glibc}").symlink_to(musl)
    write(f"root/etc/ld-musl-{MACHINE}.path", "/opt")
    exe("root/usr/bin/app", MAIN + calling(name), lib("root/opt/libb.so.1"))
    starts = run_inside("/usr/bin/app").returncode == 0
    assert starts == (name == "getpid")
    expected = [] if starts else [f"fail i.tar!usr/bin/app {name}"]
    assert rows(check("resolves: true", packed())) == expected


@pytest.mark.slow
def test_a_layer_that_writes_below_a_lower_link():
    def judge(*layers):
        return rows(check("resolves: true", oci("i.tar", image("root", *layers))))

    system()
    link, below = symlink("opt/now", "../etc"), file("opt/now/note")
    assert judge([link], [below]) == ["unknown i.tar /opt/now"]
    assert judge([link, below]) == judge([link], [directory_entry("opt/now"), below]) == []
    assert judge([link], [below], [link]) == []
