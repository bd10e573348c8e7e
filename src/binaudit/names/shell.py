"""Commands as a POSIX shell reads them. Whatever a name holds, it stays one word of ASCII."""

import re
import shlex

from binaudit.names.encoding import encode

Command = tuple[str, ...]

# Reports fold a run of spaces, and CI runners obey `##[` anywhere in a log.
_UNPRINTABLE = re.compile(r"(\n|[^\n -~]+| (?= )|#(?=#))")
# `$(printf)` would drop a newline. A shell starts with one as the third character of IFS.
_NEWLINE = '"${IFS#??}"'
_SHELL = ("sh", "-c")


def shell_line(command: Command) -> str:
    if command[:2] == _SHELL:
        return command[2]
    return " ".join(map(_word, command))


def in_one(commands: list[Command]) -> Command:
    if len(commands) == 1:
        return commands[0]
    return (*_SHELL, " && ".join(map(shell_line, commands)))


def _word(text: str) -> str:
    return "".join(_piece(piece) for piece in _UNPRINTABLE.split(text) if piece) or "''"


def _piece(text: str) -> str:
    if text == "\n":
        return _NEWLINE
    if text not in (" ", "#") and not _UNPRINTABLE.match(text):
        return shlex.quote(text)
    octal = "".join(f"\\{byte:03o}" for byte in encode(text))
    return f"\"$(printf '{octal}')\""
