import pytest

from binaudit.releases.artifacts import parse_artifact, unversioned_library, unversioned_path

VERSIONS = """
    1.1.0-beta.1 2.0-SNAPSHOT 1.0rc1 1.0-rc.2 1.0-RC1 1.0.dev0+g1234567 1.0a1+g1ab3c4d 1.0-M2
    1.0.dev3+g1234567.d20260101 1.0.0-nightly.20260101 1.0-20260101.123456-1 1.2-14-g1ab3c4d-dirty
    1.0.0+build.5 1.0~rc1 1.0.Final 1.0-alpha.1.2 1.0.post1 1.0-preview.3 2026.01.01 1.0_beta2
    1.2-2026-01-01 1.0.0-alpha.1+build.5 3.0.0-canary.1a2b3c4 1.1.1w 9.4.57.v20241219
""".split()  # noqa: SIM905


def unversioned(name):
    return parse_artifact(name).unversioned


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("app-1.0-cuda12.4.tgz", "app|1.0|cuda12.4"),
        ("app.tgz", "app||"),
        ("app-ubuntu-20.04.tgz", "app-ubuntu-20.04||"),
        ("Python-3.11.9.tgz", "Python|3.11.9|"),
        ("go1.21.0.linux-amd64.tar.gz", "go|1.21.0|linux-amd64"),
        ("llama-b7880-bin-win-cuda-12.4-x64.zip", "llama|b7880|bin-win-cuda-12.4-x64"),
        ("kafka_2.13-3.7.0.tgz", "kafka_2.13|3.7.0|"),
        ("sharp-linux-x64-0.33.3-rc.1.tgz", "sharp-linux-x64|0.33.3-rc.1|"),
        ("netty-2.0.65.Final-linux-x86_64.jar", "netty|2.0.65.Final|linux-x86_64"),
        ("t-2.7+cu128-cp311-abi3-manylinux_2_28_x86_64.whl", "t|2.7|cu128-cp311-abi3-linux_x86_64"),
        ("libnccl2_2.21.5-1+cuda12.4_amd64.deb", "libnccl2|2.21.5-1|cuda12.4-amd64"),
        ("a-1.0-1.el9.x86_64.rpm", "a|1.0-1|el9-x86_64"),
        ("z-1.0-cuda126py311h5eee18b_201.conda", "z|1.0|cuda126-py311"),
    ],
)
def test_the_fields_of_a_name(name, fields):
    artifact = parse_artifact(name)
    assert [artifact.project, artifact.version, artifact.variant] == fields.split("|")


@pytest.mark.parametrize(
    "form",
    [
        "app-{}.tar.gz!app-{}/lib/liba.so.{}",
        "app-v{}-linux-x86_64.zip!in-{}.jar!liba-{}.so",
        "app-{}-cuda12.4.tar.bz2!app-{}",
    ],
)
def test_every_spelling_of_a_version_is_left_out(form):
    paths = {unversioned_path(form.replace("{}", version)) for version in VERSIONS}
    assert paths == {form.replace("-v{}", "").replace("-{}", "").replace(".{}", "")}


@pytest.mark.parametrize(
    "names",
    [
        "a-1.0-h5eee18b_0.conda a-2-0.conda a-1.2-pyhd8ed1ab_12.conda",
        "a-1.0-h5eee18b_0.tar.bz2 a-1.2-0.tar.bz2",
        "a-1.0-cuda126py311h5eee18b_201.conda a-2.0-cuda126_py311_h0a1b2c3_300.conda",
        "a_1.0-1_amd64.deb a_1%3a2.0~rc1+dfsg-0ubuntu0.22.04.1_amd64.deb a_1.0-1+b2_amd64.deb",
        "a_1.0-1_all.deb a_1.0-1+deb12u1_all.deb a_1.1-3~deb12u4_all.deb a_1.1-1~bpo12+1_all.deb",
        "rocm-6.1.0.tgz rocm-6.2.0.tgz",
        "cuda-12.4.0-linux.tgz cuda-12.4.1-linux.tgz",
        "a_2024.0.0.14509.34caeefd078_x86_64.tgz a_2024.1.0.15008.f4afc983258_x86_64.tgz",
        "a-24.10-cuda12_241009_g67193a8a67_0.conda a-24.12-cuda12_241211_gff41ecf4_0.conda",
        "boost_1_83_0.tar.gz boost_1_84_0.tar.gz",
        "jdk-8u391-linux.tgz jdk-8u401-linux.tgz",
        "jre_x64_17.0.9_9.tgz jre_x64_17.0.10_7.tgz",
        "ndk-r26b.zip ndk-r27.zip",
        "a-1.0-1.el9.x86_64.rpm a-2.0~rc1-0.3.git1a2b3c4.el9_4.x86_64.rpm",
        "a-1.0-py3-none-any.whl a-1!2.0.dev3+g1234567.d20260101-7-py3-none-any.whl",
        "a-1.0+rocm6.2-py3-none-any.whl a-1.1+rocm6.2.git1a2b3c4-py3-none-any.whl",
        "a-1.0.dist-info a-1!2.0.dev0.dist-info",
        "a-nightly-20260101.zip a-nightly-2026-02-03.zip a-nightly_20260101T1200Z.zip",
        "a-1.0.zip a-1.0-2026-02-03.zip a-1.0-20260203.zip a-2-beta.1.zip a-g1a2b3c4.zip",
        "a-1.0-linux-20260101.zip a-1.1-linux-1a2b3c4.zip a-1.2-linux.zip",
        "llama-b4500-bin.zip llama-b4600-bin.zip llama-b10001-bin.zip",
    ],
)
def test_these_differ_only_in_their_version(names):
    assert len(set(map(unversioned, names.split()))) == 1


