"""`.conda` packages: a zip archive whose payload is a tar archive."""

import re
from collections.abc import Iterator

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.tar import payload_members
from binaudit.inputs.formats.zip import Zip, first_member_name
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.model import Limits

_METADATA = "metadata.json"
_PAYLOAD = re.compile(r"pkg-[^/]+\.tar\.zst")
_PART = re.compile(r"metadata\.json|(?:pkg|info)-[^/]+\.tar\.zst")


class Conda(Format):
    def recognises(self, content: Content) -> bool:
        if not _PART.fullmatch(first_member_name(content.head)):
            return False
        try:
            names = [member.name for member in Zip().members(content, Budget(Limits()))]
        except InputError:
            return False  # it is read as a zip archive, which reports the damage
        return _METADATA in names and len(names) > 1 and all(map(_PART.fullmatch, names))

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        parts = Zip().members(content, budget)
        payloads = [part for part in parts if _PAYLOAD.fullmatch(part.name)]
        return payload_members(payloads, budget)
