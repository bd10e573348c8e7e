"""binaudit as others install and call it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.fixtures.workspace import FUNCTION, REPOSITORY, calling, cli, lib, program, run, write

POLICY = "targets: out\nrules: [{id: no-peer, imports: {deny: 'cuda*Peer*'}}]\n"
IDENTITY = "-c", "user.name=test", "-c", "user.email=test@example.com"


def git(*arguments, **options):
    return run(program("git"), *IDENTITY, *arguments, **options).stdout.strip()


@pytest.fixture
def source(tmp_path, online):
    """A repository that holds the working tree as it is now."""
    copy = tmp_path / "source"
    shutil.copytree(
        REPOSITORY,
        copy,
        ignore=shutil.ignore_patterns(
            ".git", ".venv*", "build", "tests", ".*_cache", "__pycache__"
        ),
    )
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "copy"]):
        git(*step, cwd=copy)
    return copy


@pytest.mark.parametrize("origin", ["sdist", "git"])
def test_installed_outside_the_checkout(source, origin):
    run(sys.executable, "-m", "venv", "env")
    requirement = f"git+file://{source}"
    if origin == "sdist":
        # It builds the sdist, and then the wheel from the sdist alone.
        run(program("pyproject-build"), "--outdir", "dist", source)
        (requirement,) = Path("dist").glob("*.whl")
    run("env/bin/pip", "install", "-q", requirement)
    shutil.rmtree(source)
    lib("d/a.so", calling("cuMemcpyPeer"), "-Wl,-z,execstack")
    write("p.yaml", "extends: wheel\nrules: [{id: peer, calls: {deny: 're:Peer'}}]")
    done = run(
        "env/bin/binaudit",
        "check",
        "-p",
        "p.yaml",
        "d",
        "-f",
        "json",
        "--report",
        "html:r.html",
        check=False,
    )
    assert {finding["subject"] for finding in json.loads(done.stdout)["findings"]} == {
        "nx",
        "cuMemcpyPeer",
        "platform",
    }
    assert done.returncode == 1 and all(
        next(Path("env").rglob(name)) for name in ("headline.yaml", "binaudit/py.typed")
    )


def test_the_documented_hooks_from_init_on(source, tmp_path):
    """One story, since pre-commit takes long to install a hook."""
    environment = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "hooks")}
    environment.pop("PYTHONPATH", None)

    def commit(*, passes):
        git("add", ".")
        command = program("git"), *IDENTITY, "commit", "--allow-empty", "-qm", "change"
        done = run(*command, env=environment, check=False)
        assert (done.returncode == 0) == passes, done.stderr
        return done.stderr

    manual = (REPOSITORY / "docs/guides/ci.md").read_text()
    config = yaml.safe_load(re.search(r"(?s)# \.pre-commit-config\.yaml\n(.*?)```", manual)[1])
    config["repos"][0].update(repo=str(source), rev=git("rev-parse", "HEAD", cwd=source))
    write(".pre-commit-config.yaml", yaml.dump(config))
    git("init", "-q")
    run(program("pre-commit"), "install", env=environment)
    write(".gitignore", "out\n")
    lib("out/a.so")
    policy = cli("init", "out", status=0).stdout
    write("binaudit.yaml", policy)
    write("-1.png", b"\x89PNG\r\n\x1a\n\0\0")
    assert "PASSED: 1 file checked" in commit(passes=True)

    guilty = lib("out/a.so", FUNCTION, "-Wl,-z,execstack").read_bytes()
    assert "error[no-writable-code]: out/a.so" in commit(passes=False)

    shutil.rmtree("out")  # as in a fresh clone, or after a slip in `targets`
    assert "out: does not exist" in commit(passes=True)

    names = ["-q", "--help", "-o.so", "-p", "-v", "-pwheel", "-plugin.so"]
    for name in names:
        write(name, guilty)
    assert "in 7 of 7 files (policy: binaudit.yaml;" in commit(passes=False)

    for name in names:
        os.remove(name)
    write("binaudit.yaml", policy.replace("targets: [out]", ""))
    assert "has no 'targets'" in commit(passes=False)


def action(**inputs):
    """Runs the action's last step as a runner would."""
    definition = yaml.safe_load((REPOSITORY / "action.yml").read_text())
    step = definition["runs"]["steps"][-1]
    assert not any("${{" in other.get("run", "") for other in definition["runs"]["steps"])
    values = {
        name: inputs.get(name, about.get("default", ""))
        for name, about in definition["inputs"].items()
    }
    environment = {
        key: values[text.split(".")[1].rstrip(" }")] for key, text in step["env"].items()
    }
    if not os.path.exists("temp/binaudit/run"):
        launcher = f'#!/bin/sh\nexec "{sys.executable}" -m binaudit "$@"\n'
        write("temp/binaudit/run", launcher).chmod(0o755)
    runner = {"RUNNER_TEMP": "temp", "GITHUB_ACTION_PATH": str(REPOSITORY)}
    runner |= {name: str(write(name, "")) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    return run(
        program("bash"),
        "-eo",
        "pipefail",
        "-c",
        step["run"],
        env=os.environ | environment | runner,
        check=False,
    )


def install_action(source, *, fetched="", own=""):
    step = yaml.safe_load((source / "action.yml").read_text())["runs"]["steps"][1]
    environment = dict(zip(step["env"], (own, fetched), strict=True))
    environment |= {"RUNNER_TEMP": os.path.abspath("temp"), "GITHUB_ACTION_PATH": str(source)}
    return run(program("bash"), "-ec", step["run"], env=os.environ | environment, check=False)


def test_the_action_with_a_python_that_cannot_find_its_library(source):
    """As in a container, where setup-python's directory is not where its Python was built."""
    library = lib("tool cache/lib/libmoved.so", "int f(void) { return 0; }", soname="libmoved.so")
    python = write("tool cache/bin/python", Path(sys.executable).read_bytes()).absolute()
    python.chmod(0o755)
    run(program("patchelf"), "--add-needed", library.name, python)
    os.symlink(Path(os.__file__).parent, f"tool cache/lib/{Path(os.__file__).parent.name}")
    assert "libmoved.so" in run(python, "-V", check=False).stderr
    assert "the input 'python'" in install_action(source, own=str(python)).stdout

    done = install_action(source, fetched=str(python))
    assert done.returncode == 0, done.stderr
    lib("out/a.so", calling("f"), str(library))
    assert action(paths="out").returncode == 0
    write("p.yaml", "rules: [{id: r, resolves: true}]")
    done = action(policy="p.yaml", paths="out")
    assert done.returncode == 1 and "libmoved.so" in done.stdout


@pytest.mark.slow
def test_the_action_names_a_link_that_it_does_not_search():
    lib("build/lib/a.so")
    lib("elsewhere/deep/b.so")
    os.symlink("..", "build/lib/loop")
    os.symlink("../elsewhere", "build/link")
    done = action(policy="default", paths="build/**/*.so")
    assert done.returncode == 0
    assert "below the link build/link;" in done.stdout and "loop" not in done.stdout


@pytest.mark.slow
def test_the_github_action():
    write("p.yaml", POLICY)
    lib("out dir/a.so", calling("cudaMemcpyPeer"))
    done = action(policy="p.yaml\ndefault", paths="out dir/*.so\n\n$(touch injected)")
    assert done.returncode == 1 and "::error file=out dir/a.so,title=no-peer::" in done.stdout
    assert "cudaMemcpyPeer" in Path("GITHUB_STEP_SUMMARY").read_text() and not os.path.exists(
        "injected"
    )
    assert Path("GITHUB_OUTPUT").read_text() == "exit-code=1\nsarif-file=binaudit.sarif\n"
    assert len(json.loads(Path("binaudit.sarif").read_text())["runs"][0]["results"]) == 2
    assert action(policy="default", paths="out dir").returncode == 0
    assert action(policy="missing.yaml", paths="out dir").returncode == 2
    assert (
        Path("GITHUB_OUTPUT").read_text() == "exit-code=2\n"
        and action(paths="out dir").returncode == 0
    )


@pytest.mark.slow
def test_the_action_compares_with_the_last_release():
    for release, parameter in (("last", "int"), ("next", "double")):
        lib(f"{release}/a.so", f"int f({parameter} n) {{ return n; }}", "-g", "-Wl,--build-id")
        run(program("objcopy"), "--only-keep-debug", f"{release}/a.so", f"{release}.debug")
        run(program("strip"), f"{release}/a.so")
    inputs = {"policy": "abi", "paths": "next", "against": "las?"}
    assert action(**inputs).returncode == 3
    assert action(**inputs, debug="*.debug").returncode == 1
    cli("snapshot", "last", "--debug", "last.debug", "-o", "abi.json", status=0)
    assert action(**inputs | {"against": "abi.json"}, debug="next.debug").returncode == 1


def test_shell_scripts():
    scripts = [REPOSITORY / name for name in (".ci/run", "examples/demo/run.sh")]
    scripts += REPOSITORY.glob("scripts/*.sh")
    assert run(program("shellcheck"), *scripts, check=False).stdout == ""


@pytest.mark.parametrize(("flags", "passes"), [("", True), ("-DSHORTCUT", False)])
@pytest.mark.slow
def test_cmake_with_ctest(flags, passes):
    cmake = program("cmake")
    run(
        cmake,
        "-S",
        REPOSITORY / "examples/cmake",
        "-B",
        "b",
        f"-DBINAUDIT={program('binaudit')}",
        f"-DCMAKE_C_FLAGS={flags}",
    )
    run(cmake, "--build", "b")
    done = run(
        program("ctest"), "--test-dir", "b", "-R", "binaudit", "--output-on-failure", check=False
    )
    assert (done.returncode == 0, "cudaMemcpyPeer" not in done.stdout) == (
        passes,
        passes,
    ) and "out of 3" in done.stdout


@pytest.mark.parametrize(("name", "status"), [("cudaMalloc", 0), ("cudaMemcpyPeer", 1)])
@pytest.mark.slow
def test_the_pytest_example(name, status):
    write("binaudit.yaml", POLICY)
    lib("dist/a.so", calling(name), "-Wl,--build-id")
    shutil.copy(REPOSITORY / "examples/pytest/test_release.py", ".")
    assert run(sys.executable, "-m", "pytest", "test_release.py", check=False).returncode == status
