import pytest

import binaudit
from tests.fixtures.workspace import write

RULE = "rules: [{id: r, imports: {deny: x}}]\n"


def problems(text, **options):
    with pytest.raises(binaudit.PolicyError) as caught:
        binaudit.load_policy(write("p.yaml", text), **options)
    return [str(problem) for problem in caught.value.problems]


def rule(body):
    return f"rules:\n  - id: r\n    {body}\n"


@pytest.mark.parametrize(
    ("text", "place", "cure"),
    [
        (rule("imprts: {deny: x}"), "3:5", "did you mean 'imports'"),
        (rule("imports: {dney: x}"), "3:15", "did you mean 'deny'"),
        (rule("exports: {count: {mx: 1}}"), "3:23", "did you mean 'max'"),
        (rule("imports: {deny: [a, 're:(']}"), "3:25", "bad regular expression"),
        (rule("imports: {}"), "3:14", "nothing to check"),
        (rule("imports: true"), "3:14", "nothing to check"),
        (rule("imports: {deny: []}"), "3:14", "nothing to check"),
        (rule("imports: {except: a}"), "3:14", "nothing to check"),
        (rule("imports: {deny: }"), "3:21", "has no value"),
        (rule("imports: gets"), "3:14", "takes options"),
        (rule("severity: warning"), "2:5", "nothing to check"),
        (rule("calls: {allow: x}"), "3:13", "unknown key 'allow'"),
        (rule("imports: {deny: *Peer*}"), "3:21", "in quotes"),
        (rule("imports: {deny: *Peer}"), "3:21", "in quotes"),
        (rule("imports: {deny: \u201ccuda*\u201d}"), "3:21", "curly quotes"),
        (rule("imports: {deny: gets\u00a0}"), "3:21", "U+00A0"),
        (rule("imports: {deny: !gets x}"), "3:21", "YAML tag"),
        (rule("needed: {deny: 'ns:llvm'}"), "3:20", "not symbols"),
        (rule("kind: {deny: libary}"), "3:11", "did you mean 'library'"),
        (rule("flags: {deny: TEXTREL}"), "3:12", "did you mean 'DF_TEXTREL'"),
        (rule("gpu: {deny: sm86}"), "3:10", "sm_86"),
        (rule("machine: {deny: X86_64}"), "3:14", "lower case"),
        (rule("size: {max: 1M}"), "3:17", "MiB"),
        (rule("versions: {max: {GLIBXX: 3.4}}"), "3:22", "did you mean 'GLIBCXX'"),
        (rule("versions: {max: {GLIBC: GLIBC_2.28}}"), "3:29", "number alone"),
        (rule("hardening: {require: [pie, rellro]}"), "3:32", "did you mean 'relro'"),
        (rule("platform: {tag: manylinux}"), "3:21", "manylinux_2_28"),
        (rule("runs_on: {gpus: h100}"), "3:21", "sm_90"),
        (rule("exports: {exactly: 'file:missing.txt'}"), "3:24", "cannot read missing.txt"),
        (rule("imports: {deny: $(name)}"), "3:21", "not declared"),
        (rule("when: {machine: arm64}\n    loadable: true"), "3:21", "aarch64"),
        (rule("optional: yes\n    loadable: true"), "3:15", "true or false"),
        (rule("files: []\n    loadable: true"), "3:12", "empty"),
        (rule("loadable: true\n    loadable: true"), "4:5", "duplicate key"),
        (rule("loadable: true\n  - id: r\n    loadable: true"), "4:5", "duplicate id"),
        ("rules:\n\t- id: r\n", "2:1", "use spaces"),
        (f"```yaml\n{RULE}```\n", "1:1", "Markdown"),
        ("", "1:1", "nothing to check"),
        ("- a\n", "1:1", "is a mapping"),
        (RULE + "---\n" + RULE, "3:1", "one YAML document"),
        (RULE + "version: 2", "2:10", "upgrade"),
        (RULE + "extends: defualt", "2:10", "did you mean 'default'"),
        (RULE + "extends: p.yaml", "2:10", "cycle"),
        (RULE + "waivers: [{rule: r}]", "2:11", "'reason' is missing"),
        (RULE + "waivers: [{rule: r, reason: x, expires: 30.6.2027}]", "2:41", "year-month-day"),
        (RULE + "vars: {a: ''}", "2:8", "empty"),
        (RULE + "vars: {a: {choices: [x]}}", "2:8", "--var a=VALUE"),
        (RULE + "vars: {a: {default: cuda, choices: [cpu, cuda-*]}}", "2:8", "cannot be 'cuda'"),
        (rule("when: {vars: {a: x}}\n    loadable: true") + "vars: {a: x}", "3:11", "'choices'"),
        (
            rule("when: {vars: {a: cdua}}\n    loadable: true")
            + "vars: {a: {default: cpu, choices: [cpu, cuda]}}",
            "3:11",
            "'cuda'",
        ),
        (rule("imports: {deny: '${a}'}") + "vars: {a: x}", "3:21", "write $(a)"),
        ("a: " + "[" * 500 + "]" * 500, "1:44", "nested too deeply"),
        (b"description: gr\xf6\xdfe\n", "1:16", "save the file as UTF-8"),
        (b"description: a\x01\n", "1:15", "control character"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_each_error_has_its_place_and_its_cure(text, place, cure):
    (problem,) = problems(text)
    assert problem.startswith(f"p.yaml:{place}: ") and cure in problem


def test_all_errors_come_at_once():
    text = (
        rule("files: *.so\n    imprts: {deny: x}\n    exports: {deny: '{a,b}'}")
        + "waiver: []\nvars: {a: ''}"
    )
    assert [problem.split(":")[1] for problem in problems(text)] == ["3", "4", "5", "6", "7"]


def test_a_bad_line_in_a_pattern_file_is_reported_there():
    write("abi/list.txt", "good\n# comment\nre:(\n")
    assert problems(rule("exports: {allow: 'file:abi/list.txt'}"))[0].startswith(
        "abi/list.txt:3:1: "
    )


def test_runaway_aliases():
    layers = "".join(f"  a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 13))
    assert "runaway aliases" in problems("vars:\n  a0: &a0 [x, x]\n" + layers)[0]


def test_siblings_may_not_disagree():
    write("a.yaml", RULE)
    write("b.yaml", RULE.replace("x", "y"))
    assert "differs in a sibling policy, at a.yaml:1" in problems("extends: [a.yaml, b.yaml]")[0]


def test_a_variable_that_the_policy_does_not_declare():
    with pytest.raises(binaudit.UsageError, match="did you mean 'gpu'"):
        binaudit.load_policy(write("p.yaml", RULE + "vars: {gpu: cpu}"), vars={"gpus": "x"})
