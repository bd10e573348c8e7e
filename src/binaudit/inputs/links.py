"""Symbolic links among the members of one archive."""

from collections.abc import Mapping

from binaudit.inputs.model import Entry
from binaudit.inputs.unread import misnamed
from binaudit.model.diagnostics import Diagnostic, passed_over
from binaudit.names.paths import resolve


def dangling_notices(link: Entry) -> list[Diagnostic]:
    """Only a link that is named like a library or package is worth a word."""
    if not misnamed(link.name):
        return []
    why = f"a link to '{link.link_target}', which leads to no file; passed over"
    return [passed_over(link.location, why)]


def resolve_member_links(entries: Mapping[str, Entry]) -> list[Diagnostic]:
    """Makes each link a name of the binary that it leads to, or marks it as dangling."""
    links = {f"/{name}": entry for name, entry in entries.items() if entry.type == "link"}
    targets = {path: link.link_target for path, link in links.items()}
    notices = []
    for path, link in links.items():
        # An archive need not list its directories, so any may exist.
        real = resolve(path, targets.get, lambda _: True)
        target = entries.get(real.removeprefix("/")) if real else None
        if target is None:
            link.dangling = True
            notices += dangling_notices(link)
        elif target.binary and link.binary is None:
            target.binary.add_name(link)
    return notices
