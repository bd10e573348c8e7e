"""The list of libraries that a file may open at run time."""

from binaudit.checks.framework.file_list import FileList, Risks, Wording
from binaudit.code.dlopen import opened
from binaudit.elf.facts import Facts
from binaudit.model.items import Item, Listing
from binaudit.patterns import Domain, PatternSet


def _opened(facts: Facts, wanted: PatternSet | None) -> Listing:
    items = {}
    for library in opened(facts).libraries:
        for name in library.names:
            items[name] = Item(name, evidence=(library.source,))
    return Listing(certain=list(items.values()), gap=opened(facts).gap)


DLOPEN = FileList(
    name="dlopen",
    doc=(
        "The libraries in `.note.dlopen`, and the library names held by a file that can call "
        "dlopen. A name that is computed at run time is not seen."
    ),
    items=_opened,
    wording=Wording(verb="may open", noun="librar{y}"),
    fix="Change the code that passes the name to dlopen, or the build option that turns it on.",
    example="{deny: [libcublas, libnccl]}",
    risks=Risks(added="medium", removed="low"),
    domain=Domain.LIBRARY,
    long=True,
)
