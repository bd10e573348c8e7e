"""Parses YAML text, and says how to cure a syntax error."""

import re

import yaml

from binaudit.policy.nodes import Mark, Node, PolicyFile, Problems
from binaudit.policy.tree import (
    CURLY_QUOTES,
    HIDDEN_STAR,
    QUOTE_THE_STAR,
    FatalProblem,
    TreeBuilder,
)

_MOST_REPAIRS = 50
FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# These are compiled only when there is an error.
_CONTROL_CHARACTER = r"[^\t\n -~\x85\xa0-\ufffd\U00010000-\U0010ffff]"
_FINAL_ALIAS = r"(?<![^\s\[{,])\*[\w-]*$"
# A space that YAML takes for a letter, in the indentation or after a key.
_FALSE_SPACE = r"(?:^[ -]*|^[^#\"']*: *)([\xa0\u2000-\u200b\u202f\u3000])"


def parse_yaml(text: str, file: PolicyFile, problems: Problems) -> Node | None:
    """None if the text cannot be made into a tree. Otherwise the tree holds all that was valid."""
    known = len(problems)
    root = _parse(text, file, problems)
    if len(problems) > known and (false_spaces := _false_spaces(text, file)):
        # They change the structure, so the other complaints are only their effects.
        problems[known:] = false_spaces
        return None
    return root


def _false_spaces(text: str, file: PolicyFile) -> Problems:
    problems = Problems()
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(_FALSE_SPACE, line):
            problems.at(
                Mark(file=file, line=number, column=found.start(1) + 1),
                f"this is a no-break or other special space (U+{ord(found[1]):04X}), as text "
                "copied from a web page has; replace each on this line with an ordinary space",
            )
    return problems


def _parse(text: str, file: PolicyFile, problems: Problems) -> Node | None:
    lines = text.split("\n")
    for _ in range(_MOST_REPAIRS):
        builder = TreeBuilder(file, yaml.parse("\n".join(lines), FAST_LOADER))
        try:
            root = builder.document()
        except FatalProblem as problem:
            problems.at(problem.mark, problem.message)
            return None
        except yaml.MarkedYAMLError as error:
            mark = _place_of(error, lines, file)
            line = lines[mark.line - 1]
            star = _unquoted_star(line, mark.column - 1)
            if star is None:
                problems.at(mark, _syntax_message(error, line))
                return None
            # Hide the star and start again, so that the rest of the file is still checked.
            problems.at(Mark(file=file, line=mark.line, column=star + 1), QUOTE_THE_STAR)
            lines[mark.line - 1] = line[:star] + HIDDEN_STAR + line[star + 1 :]
        except yaml.YAMLError:
            message = "a control character is not allowed here; is this a text file?"
            problems.at(_first_control_character(text, file), message)
            return None
        else:
            problems += builder.problems
            return root
    return None


def _place_of(error: yaml.MarkedYAMLError, lines: list[str], file: PolicyFile) -> Mark:
    # PyYAML has one class for all errors of scanning, so only its text tells them apart.
    in_alias = "alias" in (error.context or "")
    place = error.context_mark if in_alias else error.problem_mark
    if place is None:
        return Mark(file=file)
    return Mark(file=file, line=min(place.line + 1, len(lines)), column=place.column + 1)


def _unquoted_star(line: str, offset: int) -> int | None:
    """The offset of a `*` that starts the word at which the parser stopped."""
    end = offset + 1 if line.startswith("*", offset) else offset
    alias = re.search(_FINAL_ALIAS, line[:end])
    return alias.start() if alias else None


def _syntax_message(error: yaml.MarkedYAMLError, line: str) -> str:
    message = f"not valid YAML: {error.problem}"
    if error.context_mark:
        message += f" ({error.context} at line {error.context_mark.line + 1})"
    return f"{message}; {_cure(error, line)}"


def _cure(error: yaml.MarkedYAMLError, line: str) -> str:
    if line.startswith("```"):
        return "remove the lines of backticks, which belong to Markdown"
    if "\t" in line:
        return "YAML does not indent with tabs, so use spaces"
    if any(quote in line for quote in CURLY_QUOTES):
        return "if the curly quotes are meant as quotes, use straight ones"
    if "escape" in (error.problem or ""):
        return "put a pattern that has backslashes in single quotes"
    return "check the indentation, and put a value that has { } [ ] , : # or @ in quotes"


def _first_control_character(text: str, file: PolicyFile) -> Mark:
    found = re.search(_CONTROL_CHARACTER, text)
    if not found:
        return Mark(file=file)
    before = text[: found.start()]
    return Mark(file=file, line=before.count("\n") + 1, column=len(before) - before.rfind("\n"))
