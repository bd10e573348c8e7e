"""What a bundle needs: the record, where it is shown, and what `init` and `diff` make of it."""

import json
import shutil
from pathlib import Path

import pytest

import binaudit
from tests.fixtures import images
from tests.fixtures.devices import cuda_code
from tests.fixtures.releases import conda_of
from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    audit,
    broken_rules,
    calling,
    check,
    cli,
    compiler,
    lib,
    tar_of,
    versioned_lib,
    wheel,
    write,
    zip_of,
)

LOOP = "void add(float *restrict a, float *restrict b) { for (int i=0; i<64; i++) a[i] += b[i]; }"
TAG = "manylinux_2_41_x86_64"


def built(out, march="x86-64", *flags, source=LOOP):
    return lib(out, source, "-O3", "-nostdlib", f"-march={march}", *flags, cc=compiler("x86_64"))


def system_lib(name, version):
    return versioned_lib(f"sdk/{name}", {version: [name[:4]]}, cc=compiler("x86_64"))


def needs_of(*paths):
    (needs,) = binaudit.needs(paths)
    return needs


def test_a_conda_package_takes_only_the_c_library_from_the_system():
    runtime = system_lib("libc.so.6", "GLIBC_2.28"), system_lib("libstdc++.so.6", "GLIBCXX_3.4.33")
    built("d/lib/liba.so", "x86-64", *runtime, source=calling("libc", "libs"))
    assert "rhel-8" not in needs_of("d").systems
    systems = needs_of(conda_of("d")).systems
    assert "rhel-8" in systems and "rhel-7" not in systems


def test_the_newest_versions_decide_the_systems_and_only_absent_libraries_are_supplied():
    libc = system_lib("libc.so.6", "GLIBC_2.28")
    cxx = system_lib("libstdc++.so.6", "GLIBCXX_3.4.29")
    shipped = built("d/libb.so", "x86-64", cxx, source=calling("libs"))
    others = libc, shipped, built("sdk/libssl.so.3"), ORIGIN
    built("d/liba.so", "x86-64", *others, source=calling("libc"))
    needs = needs_of("d")
    assert (needs.machine, needs.cpu, needs.libc) == ("x86_64", "x86-64-v1", "glibc")
    assert (needs.glibc, needs.glibcxx, needs.libraries) == ("2.28", "3.4.29", ("libssl.so.3",))
    assert "rhel-9" in needs.systems
    assert not {"rhel-8", "alpine-3.20"} & set(needs.systems)

    shutil.copy(cxx, "d")
    needs = needs_of("d")
    assert needs.glibcxx is None
    assert "rhel-8" in needs.systems


def test_each_machine_and_c_library_of_a_package_has_needs_of_its_own():
    built("j/musl/liba.so", "haswell", built("sdk/libc.musl-x86_64.so.1"))
    built("j/gnu/liba.so", "x86-64", system_lib("libc.so.6", "GLIBC_2.17"))
    lib("j/arm/liba.so", FUNCTION, "-nostdlib", cc=compiler("aarch64"))
    glibc, musl, arm = binaudit.needs(zip_of("a.jar", "j"))
    assert (glibc.libc, glibc.cpu) == ("glibc", "x86-64-v1")
    assert (musl.libc, musl.cpu, arm.cpu) == ("musl", "x86-64-v3", "armv8-a")
    assert {name.partition("-")[0] for name in musl.systems} == {"alpine"}


def test_the_packages_of_a_directory_are_kept_apart():
    Path("dist").mkdir()
    for name, march in (("new", "haswell"), ("old", "x86-64")):
        built(f"{name}/liba.so", march)
        shutil.move(wheel(name, TAG, name), "dist")
    needs = audit("default", "dist").needs
    assert [one.cpu for one in needs] == ["x86-64-v3", "x86-64-v1"]
    assert list(needs) == binaudit.needs("dist")


def test_of_several_variants_the_lowest_counts():
    built("d/libcpu-haswell.so", "haswell")
    needs = needs_of("d")
    assert (needs.cpu, needs.cpu_file) == ("x86-64-v3", "libcpu-haswell.so")
    built("d/libcpu.so")
    assert needs_of("d").cpu == "x86-64-v1"


def test_a_neighbour_of_a_named_file_does_not_count():
    built("d/libb.so", "haswell")
    (needs,) = audit("default", built("d/liba.so")).needs
    assert (needs.cpu, needs.unknown) == ("x86-64-v1", {})


