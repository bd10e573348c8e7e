"""Where temporary files go, and what is said if they cannot."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from binaudit.errors import BinauditError, cause


@contextmanager
def temporary_storage() -> Iterator[str | None]:
    """Gives the directory. Left to itself, `tempfile` would pass over an unusable TMPDIR."""
    directory = os.environ.get("TMPDIR") or None
    try:
        yield directory
    except OSError as error:
        problem = f"cannot write a temporary file in {directory or tempfile.tempdir or '/tmp'}"
        # No InputError, which a reader might take for damage in data that does not matter.
        raise BinauditError(f"{problem}: {cause(error)}; set TMPDIR to a place with room") from None
