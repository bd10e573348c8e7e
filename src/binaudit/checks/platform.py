"""Holds a bundle to a manylinux or musllinux tag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import BundleCheck, BundleView
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import LibraryPatterns, OneOrMore, parsed_by
from binaudit.checks.resolves import FROM_ELSEWHERE
from binaudit.checks.versions import OLDER_SYSTEM, because_of, symbols_by_version
from binaudit.loader.machine import host_supplies
from binaudit.loader.platform_tags import PlatformTag, parse_tag, parse_tags
from binaudit.model.summary import LOADED_KINDS, Summary
from binaudit.names.libraries import without_hashes
from binaudit.patterns import NO_PATTERNS

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

_ARM_ABI_BITS, _EABI5_HARD_FLOAT = 0xFF000400, 0x05000400
_WITHDRAWN = "PyFPE_jbuf"  # only a Python built --with-fpectl ever had it


def _tag(text: str) -> str:
    if text != "auto" and not all(map(parse_tag, text.split("."))):
        raise ValueError(
            f"'{text}' is no platform tag; write auto, or one like manylinux_2_28 or musllinux_1_2_aarch64"
        )
    return text


@dataclass(frozen=True)
class _Demands:
    versions: dict[tuple[str, str], list[str]]
    strong_imports: frozenset[str]  # the C names among them
    isa_level: int
    soft_float: bool


def _libraries_beside(root: str, view: BundleView) -> set[str]:
    """The names that a wheel and the companions ship. Another wheel in the same bundle is installed on its own."""
    own = (
        binary for binary in view.bundle.binaries if binary.names[0].old_location.startswith(root)
    )
    names: set[str] = set()
    for binary in (
        *own,
        *(binary for companion in view.companions for binary in companion.binaries),
    ):
        summary = view.summaries.get(binary)
        if summary is None or summary.kind == "library":
            names.update(
                filter(
                    None,
                    (summary.soname if summary else None, *(entry.name for entry in binary.names)),
                )
            )
    return names


class Platform(BundleCheck):
    """Fails what a manylinux or musllinux tag forbids: another machine, a newer symbol version, an x86-64
    level, and a needed library that is neither shipped, nor the tag's, nor in `host`.
    """

    key = "platform"
    fix = f"Bundle the library with auditwheel repair. {FROM_ELSEWHERE}"
    example = "{tag: auto, host: libcuda}"

    tag: OneOrMore[Annotated[str, parsed_by(_tag), WithJsonSchema({"type": "string"})]] = Field(
        ("auto",),
        min_length=1,
        description="A tag; `auto` is every tag in the wheel's name or WHEEL file.",
    )
    host: LibraryPatterns = Field(
        NO_PATTERNS, description="Libraries that the user's machine supplies."
    )

    def collect(self, facts: "Facts", names: Sequence[str]) -> _Demands | None:
        if facts.kind not in LOADED_KINDS:
            return None
        strong = frozenset(
            s.name for s in facts.imports if s.binding != "weak" and not s.name.startswith("_Z")
        )
        soft_float = (
            facts.machine == "armv7l" and facts.headers.flags & _ARM_ABI_BITS != _EABI5_HARD_FLOAT
        )
        return _Demands(symbols_by_version(facts), strong, facts.isa_level, soft_float)

    def check_bundle(self, view: BundleView) -> Outcome:
        shipped = cache(lambda root: _libraries_beside(root, view))
        found: dict[tuple[str, str], Violation] = {}
        judged = untagged = False
        written = [part for tag in self.tag for part in tag.split(".")]
        for binary in (binary for binary in view.selected if view.collected[binary]):
            root = view.bundle.wheel_root(binary.names[0].old_location)
            tags = parse_tags(
                [*written, *(view.bundle.wheel_tags.get(root, ()) if "auto" in written else ())]
            )
            judged, untagged = judged or bool(tags), untagged or not tags
            for tag in tags:
                for violation in self._judge(
                    tag, view.summaries[binary], view.collected[binary], shipped(root)
                ):
                    key = binary.path, violation.subject
                    if not (view.partial and violation.operator == "library") and (
                        key not in found
                        or (found[key].status, violation.status) == ("unknown", "fail")
                    ):
                        found[key] = violation._replace(path=binary.location)
        if untagged and not view.partial:
            detail = "no manylinux or musllinux tag is in its name or WHEEL file"
            fix = "Run auditwheel repair, or name the tag: platform: {tag: manylinux_2_28}."
            return [
                *found.values(),
                Violation(self.key, "tag", "has no tag to be held to", detail, "unknown", fix),
            ]
        return list(found.values()) if judged else None

    def _judge(
        self, tag: PlatformTag, summary: Summary, demands: _Demands, shipped: set[str]
    ) -> Iterator[Violation]:
        machine = summary.machine
        if tag.machine not in ("", machine) or demands.soft_float:
            detail = (
                f"{tag} needs the hard-float ABI"
                if tag.machine in ("", machine)
                else f"the tag is {tag}"
            )
            yield Violation(
                machine,
                "machine",
                "is for another machine",
                detail,
                help="Leave it out of this wheel.",
            )
            return
        if not tag.knows(machine):
            yield Violation(
                machine,
                "machine",
                "cannot be held to its tag",
                f"{tag} does not cover it",
                "unknown",
            )
            return
        if demands.isa_level > 1:
            level, fix = f"x86-64-v{demands.isa_level}", "Compile with -march=x86-64."
            yield Violation(
                level, "isa", "needs a newer processor", f"{tag} promises any x86-64", help=fix
            )
        for library in summary.needed:
            bundled = (
                library.rpartition("/")[2] in shipped
                if library.startswith("$")
                else library in shipped
            )
            if not (bundled or tag.provides(library) or host_supplies(self.host, library)):
                problem = "needs {n} librar{y} from outside the wheel"
                yield Violation(
                    library, "library", problem, f"not shipped, and {tag} does not promise it"
                )
        absent = [
            (name, library) for library in summary.needed for name in tag.absent_symbols(library)
        ]
        for name, library in (*absent, (_WITHDRAWN, "Python")):
            if name in demands.strong_imports:
                problem = "imports {n} symbol{s} that the tag does not promise"
                yield Violation(
                    name, "symbol", problem, f"not in every {library} of {tag}", help=OLDER_SYSTEM
                )
        for (version, library), symbols in demands.versions.items():
            private_copy = (
                library in shipped or without_hashes(library) != library
            ) and not tag.provides(library)
            if not private_copy and not (allowed := tag.allows_version(version, machine)):
                detail = f"{'not known to be' if allowed is None else 'not'} in {tag}; {because_of(library, symbols)}"
                problem = "needs {n} symbol version{s} beyond the tag"
                yield Violation(
                    version,
                    "version",
                    problem,
                    detail,
                    "unknown" if allowed is None else "fail",
                    OLDER_SYSTEM,
                )
