"""The manual's policies load, its recipes are well formed, and its links lead somewhere."""

import re
import shutil

import pytest
import typer
import yaml

import binaudit
from binaudit.cli.app import app
from binaudit.policy.sources import built_ins
from tests.fixtures.releases import MODULE, verdicts, wheel_of
from tests.fixtures.workspace import REPOSITORY, audit, calling, cli, lib, program, run, write

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/**/*.md"))]
REFERENCE = REPOSITORY / "docs/reference"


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


def test_the_gitlab_recipe_keeps_its_reports_after_a_failure():
    (gitlab,) = recipes(".gitlab-ci.yml")
    assert yaml.safe_load(gitlab)["binaudit"]["artifacts"]["when"] == "always"


def test_the_changelogs_policy_checks_no_more_than_the_old_default():
    (policy,) = re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "CHANGELOG.md").read_text())
    lib("w/p/m.abi3.so", MODULE + calling("f"), lib("libgone.so"), "-Wl,-rpath,/build")
    write("w/p/libpage.so", "<html>Not found</html>")
    wheel = wheel_of("w")
    warning = "warning search-path-absolute /build"
    assert verdicts(audit("default", wheel)) == [
        "error libraries-are-elf p/libpage.so",
        "error wheel-resolves libgone.so",
        warning,
    ]
    assert verdicts(audit(policy, wheel)) == [warning]


def test_the_hooks_in_the_recipes_exist():
    offered = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    shown = {
        hook["id"]
        for recipe in recipes(".pre-commit-config.yaml")
        for hook in yaml.safe_load(recipe)["repos"][0]["hooks"]
    }
    assert shown == {hook["id"] for hook in offered}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def sections(page):
    """The text under each `##` heading, by that heading. What comes first is under ""."""
    parts = ["", *re.split(r"(?m)^## (.*)$", prose(page))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def row_names(section):
    """The code in the first cell of each table row."""
    return re.findall(r"(?m)^\| `([^`]+)` \|", section)


def flags_in(section):
    return {flag for name in row_names(section) for flag in re.findall(r"(?<!\S)-[\w-]+", name)}


def flags_of(command):
    return {flag for option in command.params for flag in option.opts if flag.startswith("-")}


def test_each_command_has_a_section_with_a_row_for_each_of_its_flags():
    page = sections(REFERENCE / "commands.md")
    main = typer.main.get_command(app)
    assert flags_in(page[""]) == flags_of(main) | {"-h", "--help"}
    for name, command in main.commands.items():
        documented = flags_in(page[name])
        if "(#options-for-reading)" in page[name]:
            documented |= flags_in(page["Options for reading"])
        assert documented == flags_of(command), name


def test_each_built_in_has_a_section_with_a_row_for_each_of_its_rules():
    page = sections(REFERENCE / "built-ins.md")
    rules, variables = {}, set()
    for name, path in built_ins().items():
        policy = yaml.safe_load(path.read_text())
        rules[name] = {rule["id"] for rule in policy["rules"]}
        variables |= set(policy.get("vars", ()))
    assert {name: set(row_names(page[name])) for name in rules} == rules
    assert set(row_names(page["Variables"])) == variables


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_to_a_page_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_index_lists_every_page():
    index = REPOSITORY / "docs/index.md"
    linked = {(index.parent / link).resolve() for link in re.findall(r"\]\((.*?)\)", prose(index))}
    pages = {page for page in index.parent.rglob("*.md") if page.parent != REFERENCE / "checks"}
    assert pages - linked == {index}
