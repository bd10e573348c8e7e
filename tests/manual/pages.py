"""Runs the examples of a manual page, and writes their output into its text.

A `console` block holds `$ command` lines, each followed by its output. One shell runs all the
commands of a page, in an empty directory. Any other block whose first line is a comment with a file
name is written to that file. `setup/FOLDER.sh` and `setup/FOLDER/PAGE.sh`, where they exist, run
first and are not shown.
In an output, `...` stands for any part of a line or, alone on its line, for any lines.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.fixtures.workspace import REPOSITORY, compiler, program, write

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
SETUP = Path(__file__).with_name("setup")
SHOWN_DIRECTORY = "/home/me/project"

BLOCK = re.compile(r"(?ms)^```(?P<language>\w*)\n(?P<text>.*?)^```$")
FILE_NAME = re.compile(r"(?:#|//) ([\w./-]*[./][\w.-]+)\n")
COMMAND = re.compile(r"(?m)^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)")
# Ends a command's output with its exit status, and leaves `$?` as it was.
REPORT_STATUS = r"""status=$?; printf '\036%s\036' $status; (exit $status)"""
NOT_FOUND = 127


class Result(NamedTuple):
    command: str
    output: str
    status: int


def name_of(page):
    return str(page.relative_to(REPOSITORY)).removeprefix("docs/").removesuffix(".md")


def set_up_scripts(page):
    name = Path(name_of(page))
    scripts = [SETUP / f"{name.parent}.sh", SETUP / f"{name}.sh"]
    return [script for script in scripts if script.exists()]


def script_for(page):
    lines = []
    for setup in set_up_scripts(page):
        lines += ["set -e", f". {shlex.quote(str(setup))} >&2", "set +e"]
    lines.append("exec 2>&1")
    for language, text in BLOCK.findall(page.read_text()):
        if language == "console":
            for command, _ in COMMAND.findall(text):
                lines += [command, REPORT_STATUS]
        elif file := FILE_NAME.match(text):
            lines.append(f"mkdir -p {Path(file[1]).parent}")
            lines.append(f"printf %s {shlex.quote(text)} > {file[1]}")
    return "\n".join(lines)


def environment(tools):
    """`gcc` and its binutils make x86-64 files on every host, so that outputs are the same."""
    prefix = program(compiler("x86_64")).removesuffix("gcc")
    for tool in ("gcc", "ar", "nm", "objcopy", "strip"):
        write(tools / tool, f'#!/bin/sh\nexec {prefix}{tool} "$@"\n').chmod(0o755)
    path = [str(tools), str(Path(sys.executable).parent), os.environ["PATH"]]
    kept = {name: value for name, value in os.environ.items() if name.startswith(("COV", "PYTHON"))}
    return kept | {
        "PATH": os.pathsep.join(path),
        "HOME": str(tools.parent),
        "LC_ALL": "C.UTF-8",
        "COLUMNS": "100",
        "REPOSITORY": str(REPOSITORY),
        "DEVICE": str(REPOSITORY / "tests/fixtures/device"),
    }


def run_examples(page):
    """The result of each of the page's commands, in order."""
    consoles = [text for language, text in BLOCK.findall(page.read_text()) if language == "console"]
    commands = [command for text in consoles for command, _ in COMMAND.findall(text)]
    if not commands:
        return []
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project").resolve()
        (project / ".git").mkdir(parents=True)
        done = subprocess.run(
            ["sh", write(Path(home, "page.sh"), script_for(page))],
            cwd=project,
            env=environment(Path(home, "tools")),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    *parts, rest = done.stdout.replace(str(project), SHOWN_DIRECTORY).split("\x1e")
    assert len(parts) == 2 * len(commands), f"{name_of(page)} stopped early: {done.stderr}{rest}"
    results = list(map(Result, commands, parts[::2], map(int, parts[1::2])))
    for result in results:
        if result.status == NOT_FOUND:
            program(result.command.split()[0])
            raise AssertionError(f"{name_of(page)}: {result.output}")
    return results


def matches(shown, output):
    pattern = ""
    for line in shown.splitlines():
        if line.strip() == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.split("..."))) + r"\n"
    return re.fullmatch(pattern, output) is not None


def to_show(shown, output):
    """The output, with each `...` that still fits."""
    lines = [line.rstrip() + "\n" for line in output.splitlines()]
    if matches(shown, "".join(lines)):
        return shown
    shortened = [line + "\n" for line in shown.splitlines() if "..." in line and line.strip(". ")]
    return "".join(next((s for s in shortened if matches(s, line)), line) for line in lines)


def with_outputs(text, results):
    remaining = iter(results)

    def command(match):
        return f"$ {match['command']}\n{to_show(match['output'], next(remaining).output)}"

    def block(match):
        if match["language"] != "console":
            return match[0]
        return f"```console\n{COMMAND.sub(command, match['text'])}```"

    return BLOCK.sub(block, text)
