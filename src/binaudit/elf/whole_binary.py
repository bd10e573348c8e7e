"""A file as LIEF reads it, with nothing left out, for a list of one's own."""

from typing import TYPE_CHECKING

from binaudit.elf.facts import Facts, per_file
from binaudit.errors import InputError

if TYPE_CHECKING:
    import lief


@per_file
def whole_binary(facts: Facts) -> "lief.ELF.Binary | None":
    """None for device code that is not ELF."""
    import lief  # takes half a second

    if not facts.headers.type:
        return None
    lief.logging.disable()
    binary = lief.ELF.parse(facts.headers.window.read_all())
    if binary is None:
        raise InputError("damaged: LIEF cannot read it")
    return binary
