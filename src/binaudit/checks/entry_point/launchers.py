"""The command that a shell, an init or `env` goes on to start, where its arguments decide that."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Literal

# When a shell reads a start-up file, which may change PATH and define functions.
Profile = Literal["never", "at login", "always"]

_SHELL = re.compile(r"(?:a|ba|da|k|mk|z)?sh")
_INIT = re.compile(r"(?:tini|dumb-init)(?:[-_].*)?|docker-init")
_INIT_OPTION_WITH_VALUE = re.compile(r"-[a-z]*[epr]|--rewrite")
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+][a-zA-Z]*[oO]|--(?:rcfile|init-file)")
_ASSIGNMENT = re.compile(r"(?!PATH=)[A-Za-z_]\w*=")
_PLAIN_NAME = re.compile(r"(?!\d+\Z)[\w./][\w./+@, -]*")  # nothing in it is expanded
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`")
_COMMENT_LINE = re.compile(r"^\s*#.*", re.MULTILINE)
_PUNCTUATION = "();|&<>\n"
_BUILTINS = """
    . alias autoload bg bind break builtin caller case cd chdir command compgen complete continue
    coproc declare dirs disown echo emulate enable eval exec exit export false fc fg for function
    getopts hash help history if jobs kill let local logout mapfile popd print printf pushd pwd read
    readarray readonly return select set setopt shift shopt source suspend test time times trap true
    type typeset ulimit umask unalias unset until wait while
"""


def started_by(arguments: Sequence[str], profile: Profile) -> Sequence[str]:
    """Empty if this is no launcher, or only running it would tell."""
    name, rest = posixpath.basename(arguments[0]), arguments[1:]
    if _INIT.fullmatch(name):
        return _command(_after_options(rest, _INIT_OPTION_WITH_VALUE)[1])
    if name == "env":
        return _command(list(dropwhile(_ASSIGNMENT.match, rest)))
    if name == "busybox":  # its own shell is no file
        return started_by(rest, profile) if rest else ()
    if not _SHELL.fullmatch(name):
        return ()
    options, operands = _after_options(rest, _SHELL_OPTION_WITH_VALUE)
    if not operands or not _has_letter(options, "c"):
        return ()
    command = _first_command(operands[0], stops=_stops_on_error(options))
    logs_in = name == "zsh" or "--login" in options or _has_letter(options, "[il]")
    reads_profile = profile == "always" or (profile == "at login" and logs_in)
    if command and reads_profile and not command[0].startswith("/"):
        return ()
    return command


def _after_options(
    words: Sequence[str], with_value: re.Pattern[str]
) -> tuple[Sequence[str], Sequence[str]]:
    at = 0
    while at < len(words) and words[at].startswith(("-", "+")):
        if words[at] == "--":
            return words[:at], words[at + 1 :]
        at += 2 if with_value.fullmatch(words[at]) else 1
    return words[:at], words[at:]


def _has_letter(options: Sequence[str], letter: str) -> bool:
    return any(re.match(f"-[a-zA-Z]*{letter}", option) for option in options)


def _stops_on_error(options: Sequence[str]) -> bool:
    return _has_letter(options, "e") or "errexit" in options


def _first_command(script: str, *, stops: bool) -> Sequence[str]:
    """Only if the script fails when it is missing. `stops` is the shell's `-e`."""
    words = _words(script)
    while words[:1] == ["set"]:
        options = list(takewhile(lambda word: not _is_operator(word), words))
        stops = _stops_on_error(options) or (stops and "+e" not in options)
        words = words[len(options) + 1 :]
    words = list(dropwhile(_ASSIGNMENT.match, words))
    if words[:1] == ["exec"]:
        words, stops = words[1:], True
    operators = [word for word in words if _is_operator(word) and not {"<", ">"} & set(word)]
    ends_the_script = set(operators) <= {"&&"} or (stops and operators[0] == ";")
    if not ends_the_script or not words or words[0] in _BUILTINS.split():
        return ()
    return _command(list(takewhile(lambda word: not _is_operator(word), words)))


def _words(script: str) -> list[str]:
    """The end of a line becomes `;`."""
    script = _COMMENT_LINE.sub("", script.replace("\\\n", "")).strip("; \t\n")
    lexer = shlex.shlex(_SUBSTITUTION.sub("$x", script), posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        words = [word.strip("\n") or ";" if "\n" in word else word for word in lexer]
    except ValueError:  # a quote that is not closed, perhaps in a comment
        return []
    # In `a && \n b` and after a blank line, the line's end separates nothing.
    before = [";", *words]
    pairs = zip(before, words, strict=False)
    return [word for last, word in pairs if word != ";" or not _is_operator(last)]


def _is_operator(word: str) -> bool:
    return bool(word) and not word.strip(_PUNCTUATION)


def _command(words: Sequence[str]) -> Sequence[str]:
    return words if words and _PLAIN_NAME.fullmatch(words[0]) else ()
