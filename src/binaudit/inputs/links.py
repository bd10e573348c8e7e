"""Symbolic links among the members of one archive."""

from binaudit.inputs.model import Entry
from binaudit.inputs.sniff import misnamed
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.names.paths import resolve


def dangling_notice(entry: Entry) -> list[Diagnostic]:
    entry.dangling = True
    if not misnamed(entry.name):
        return []
    return [
        remark(entry.path, f"a link to '{entry.link_target}', which leads to no file; passed over")
    ]


def resolve_member_links(entries: dict[str, Entry]) -> list[Diagnostic]:
    """Makes each link a name of the binary that it leads to."""
    links = {f"/{name}": entry for name, entry in entries.items() if entry.type == "link"}
    notices = []
    for path, entry in links.items():
        real = resolve(
            path, lambda at: links[at].link_target if at in links else None, lambda _: True
        )
        target = entries.get(real[1:]) if real else None
        if target is None:
            notices += dangling_notice(entry)
        elif target.binary and entry.binary is None:
            entry.binary = target.binary
            target.binary.names.append(entry)
    return notices
