"""The maintainer's tools: workflows, pinned dependencies and coverage."""

import json
import os
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.fixtures.architecture import only_on
from tests.fixtures.workspace import REPOSITORY, lib, program, run, write


def test_the_workflows_pass_actionlint():
    only_on("x86_64")  # where .ci/run installs it
    workflows = sorted(REPOSITORY.glob(".github/workflows/*.yml"))
    assert workflows
    run(program("actionlint"), *workflows, cwd=REPOSITORY)


def declared_dependencies():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    lines = list(project["dependencies"])
    for extra in project["optional-dependencies"].values():
        lines += extra
    return [Requirement(line) for line in lines]


def pinned_versions():
    versions = {}
    for line in (REPOSITORY / "constraints.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        pin = Requirement(line)
        (specifier,) = pin.specifier
        assert specifier.operator == "==", line
        versions.setdefault(canonicalize_name(pin.name), []).append(specifier.version)
    return versions


def test_every_dependency_is_pinned_within_its_range():
    pins = pinned_versions()
    for dependency in declared_dependencies():
        versions = pins.get(canonicalize_name(dependency.name))
        assert versions, f"{dependency} has no pin; run `make pins`"
        for version in versions:
            assert version in dependency.specifier, f"{dependency}: run `make pins`"


def functions_that_ran(report):
    names = set()
    for file in report["files"].values():
        for name, function in file["functions"].items():
            if function["executed_lines"]:
                names.add(name)
    return names


@pytest.mark.slow
def test_coverage_counts_the_workers_of_a_subprocess():
    lib("a.so")
    write("p.yaml", "rules: [{id: r, loadable: true}]")
    write("start.py", "import subprocess, sys\nsubprocess.run(sys.argv[1:], check=True)")
    # `make coverage` may be measuring this very test.
    environment = {key: text for key, text in os.environ.items() if "COVERAGE" not in key}
    environment |= {
        "COVERAGE_RCFILE": str(REPOSITORY / "pyproject.toml"),
        "PYTHONPATH": os.pathsep.join([str(REPOSITORY), *sys.path]),
    }
    coverage = [sys.executable, "-m", "coverage"]
    command = [sys.executable, "-m", "binaudit", "check", "-p", "p.yaml", "a.so"]
    run(*coverage, "run", "start.py", *command, env=environment)
    run(*coverage, "combine", env=environment)
    run(*coverage, "json", "--include=*/checks/loadable.py", env=environment)
    report = json.loads(Path("coverage.json").read_text())
    assert "Loadable.check_file" in functions_that_ran(report)  # only a worker calls it


SKIPPING = """
from tests.fixtures.architecture import only_on
from tests.fixtures.workspace import program

def test_tool(): program("no-such-tool")
def test_machine(): only_on("no-such-machine")
"""


@pytest.mark.parametrize(
    ("options", "summary"), [([], "3 skipped"), (["--no-skips"], "1 failed, 1 skipped, 1 error")]
)
def test_in_ci_only_the_architecture_excuses_a_test(options, summary):
    write("test_a.py", SKIPPING)
    write("test_b.py", "import pytest; pytest.importorskip('no_such_package')")
    command = ["-m", "pytest", "-p", "tests.conftest", "--continue-on-collection-errors", *options]
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    assert summary in run(sys.executable, *command, env=environment, check=False).stdout
