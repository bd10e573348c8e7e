"""Lists that other packages add: each is a function from a `lief.ELF.Binary` to names."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from functools import cache
from typing import TYPE_CHECKING, Any

from binaudit.checks.framework.file_list import FileList, Wording
from binaudit.elf.facts import Facts, per_file
from binaudit.elf.whole_binary import whole_binary
from binaudit.errors import InputError, UsageError, show_traceback
from binaudit.model.items import Listing, listing_of
from binaudit.model.summary import ALL_KINDS
from binaudit.names.encoding import decode
from binaudit.patterns import Domain

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_KEY = re.compile(r"[\w.-]+")  # as the packaging standard names entry points


@cache
def installed() -> dict[str, list["EntryPoint"]]:
    """The claims to each key. This imports none of them."""
    from importlib.metadata import entry_points  # slow to import, and most runs never get here

    claims: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group="binaudit.lists"), key=lambda entry: entry.name):
        if _KEY.fullmatch(entry.name):
            claims.setdefault(entry.name, []).append(entry)
    return claims


@cache
def own_list(key: str) -> FileList:
    """Raises UsageError if it cannot be used."""
    function = _load(key)

    @per_file
    def listing(facts: Facts) -> Listing:
        binary = whole_binary(facts)
        try:
            with redirect_stdout(sys.stderr):  # a stray print must not spoil a report
                return listing_of(_as_names(function(binary)))
        except (Exception, SystemExit) as error:
            raise InputError(f"the list '{key}' failed on it: {_told(error)}") from None

    return FileList(
        name=key,
        doc=inspect.getdoc(function) or f"A list from {_origin(installed()[key][0])}.",
        items=lambda facts, _: listing(facts),
        wording=Wording(verb="has", noun=f"name{{s}} in {key}"),
        fix=f"Change how the file is built; 'binaudit explain {key}' says what the list holds.",
        example="{deny: NAME}",
        risks=None,
        domain=Domain.TAGGED,
        kinds=ALL_KINDS - {"core"},
        elf_only=True,
        costly=True,
    )


def _load(key: str) -> Callable[[Any], object]:
    entry, *rivals = installed()[key]
    if rivals:
        origins = " and ".join(sorted(map(_origin, [entry, *rivals])))
        raise UsageError(f"the list '{key}' is offered by {origins}; uninstall all but one")
    cannot = f"the list '{key}' cannot be loaded from {_origin(entry)}"
    try:
        with redirect_stdout(sys.stderr):
            function: Callable[[Any], object] = entry.load()
    except (Exception, SystemExit) as error:
        raise UsageError(f"{cannot}: {_told(error)}") from None
    if not callable(function):
        raise UsageError(f"{cannot}: that is no function; write its entry point as MODULE:FUNCTION")
    return function


def _as_names(result: object) -> list[str]:
    if isinstance(result, str | bytes) or not isinstance(result, Iterable):
        raise TypeError(f"it must return a list of names, not {type(result).__name__}")
    # LIEF gives a name that is not UTF-8 as bytes.
    names = [decode(name) if isinstance(name, bytes) else name for name in result]
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"each name must be a str, not {type(name).__name__}")
    return names


def _origin(entry: "EntryPoint") -> str:
    return f"{entry.value} (package {entry.dist.name})" if entry.dist else entry.value


def _told(error: BaseException) -> str:
    show_traceback(error)
    return f"{type(error).__name__}: {error}"
