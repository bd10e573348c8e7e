"""The file: versioned JSON, with one symbol or type a line."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binaudit.errors import InputError, cause
from binaudit.inputs.discovery.roots import Viewpoint
from binaudit.inputs.identify import may_be_an_input
from binaudit.patterns import NO_PATTERNS, PatternSet
from binaudit.releases.interfaces.interface import Header
from binaudit.releases.snapshots.bundles import Snapshot
from binaudit.releases.snapshots.libraries import Json, dump, load

FORMAT = 1
_MARK = "binaudit_snapshot"
_HEAD = 200
_DEPTH_OF_A_SYMBOL = 6
_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7})", re.MULTILINE)
_CURE = "restore it, or write it again with 'binaudit snapshot'"


@dataclass(frozen=True)
class _Document:
    binaudit_snapshot: int
    headers: Mapping[str, Header]  # every library has the same
    bundles: list[Json]


def snapshot_text(bundles: Iterable[Json], headers: Mapping[str, Header]) -> str:
    document = dump(_Document(FORMAT, headers, bundles=[])) | {"bundles": list(bundles)}
    return _lines(document, levels=_DEPTH_OF_A_SYMBOL, indent="\n") + "\n"


def _lines(value: Any, levels: int, indent: str) -> str:
    """What lies more than `levels` deep stays on one line."""
    if not levels or not value or not isinstance(value, dict | list):
        return json.dumps(value, default=sorted)
    inner = indent + " "
    if isinstance(value, list):
        return f"[{','.join(inner + _lines(one, levels - 1, inner) for one in value)}{indent}]"
    parts = [
        f"{inner}{json.dumps(key)}: {_lines(one, _levels_in(key, levels), inner)}"
        for key, one in value.items()
    ]
    return f"{{{','.join(parts)}{indent}}}"


def _levels_in(key: str, levels: int) -> int:
    return 1 if (key, levels) == ("headers", _DEPTH_OF_A_SYMBOL) else levels - 1


def is_snapshot(path: str) -> bool:
    """Or was meant to be one, so that a damaged one is told apart from any other text."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        head = file.read(_HEAD).replace(b"\0", b"")  # PowerShell's `>` writes UTF-16
    is_marked = path.endswith(".json") or f'"{_MARK}"'.encode() in head
    return is_marked and not may_be_an_input(path)


def read_snapshot(path: str, viewpoint: Viewpoint, ignore: PatternSet = NO_PATTERNS) -> Snapshot:
    """Raises InputError."""
    document = _parse(path)
    if not isinstance(document, dict) or _MARK not in document:
        raise InputError("it is not a snapshot; 'binaudit snapshot' makes one")
    if document[_MARK] != FORMAT:
        raise InputError(
            f"the snapshot has format {json.dumps(document[_MARK])}, and this binaudit reads "
            f"{FORMAT}; upgrade binaudit, or write it again with 'binaudit snapshot'"
        )
    try:
        stored = load(_Document, document, "its top")
        root = viewpoint.root_at(path)
        snapshot = Snapshot(path=path, root=root, ignore=ignore, headers=stored.headers)
        for bundle in stored.bundles:
            snapshot.add(bundle)
    except InputError as error:
        raise InputError(f"the snapshot is damaged: {error}; {_CURE}") from None
    return snapshot


def _parse(path: str) -> object:
    try:
        # It detects UTF-16 and a byte order mark.
        return json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(cause(error)) from None
    except (ValueError, RecursionError) as error:
        problem = f"is cut short or is not valid JSON ({error})"
        if _CONFLICT.search(getattr(error, "doc", "")):
            problem = "has the marks of a merge conflict"
        raise InputError(f"the snapshot {problem}; {_CURE}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the snapshot is damaged: it has '{key}' twice; {_CURE}")
    return found