@pytest.mark.parametrize(
    ("form", "variants"),
    [
        ("a-1.0-{}.tgz", "cuda11.8 cuda12.4 cuda-11.8 cuda-12.4 rocm6.1 rocm6.2 py3.11 py3.12"),
        (
            "a-1.0-{}.tgz",
            "ubuntu20.04 ubuntu24.04 20.04 24.04 gcc-12.1 gcc-13.2 el-8 el-9",
        ),
        ("a-1.0-{}.zip", "x64 x86 i686 s390x x86_64 x86_64-v3 aarch64 32 64 linux-32 linux-64"),
        ("a-1.0-rc.1-{}.tgz", "cpu cuda debug release devel prefork a100 h100 b200 sm_80 sm_90"),
        ("a-1.0-{}.tgz", "r535 r550 a10 a30 a53 a72 b40 2204 2404"),
        ("a-{}-1.0.tgz", "cpu cuda11.8 cuda12.4 cuda-11.8 cuda-12.4 ubuntu-20.04 ubuntu-24.04"),
        ("a-{}.tgz", "cuda11.8 cuda12.4 ubuntu-20.04 ubuntu-24.04 torch2.4 torch2.5 b200 b300"),
        ("a-2.7.0+{}.zip", "cpu cu121 cu128 rocm6.2 rocm6.4"),
        ("a-2.7.0+{}-cp311-cp311-any.whl", "cpu cu121 cu128 cu12torch2.4 cu12torch2.5"),
        ("a-1.0-{}.whl", "cp311-cp311-any cp312-cp312-any cp311-cp311-manylinux1_x86_64"),
        ("a-1.0-py3-none-{}.whl", "manylinux1_x86_64 manylinux1_i686 musllinux_1_2_x86_64"),
        ("a-1.0-{}h5eee18b_0.conda", "py311 py312 cpu_py311 cuda118py311 cuda126py311"),
        ("a_1.0-1{}.deb", "_amd64 _arm64 +deb11_amd64 +deb12_amd64 ~22.04_all ~24.04_all"),
        ("a-1.0-1{}.rpm", ".el8.x86_64 .el9.x86_64 .el9.aarch64 +cuda11.8.src +cuda12.4.src"),
        ("a_{}-3.7.0.jar", "2.12 2.13"),
    ],
)
def test_variants_stay_apart(form, variants):
    artifacts = [parse_artifact(form.format(variant)) for variant in variants.split()]
    assert len({one.unversioned for one in artifacts}) == len(artifacts)
    assert len({one.fingerprinted for one in artifacts}) == len(artifacts)
    assert len({(one.project, one.variant) for one in artifacts}) == len(artifacts)


def test_other_names_keep_their_versions():
    assert unversioned_library("/opt/a-1.0-beta.1/x.sock") == "/opt/a-1.0-beta.1/x.sock"
    assert unversioned_library("liba-cuda12.4.so.1") == "liba-cuda12.4.so"
    assert unversioned_path("bin/tool-1.0-beta.1") == "bin/tool-1.0-beta.1"


@pytest.mark.parametrize(
    ("old", "new", "different"),
    [
        ("app-1.0.tgz", "app-1.1rc2.tgz", "app-cuda-1.0.tgz"),
        ("go1.21.0.linux-amd64.tar", "go1.22.0.linux-amd64.tar", "go1.21.0.linux-arm64.tar"),
        ("App.1.0.0.nupkg", "App.1.1.0.nupkg", "Other.1.0.0.nupkg"),
        ("app-2-sm_80.zip", "app-20260101-sm_80.zip", "app-2-sm_90.zip"),
        (
            "a-1.0-py311h1234567_0.conda",
            "a-1.1-py311habcdef0_2.conda",
            "b-1.0-py311h1234567_0.conda",
        ),
        ("a_1.0-1_amd64.deb", "a_2.0.1-3_amd64.deb", "a_1.0-1_arm64.deb"),
        (
            "a-1.0-cp311-cp311-any.whl",
            "a-2.0.post1-cp311-cp311-any.whl",
            "a-1.0-cp312-cp312-any.whl",
        ),
        ("tool-v1.2-g1a2b3c4-linux.tar.xz", "tool-v1.3-rc1-linux.tar.xz", "tool-v1.2-musl.tar.xz"),
    ],
)
def test_a_release_keeps_its_stable_name(old, new, different):
    assert unversioned(old) == unversioned(new) != unversioned(different)


@pytest.mark.parametrize(
    ("old", "new", "different"),
    [
        (
            "app-1.0/lib/liba-0123abcd.so.1.0",
            "app-2.0/lib/liba-89abcdef.so.2",
            "app-1.0/lib/liba.so.debug",
        ),
        (
            "libblas-r0-0cf96a72.3.23.dev.so",
            "libblas-r0-15028c96.3.21.so",
            "libblas64-r0-15028c96.3.21.so",
        ),
        ("libpython3.11.so.1.0", "libpython3.12.so.1.0", "libpypy3.11.so"),
        ("a-1.0.dist-info", "a-1.1.dist-info", "a-1.0.data"),
        ("sm_80/libx-1.so", "sm_80/libx-2.so", "sm_90/libx-1.so"),
        ("split-2", "split-2", "split-4"),
    ],
)
def test_a_path_keeps_its_stable_name(old, new, different):
    assert unversioned_path(old) == unversioned_path(new) != unversioned_path(different)
