"""The packages of a conda environment on disk, from its `conda-meta` directory."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from binaudit.errors import InputError, cause
from binaudit.inputs.formats.conda import read_index
from binaudit.inputs.model import Bundle
from binaudit.inputs.package import Declared

_RECORD = re.compile(r"conda-meta/[^/]+\.json")


@dataclass(frozen=True, kw_only=True)
class Installed:
    declared: Declared
    files: frozenset[str]  # from the top of the environment


def installed_in(bundle: Bundle) -> list[Installed]:
    """Empty if it is no environment. Raises InputError for a record that cannot be read."""
    on_disk = (entry for entry in bundle.entries if not entry.location.members)
    return [_read(one.location.artifact) for one in on_disk if _RECORD.fullmatch(str(one.inner))]


def _read(path: str) -> Installed:
    try:
        record = json.loads(Path(path).read_bytes())
        if not isinstance(record, dict) or not isinstance(record.get("files", []), list):
            raise ValueError("it is no record of a package")
        declared = read_index(record).declared
    except OSError as error:
        raise InputError(f"{path} cannot be read: {cause(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    assert declared is not None
    return Installed(declared=declared, files=frozenset(map(str, record.get("files", []))))
