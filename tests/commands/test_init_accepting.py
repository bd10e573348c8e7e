"""What `default` finds in a build becomes variables where they fit, and else narrow waivers."""

import os
import shutil

import pytest
import yaml

from tests.fixtures import images
from tests.fixtures.releases import npm_of
from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    audit,
    broken_rules,
    cli,
    exe,
    lib,
    tar_of,
    wheel,
)


def learn(path):
    """The policy's text and keys, once its input has passed with nothing left to report."""
    text = cli("init", path, status=0).stdout
    report = audit(text, path)
    assert report.exit_code == 0 and not any(finding.active for finding in report.findings)
    return text, yaml.safe_load(text)


def module(name, *needs):
    return lib(f"w/p/{name}.abi3.so", f"void *PyInit_{name}(void) {{ return 0; }}", *needs)


@pytest.mark.slow
def test_libraries_from_elsewhere_become_variables():
    module("m", lib("sdk/libodbc.so.2"), lib("w/p/far/libcore.so.1"))
    _, policy = learn(wheel("w"))
    assert policy["vars"] == {
        "host_libraries": ["libcuda.so.1", "libnvidia-ml.so.1", "libodbc.so.2"],
        "preloaded_libraries": ["libcore"],
    }
    assert "wheel-resolves" not in [waiver["rule"] for waiver in policy.get("waivers", [])]


@pytest.mark.slow
def test_what_no_variable_can_supply_is_waived():
    module("m", lib("sdk/libgone-0123abcd.so.1"))
    exe("w/p/tool", MAIN, lib("w/p/far/libcore.so.1"))
    _, policy = learn(wheel("w"))
    assert "vars" not in policy
    waived = [one["files"] for one in policy["waivers"] if one["rule"] == "wheel-resolves"]
    assert waived == [["/p/tool"], ["/p/m.abi3.so"]]


@pytest.mark.slow
def test_a_waiver_does_not_cover_a_new_file():
    for name in ("a", "b"):
        lib(f"d/{name}.so", FUNCTION, "-Wl,-z,execstack")
    text, _ = learn("d")
    shutil.copy("d/a.so", "d/c.so")
    assert "no-writable-code" in broken_rules(audit(text, "d"))


@pytest.mark.slow
def test_a_waiver_reaches_into_a_nested_package():
    def release(version):
        shutil.rmtree("out", ignore_errors=True)
        os.mkdir("out")
        shutil.move(wheel(shutil.copytree("w", version), version=version), "out")
        return tar_of(f"all-{version}.tgz", "out")

    lib("w/p/m.abi3.so", FUNCTION, "-Wl,-z,execstack", lib("sdk/libgone-0123abcd.so.1"))
    text, policy = learn(release("1.0"))
    assert {"wheel-resolves", "no-writable-code"} <= {one["rule"] for one in policy["waivers"]}
    assert not any(finding.active for finding in audit(text, release("1.1")).findings)


@pytest.mark.slow
def test_what_an_image_lacks_is_waived():
    tool = exe("tool", MAIN, lib("sdk/libgone.so.1")).read_bytes()
    layer = [images.file("bin/tool", tool, mode=0o755)]
    images.oci("app.tar", images.image(layer, Entrypoint=["/bin/absent"]))
    _, policy = learn("app.tar")
    assert "vars" not in policy
    assert {waiver["rule"] for waiver in policy["waivers"]} == {"image-starts", "programs-load"}


@pytest.mark.slow
def test_a_finding_about_a_whole_package_is_waived_by_its_name():
    exe("p/package/tool")
    for path in (npm_of("p", os=["linux"]), tar_of("all.tgz", "dist")):
        (waiver,) = learn(path)[1]["waivers"]
        assert (waiver["rule"], waiver["files"]) == ("npm-platform", ["/p-*.tgz"])
