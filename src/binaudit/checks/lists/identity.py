"""The lists that say what a file is, and what it was built for. Each has one item or none."""

from functools import partial

from binaudit.checks.framework.file_list import HIGH_RISKS, FileList, Risks, Wording
from binaudit.elf.facts import Facts
from binaudit.elf.os_abi import os_name
from binaudit.model.items import Listing, listing_of
from binaudit.model.summary import ALL_KINDS, LOADED_KINDS
from binaudit.patterns import Domain, Pattern

_MACHINE_BY_OTHER_NAME = {
    "amd64": "x86_64",
    "x86-64": "x86_64",
    "x64": "x86_64",
    "arm64": "aarch64",
    "i386": "i686",
}
_OS_BY_OTHER_NAME = {"gnu": "linux", "none": "sysv", "android": "sysv"}


def _note(facts: Facts, value: str | None) -> Listing:
    return listing_of([value], () if value else facts.notes.gap)


def _check_spelling(noun: str, by_other_name: dict[str, str], pattern: Pattern) -> None:
    lower = pattern.text.lower()
    if lower in by_other_name:
        raise ValueError(f"that {noun} is called '{by_other_name[lower]}' here")
    # In a regular expression, a capital may be syntax.
    if not pattern.risky and pattern.text != lower:
        raise ValueError(f"{noun}s are named in lower case; write '{lower}'")


BUILD_ID = FileList(
    name="build_id",
    doc="The GNU build ID, in lower-case hexadecimal.",
    items=lambda facts, _: _note(facts, facts.notes.build_id),
    wording=Wording(verb="has", noun="build ID{s}"),
    fix="Link with -Wl,--build-id, or -Wl,--build-id=0xHEX.",
    fix_to_have_none="Link with -Wl,--build-id=none.",
    example='{require: "*"}',
    risks=None,  # it differs in every build
    domain=Domain.BUILD_ID,
    kinds=LOADED_KINDS | {"debug"},
    elf_only=True,
    single=True,
)

ABI_TAG = FileList(
    name="abi_tag",
    doc="The oldest kernel that the file was built for, as `linux-3.2.0`.",
    items=lambda facts, _: _note(facts, facts.notes.abi_tag),
    wording=Wording(verb="has", noun="ABI tag{s}"),
    fix="Link against a glibc built with that --enable-kernel.",
    fix_to_have_none="Run objcopy --remove-section .note.ABI-tag FILE.",
    example="{exactly: linux-3.2.0}",
    risks=HIGH_RISKS,
    domain=Domain.ABI_TAG,
    single=True,
)

MACHINE = FileList(
    name="machine",
    doc=(
        "The processor: `x86_64`, `i686`, `aarch64`, `armv7l`, `ppc64`, `ppc64le`, `s390x`, "
        "`riscv64`, `loongarch64` and others; `cuda`, `amdgpu` or `bpf` for device code."
    ),
    items=lambda facts, _: listing_of([facts.machine]),
    wording=Wording(verb="is for", noun="machine{s}"),
    fix="Build it with the target's compiler, or leave it out.",
    example="{allow: x86_64}",
    risks=HIGH_RISKS,
    domain=Domain.MACHINE,
    kinds=ALL_KINDS,
    check_spelling=partial(_check_spelling, "machine", _MACHINE_BY_OTHER_NAME),
    single=True,
)

OS = FileList(
    name="os",
    doc=(
        "The header's OS ABI: `sysv`, `linux`, `freebsd`, `solaris` and others. Most Linux and "
        "Android files say `sysv`; those that use a GNU extension say `linux`."
    ),
    items=lambda facts, _: listing_of([os_name(facts.headers)]),
    wording=Wording(verb="is for", noun="OS ABI{s}"),
    fix="Build it with the target's compiler, or leave it out.",
    example="{allow: [sysv, linux]}",
    risks=Risks(added="medium", removed="medium"),
    kinds=ALL_KINDS,
    elf_only=True,
    check_spelling=partial(_check_spelling, "OS ABI", _OS_BY_OTHER_NAME),
    single=True,
)

KIND = FileList(
    name="kind",
    doc=(
        "`library`, `executable`, `static-executable` (PIE or not), `object`, `debug`, `device` or "
        "`core`."
    ),
    items=lambda facts, _: listing_of([facts.kind]),
    wording=Wording(verb="is of", noun="kind{s}"),
    fix="Change how it is linked (-shared, -static), or leave it out.",
    example="{deny: debug}",
    risks=HIGH_RISKS,
    kinds=ALL_KINDS,
    values=tuple(sorted(ALL_KINDS)),
    single=True,
)
