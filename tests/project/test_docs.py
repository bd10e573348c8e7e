"""The manual's policies load, its recipes are well formed, and its links lead somewhere."""

import re
import shutil

import pytest
import yaml

import binaudit
from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.registry import CHECKS
from tests.fixtures.workspace import REPOSITORY, cli, program, run, write

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]


def blocks(language):
    fence = re.compile(rf"(?ms)^```{language}\n(.*?)^```$")
    return [block for page in PAGES for block in fence.findall(page.read_text())]


def recipes(file):
    """A block that is no policy starts with a comment that names its file."""
    return [block for block in blocks("yaml") if block.startswith(f"# {file}")]


def test_every_policy_in_the_manual_loads():
    policies = [block for block in blocks("yaml") if not block.startswith("# .")]
    write("abi/exports.txt", "api_open\n")
    assert len(policies) > 10
    for text in policies:
        assert binaudit.load_policy(write("p.yaml", text)).rules, text


def test_every_example_policy_is_valid():
    examples = [
        path
        for path in REPOSITORY.glob("policies/examples/*.yaml")
        if "file:" not in path.read_text()
    ]
    assert cli("validate", *examples, status=0).stdout.count(": valid") == len(examples) >= 16


def test_the_workflows_and_the_action_pass_actionlint():
    run(program("git"), "init", "-q")
    shutil.copy(REPOSITORY / "action.yml", write("third_party/binaudit/action.yml", ""))
    paths = [
        write(f".github/workflows/{n}.yml", text)
        for n, text in enumerate(recipes(".github/workflows"))
    ]
    assert len(paths) == 3 and run(program("actionlint"), *paths, check=False).stdout == ""


def test_ci_recipes_name_their_policy():
    (gitlab,) = recipes(".gitlab-ci.yml")
    (cibuildwheel,) = [block for block in blocks("sh") if "cibuildwheel" in block]
    assert yaml.safe_load(gitlab)["binaudit"]["artifacts"]["when"] == "always"
    assert "binaudit check" in cibuildwheel
    for recipe in (gitlab, cibuildwheel, *recipes(".github/workflows")):
        assert all(" -p " in line for line in recipe.splitlines() if "binaudit check" in line)


def test_the_hooks_in_the_recipe_exist():
    (recipe,) = recipes(".pre-commit-config.yaml")
    offered = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert [hook["id"] for hook in yaml.safe_load(recipe)["repos"][0]["hooks"]] == [
        hook["id"] for hook in offered
    ]


def test_every_check_option_and_feature_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    options = {
        field.alias or name
        for check in CHECKS.values()
        for name, field in check.model_fields.items()
    }
    assert [
        name for name in sorted({*CHECKS, *FEATURES, *options}) if f"`{name}`" not in text
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
