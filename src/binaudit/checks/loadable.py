"""What makes a loader refuse a file."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from binaudit.checks.framework.android import is_for_android
from binaudit.checks.framework.check import Check, FileCheck, Outcome, Violation
from binaudit.checks.framework.options import PowerOfTwo, Size
from binaudit.code.cpu.need import cpu_need
from binaudit.elf.facts import Facts
from binaudit.elf.os_abi import foreign_to_glibc
from binaudit.elf.tables.headers import PAGE
from binaudit.elf.tables.tags import Tag
from binaudit.model.units import listed, show_size
from binaudit.names.c_libraries import is_loader, is_surely_musl
from binaudit.names.cpu_levels import LEVELS, Level

_RELR_VERSION = "GLIBC_ABI_DT_RELR"
_GLIBC = ("libc.so.6", "libm.so.6", "libpthread.so.0", "ld-linux")
_KEEP_CODE = "link with -Wl,-z,separate-code, or use no patchelf afterwards"
_ELF_V2 = 2  # in the header's flags, on 64-bit PowerPC


def _refused(subject: str, *, cause: str, fix: str) -> Violation:
    return Violation(
        subject=subject,
        operator="load",
        problem="will not load, for {n} reason{s}",
        evidence=(cause, f"fix: {fix}"),
    )


def _alignment(facts: Facts) -> Iterator[Violation]:
    for load in facts.headers.loads:
        # glibc before 2.35 tests against the segment's own alignment, later ones against the page.
        alignment = max(PAGE, load.align)
        if load.is_aligned_to(alignment):
            continue
        # The kernel maps a static program, and minds only the page.
        kernel_accepts = not load.file_size or load.is_aligned_to(PAGE)
        if facts.kind == "static-executable" and kernel_accepts:
            continue
        yield _refused(
            "alignment",
            cause=(
                f"a segment's offset {load.offset:#x} and address {load.address:#x} "
                f"disagree modulo {alignment:#x}"
            ),
            fix="strip before patchelf, not after, and use a current patchelf",
        )
        return


def _version_needs(facts: Facts, siblings: Sequence[Check]) -> Iterator[Violation]:
    if any(check.follows_the_loader for check in siblings):  # another file may load the library
        return
    if facts.summary.libc == "musl" and not is_for_android(facts):  # musl never reads the table
        return
    versioned = {version.library for version in facts.version_needs}
    not_needed = sorted(name for name in versioned - set(facts.needed) if not is_loader(name))
    if not_needed:
        yield _refused(
            "version_needs",
            cause=f"it needs versions from {listed(not_needed)}, which is not in DT_NEEDED",
            fix=f"patchelf --add-needed {not_needed[0]}, or relink without it",
        )


def _needs_glibc(facts: Facts) -> bool:
    return any(name.startswith(_GLIBC) for name in facts.needed)


def _os_abi(facts: Facts) -> Iterator[Violation]:
    # Neither the kernel nor musl reads these fields, and other systems have their own values.
    if facts.kind != "library" or not _needs_glibc(facts):
        return
    if cause := foreign_to_glibc(facts.headers):
        yield _refused("os_abi", cause=cause, fix="link it with a toolchain for Linux")


def _relr(facts: Facts) -> Iterator[Violation]:
    if Tag.RELR not in facts.dynamic or not facts.version_needs:
        return
    if not any(name.startswith("libc.so.6") for name in facts.needed):
        return
    if all(version.name != _RELR_VERSION for version in facts.version_needs):
        yield _refused(
            "relr",
            cause=f"it has DT_RELR, and does not need the version {_RELR_VERSION}",
            fix="-Wl,-z,pack-relative-relocs in place of --pack-dyn-relocs=relr",
        )


def _code_addresses(facts: Facts) -> Iterator[tuple[str, str, int]]:
    """The subject, name and address of each place that is jumped to."""
    if facts.kind == "static-executable":
        # Firmware and kernels may start at a physical address.
        if (facts.notes.abi_tag or "").startswith("linux"):
            yield "entry", "the entry point", facts.headers.entry
        return
    if facts.interpreter and facts.kind == "executable":
        yield "entry", "the entry point", facts.headers.entry
    for tag in (Tag.INIT, Tag.FINI):
        address = facts.dynamic.values.get(tag)
        if address or (address == 0 and _needs_glibc(facts)):  # other loaders skip a zero
            yield tag.name.lower(), f"DT_{tag.name}", address


def _has_function_descriptors(facts: Facts) -> bool:
    """Whether the address of a function is that of a record among the data."""
    if facts.machine == "ppc64":
        return not facts.headers.flags & _ELF_V2
    return facts.machine in ("ia_64", "hppa")


def _is_executable(facts: Facts, address: int) -> bool:
    return any(
        "X" in load.permissions and 0 <= address - load.address < load.file_size
        for load in facts.headers.loads
    )


def _why_not_code(facts: Facts, address: int) -> str | None:
    headers = facts.headers
    if not _is_executable(facts, address):
        return "outside every executable segment"
    # patchelf moves what is in the way of new program headers, and leaves the address behind.
    offset = headers.at(address, "code").start - headers.window.start
    if offset in headers.program_headers:
        return "among the program headers"
    init = headers.section(".init")
    was_moved = init is not None and init.size and not _is_executable(facts, init.address)
    if was_moved and not any(each.executable and each.holds(address) for each in headers.sections):
        return "where the code no longer is"
    return None


def _stray_code(facts: Facts) -> Iterator[Violation]:
    if _has_function_descriptors(facts):
        return
    for subject, name, address in _code_addresses(facts):
        if reason := _why_not_code(facts, address):
            yield _refused(subject, cause=f"{name} is at {address:#x}, {reason}", fix=_KEEP_CODE)


def _moved_code(facts: Facts) -> Iterator[Violation]:
    if facts.kind == "static-executable":
        return
    for section in facts.headers.sections:
        if section.name not in (".text", ".plt") or not section.executable:
            continue
        if not section.holds(section.address) or _is_executable(facts, section.address):
            continue
        if _is_for_linux(facts):  # the sections of a packed Android library mean nothing
            cause = f"section {section.name} lies outside every executable segment"
            yield _refused("code", cause=cause, fix=_KEEP_CODE)
            return


def _is_for_linux(facts: Facts) -> bool:
    """For glibc or musl, that is, and not for Android."""
    names = [*facts.needed, (facts.interpreter or "").rpartition("/")[2]]
    if any(name.startswith(_GLIBC) or is_surely_musl(name) for name in names):
        return True
    if (facts.notes.abi_tag or "").startswith("linux"):
        return True
    # glibc's start-up code leaves this import, even in a library that needs nothing.
    return any(symbol.name == "__gmon_start__" for symbol in facts.imports)


def _relro_covers_data(facts: Facts, page: int) -> bool:
    ranges = facts.headers.segments_of("GNU_RELRO")
    if not ranges:
        return False
    end = max(relro.address + relro.memory_size for relro in ranges)
    page_end = end + -end % page
    for load in facts.headers.loads:
        load_end = load.address + load.memory_size
        if "W" in load.permissions and max(end, load.address) < min(page_end, load_end):
            return True
    return False


class Loadable(FileCheck):
    """Fails what a loader refuses: `alignment` (a segment's offset and address disagree),
    `version_needs` (the version table names a library that is not in DT_NEEDED), `os_abi`, `relr`,
    `init`, `fini`, `entry` and `code` (code outside an executable segment), and against the limits
    given `page_size`, `relro`, `isa` and `static_tls`.
    """

    key = "loadable"
    fix = "Relink or re-edit the file as each line says."
    example = "{page_size: 16KiB, max_isa: x86-64-v2}"

    page_size: PowerOfTwo | None = Field(
        None, description="The largest memory page size on which the file must load."
    )
    max_isa: Literal["x86-64", "x86-64-v1", "x86-64-v2", "x86-64-v3", "x86-64-v4"] | None = Field(
        None, description="The highest x86-64 level that a file may need."
    )
    max_static_tls: Size | None = Field(
        None, description="The most initial-exec thread-local storage that a library may have."
    )

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        return [
            *_alignment(facts),
            *_version_needs(facts, siblings),
            *_os_abi(facts),
            *_relr(facts),
            *(list(_stray_code(facts)) or _moved_code(facts)),
            *(list(self._page_size(facts)) or self._relro(facts)),  # one relink mends both
            *self._isa(facts),
            *self._static_tls(facts),
        ]

    def _page_size(self, facts: Facts) -> Iterator[Violation]:
        page = self.page_size
        if page is None:
            return
        for load in facts.headers.loads:
            if load.align >= page and load.is_aligned_to(page):
                continue
            pages = f"{show_size(page)} pages"
            yield _refused(
                "page_size",
                cause=f"the segment at {load.address:#x} is not aligned for {pages}",
                fix=f"-Wl,-z,max-page-size={page}",
            )
            return

    def _relro(self, facts: Facts) -> Iterator[Violation]:
        page = self.page_size
        if page is None or not _relro_covers_data(facts, page) or _is_for_linux(facts):
            return  # glibc and musl round RELRO down
        yield _refused(
            "relro",
            cause=f"RELRO, rounded up to a page of {show_size(page)}, covers writable data",
            fix=f"-Wl,-z,max-page-size={page},-z,common-page-size={page}",
        )

    def _isa(self, facts: Facts) -> Iterator[Violation]:
        need = cpu_need(facts) if self.max_isa and facts.machine == "x86_64" else None
        if self.max_isa is None or need is None:
            return
        allowed = LEVELS.get(self.max_isa) or Level(facts.machine)
        if not allowed.covers(need.level):
            cause = f"it needs {need.level}: {'; '.join(need.evidence)}"
            yield _refused("isa", cause=cause, fix=f"-march={allowed.march} for every object")
        elif need.gap:
            yield Violation(
                subject="isa",
                operator="load",
                problem="may not load",
                evidence=need.gap,
                status="unknown",
            )

    def _static_tls(self, facts: Facts) -> Iterator[Violation]:
        if self.max_static_tls is None or facts.kind != "library":
            return
        size = facts.static_tls_size
        if size > self.max_static_tls:
            yield _refused(
                "static_tls",
                cause=(
                    f"dlopen must find {show_size(size)} of static TLS for it, "
                    f"and the limit is {show_size(self.max_static_tls)}"
                ),
                fix="-ftls-model=global-dynamic",
            )
