"""The list of how a Go file was built."""

from binaudit.checks.framework.file_list import LOW_RISKS, FileList, Wording
from binaudit.elf.facts import Facts
from binaudit.elf.go.build_info import read_build_info
from binaudit.elf.go.memory import Memory
from binaudit.model.items import Listing, listing_of
from binaudit.model.summary import CODE_KINDS
from binaudit.patterns import PatternSet


def _build_settings(facts: Facts, wanted: PatternSet | None) -> Listing:
    info = read_build_info(Memory(facts.dynamic))
    return listing_of([info.version, *info.settings], info.gap)


GO = FileList(
    name="go",
    doc=(
        "The toolchain's version (`go1.22.3`) and each build setting (`CGO_ENABLED=0`) of a file "
        "that holds Go code."
    ),
    items=_build_settings,
    wording=Wording(verb="has", noun="Go build setting{s}"),
    fix="Change the toolchain, or the flags or environment of 'go build'.",
    example="{require: CGO_ENABLED=0}",
    risks=LOW_RISKS,
    kinds=CODE_KINDS,
    only_if=lambda facts: facts.toolchain.is_go,
    elf_only=True,
    costly=True,
)