@pytest.mark.parametrize("name", ["libb.so", "more.tar.gz"])
def test_what_cannot_be_read_leaves_the_processor_unknown(name):
    library = built("d/liba.so")
    whole = (library if name == "libb.so" else tar_of("t.tar.gz", "d")).read_bytes()
    write(f"d/{name}", whole[: len(whole) // 2])
    report = audit("default", "d")
    (needs,) = report.needs
    assert needs.cpu is None
    assert name in needs.unknown["files"]
    assert "needs an unknown processor" in binaudit.render(report)


def test_an_image_needs_no_system():
    saved = images.Layout()
    layer = [images.file("lib/liba.so", built("liba.so", "haswell"))]
    needs = needs_of(saved.save("image.tar", saved.image(images.image(layer))))
    assert (needs.cpu, needs.systems) == ("x86-64-v3", None)


def test_a_card_must_run_every_file():
    lib("d/liba.so", cuda_code("sm_80", "sm_90"))
    lib("d/libb.so", cuda_code("sm_80"))
    needs = needs_of("d")
    assert "sm_80" in needs.gpus
    assert needs.gpus_in_part == ("sm_90",)
    assert needs.drivers["sm_80"] == "13.0"


def test_with_no_policy_a_high_level_of_a_plain_archive_is_only_shown():
    built("d/liba.so", "haswell")
    report = audit("default", tar_of("d.tgz", "d"))
    assert report.verdict == "pass"
    text = binaudit.render(report)
    assert "d.tgz (x86_64) needs x86-64-v3" in text
    assert text.splitlines()[-1].startswith("PASSED")
    (bundle,) = json.loads(binaudit.render(report, "json"))["bundles"]
    assert (bundle["path"], bundle["needs"]["cpu"]) == ("d.tgz", "x86-64-v3")


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_pages_show_it_with_no_policy_and_names_stay_text(format):
    built("d/liba.so", "haswell", built("sdk/<b>`.so"))
    own = check("needed: {deny: libz}", "d")
    assert own.needs == ()
    page = binaudit.render(audit("default", "d"), format)
    assert "x86-64-v3 for liba.so" in page
    assert "users supply" in page and "<b>`" not in page


def test_the_text_report_counts_the_rest_of_many_bundles():
    built("d/liba.so", "haswell")
    report = audit("default", *(tar_of(f"{name}.tgz", "d") for name in "abcdef"))
    assert "and the needs of 2 more" in binaudit.render(report)


def test_bundles_with_findings_have_their_needs_shown_first():
    built("d/liba.so")
    sound = [tar_of(f"{name}.tgz", "d") for name in "abcd"]
    built("d/liba.so", "x86-64", "-Wl,-rpath,lib")
    text = binaudit.render(audit("default", *sound, tar_of("z.tgz", "d")))
    assert text.index("z.tgz (x86_64) needs") < text.index("a.tgz (x86_64) needs")


@pytest.mark.slow
def test_inspect_keeps_the_files_of_a_large_bundle_for_verbose():
    library = built("liba.so")
    for name in "abcdef":
        write(f"d/{name}.so", library.read_bytes())
    text = cli("inspect", "d", status=0).stdout
    assert text.startswith("d (x86_64) needs x86-64-v1 (nothing newer was found)")
    assert "f.so" not in text and "6 files not shown" in text
    assert "d/f.so: library" in cli("inspect", "-v", "d", status=0).stdout


@pytest.mark.parametrize(
    ("learnt", "later"), [("x86-64", "haswell"), ("haswell", "skylake-avx512")]
)
@pytest.mark.slow
def test_init_passes_its_level_and_fails_a_rise(learnt, later):
    built("w/liba.so", learnt)
    policy = cli("init", wheel("w", TAG), status=0).stdout
    assert "waivers:" not in policy
    assert audit(policy).exit_code == 0
    built("w/liba.so", later, "-mprefer-vector-width=512")
    wheel("w", TAG)
    assert broken_rules(audit(policy)) == {"keep-processors", "processor"}


@pytest.mark.slow
def test_diff_rates_a_rise_high_also_in_a_new_file_but_not_a_new_variant():
    for name, march in {"rises": "x86-64", "falls": "haswell", "kept": "x86-64"}.items():
        built(f"old/{name}/liba.so", march)
        built(f"new/{name}/liba.so", "haswell" if name == "rises" else "x86-64")

    def levels(name):
        changes = json.loads(cli("diff", f"old/{name}", f"new/{name}", "-f", "json").stdout)
        found = [c for c in changes["changes"] if c["check"] == "runs_on"]
        return [(c["risk"], c["subject"], c["news"]) for c in found]

    news = ("high", "x86-64-v3", "newer processor needed")
    assert levels("rises") == [news, ("high", "x86-64-v3", "")]
    assert levels("falls") == [("low", "x86-64-v1", "")]
    built("new/kept/liba-avx2.so", "haswell")
    assert levels("kept") == []
    built("new/kept/libb.so", "haswell")
    assert levels("kept") == [news]
