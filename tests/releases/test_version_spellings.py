import pytest

from binaudit.releases import stable
from binaudit.releases.spellings import release_library, release_name, release_path

VERSIONS = """
    1.1.0-beta.1 2.0-SNAPSHOT 1.0rc1 1.0-rc.2 1.0-RC1 1.0.dev0+g1234567 1.0+cu128 1.0a1+g1ab3c4d
    1.0.dev3+g1234567.d20260101 1.0.0-nightly.20260101 1.0-20260101.123456-1 1.2-14-g1ab3c4d-dirty
    1.0.0+build.5 1.0~rc1 1.0.Final 1.0-alpha.1.2 1.0.post1 1.0-preview.3 2026.01.01 1.0_beta2
""".split()  # noqa: SIM905


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "name",
    [
        "app-{}.tar.gz!app-{}/lib/liba.so.{}",
        "app-{}-linux-x86_64.zip!in-{}.jar!liba-{}.so",
        "app-{}-x86_64.tar.bz2!app-{}",
    ],
)
def test_a_spelling_is_as_good_as_a_plain_version(name, version):
    assert release_path(name.replace("{}", version)) == stable.stable_path(
        name.replace("{}", "1.0")
    )


@pytest.mark.parametrize(
    "names",
    [
        "a-1.0-h5eee18b_0.conda a-1.1-py311_0.conda a-2-0.conda a-1.2-py312h0a1b2c3_12.conda",
        "a-1.0-h5eee18b_0.tar.bz2 a-1.1-py311_0.tar.bz2 a-1.2-0.tar.bz2",
        "a-1.0-cuda126py311h5eee18b_201.conda a-2.0-cuda128_py312_h0a1b2c3_300.conda",
        "a_1.0-1_amd64.deb a_1%3a2.0~rc1+dfsg-0ubuntu0.22.04.1_amd64.deb",
        "a-1.0-1.el9.x86_64.rpm a-2.0~rc1-0.3.git1a2b3c4.el9_4.x86_64.rpm",
        "a-1.0.dist-info a-1!2.0.dev0+cu128.torch2.5.dist-info",
        "a-1.0.data a-1.0+cpu.cxx11.abi.data",
        "a-nightly-20260101.zip a-nightly-2026-02-03.zip a-nightly_20260101T1200Z.zip",
        "a-1.0.zip a-1.0-2026-02-03.zip a-1.0-20260203.zip a-2-beta.1.zip",
        "llama-b4500-bin.zip llama-b4600-bin.zip llama-b10001-bin.zip",
    ],
)
def test_these_are_one_release(names):
    assert len(set(map(release_name, names.split()))) == 1


@pytest.mark.parametrize(
    "names",
    [
        "app-cpu-1.0-beta.1.tgz app-cuda-1.0-beta.1.tgz other-cpu-1.0-beta.1.tgz",
        "a-1.0-rc.1-cpu.tgz a-1.0-rc.1-cuda.tgz a-1.0-rc.1-debug.tgz a-1.0-rc.1-release.tgz",
        "a-1.0-SNAPSHOT-x86_64.tgz a-1.0-SNAPSHOT-aarch64.tgz a-1.0-SNAPSHOT-devel.tgz",
        "a-1.0-cpu_py311h5eee18b_0.conda a-1.0-cuda126py311h5eee18b_0.conda a-1.0-0.conda",
        "a-b200.zip a-b300.zip a-b4500-cpu.zip a-b4500-cuda.zip",
        "a-1.0-sm_80.tar.bz2 a-1.0-sm_90.tar.bz2",
        "a_1.0-1_amd64.deb a_1.0-1_arm64.deb a-dev_1.0-1_amd64.deb",
        "a-1.0-1.el8.x86_64.rpm a-1.0-1.el9.x86_64.rpm a-1.0-1.el9.aarch64.rpm",
    ],
)
def test_these_stay_apart(names):
    assert len(set(map(release_name, names.split()))) == len(names.split())


def test_other_names_keep_their_versions():
    assert release_library("/opt/a-1.0-beta.1/x.sock") == "/opt/a-1.0-beta.1/x.sock"
    assert release_path("bin/tool-1.0-beta.1") == "bin/tool-1.0-beta.1"
