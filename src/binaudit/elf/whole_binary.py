"""A file as LIEF reads it, with nothing left out, for a list of one's own."""

from typing import TYPE_CHECKING

from binaudit.elf.facts import Facts, per_file

if TYPE_CHECKING:
    import lief


@per_file
def whole_binary(facts: Facts) -> "lief.ELF.Binary | None":
    """None for device code that is not ELF."""
    from binaudit.elf.reader import parse  # importing LIEF takes half a second

    if not facts.headers.type:
        return None
    return parse([facts.headers.window])
