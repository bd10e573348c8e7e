"""Walks the types of two releases side by side, from each export, and blames each difference."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from binaudit.model.data_types import (
    Array,
    Enumeration,
    ExportTypes,
    Function,
    MemberPointer,
    NotUnderstood,
    Pointer,
    Record,
    TypeId,
    Void,
)
from binaudit.model.findings import SourcePlace
from binaudit.releases.interfaces.types.enumerations import compare_enumerations
from binaudit.releases.interfaces.types.functions import compare_functions, compare_promises
from binaudit.releases.interfaces.types.layouts import Layout
from binaudit.releases.interfaces.types.passing import compare_passing
from binaudit.releases.interfaces.types.records import compare_records, template_arguments
from binaudit.releases.interfaces.types.scalars import are_alike, is_byte, is_in_a_register
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Part, Step, Use
from binaudit.releases.interfaces.types.table import ReleaseTypes, is_standard, template_name, title

Verdict = Literal["break", "unknown", "private"]
# The C library has made `ucontext_t` of `ucontext`, and `stat64` of `stat`.
_RESPELLING = re.compile(r"\A_+|64|_t\Z")


@dataclass(frozen=True, kw_only=True)
class Root:
    """An export that both releases have."""

    name: str
    old: TypeId
    new: TypeId
    became_const: bool = False  # of a variable


@dataclass(frozen=True, kw_only=True)
class TypeChange:
    subject: str  # such as `struct point`; an export's name if the change is in its own type
    verdict: Verdict
    differences: tuple[str, ...]
    path: tuple[str, ...]  # an export's name, and the places that lead from it; empty for an export
    place: SourcePlace | None = None  # of the new type's definition


@dataclass(frozen=True, kw_only=True)
class _Spot:
    """Where the walk is: in which named type or export, and where inside that."""

    subject: str
    path: tuple[str, ...]  # to the subject
    places: tuple[str, ...] = ()
    is_private: bool = False
    definition: SourcePlace | None = None  # of the subject, in the new release

    @property
    def whole_path(self) -> tuple[str, ...]:
        return (*(self.path or (self.subject,)), *self.places)


@dataclass(frozen=True, kw_only=True)
class _Visit:
    spot: _Spot
    old: TypeId
    new: TypeId


@dataclass(kw_only=True)
class _Found:
    spot: _Spot
    differences: dict[str, None] = field(default_factory=dict)  # in order, and each once


def compare_types(
    old: ExportTypes,
    new: ExportTypes,
    roots: Iterable[Root],
    named: Iterable[Root],
    is_private: Callable[[str], bool],
    may_change: Callable[[str], bool],
) -> list[TypeChange]:
    """`is_private` says of a source file's path whether programs cannot have included it, and
    `may_change` says of an enumerator's name whether it is excused. The `named` types count only
    if no export reaches them, since an old version of a symbol may keep the old layout.
    """
    walk = _Walk(ReleaseTypes(old), ReleaseTypes(new), is_private, may_change)
    for root in roots:
        walk.start_at(root)
    reached = walk.visit_public()
    for root in named:
        if root.old not in reached:
            walk.start_at(root)
    return walk.finish()


class _Walk:
    """Breadth first, so that each type is reported with its shortest path."""

    def __init__(
        self,
        old: ReleaseTypes,
        new: ReleaseTypes,
        is_private: Callable[[str], bool],
        may_change: Callable[[str], bool],
    ) -> None:
        self._old = old
        self._new = new
        self._is_private_file = is_private
        self._may_change = may_change
        self._public: deque[_Visit] = deque()
        self._private: deque[_Visit] = deque()
        self._seen: set[tuple[TypeId, TypeId]] = set()
        self._found: dict[tuple[str, Verdict], _Found] = {}

    def start_at(self, root: Root) -> None:
        spot = _Spot(subject=root.name, path=())
        with self._within_depth(spot):
            self._compare_export(spot, root)

    def _compare_export(self, spot: _Spot, root: Root) -> None:
        old, new = self._old[root.old], self._new[root.new]
        if not isinstance(old, Function) or not isinstance(new, Function):
            self._compare(spot, root.old, root.new, "value")
            if root.became_const:
                self._note(spot, Difference("is now const, so a program cannot write to it"))
            return
        # An old caller does not look at the register that now holds a result.
        was_void = isinstance(self._old[old.result], Void)
        is_ignored = was_void and is_in_a_register(self._new[new.result])
        self._take(spot, compare_functions(old, new, result_is_ignored=is_ignored))
        self._take(spot, compare_promises(self._old, old, self._new, new))

    def visit_public(self) -> set[TypeId]:
        """Returns the old types that were compared so far."""
        while self._public:
            self._visit(self._public.popleft())
        return {old for old, _ in self._seen}

    def _visit(self, visit: _Visit) -> None:
        if (visit.old, visit.new) not in self._seen:
            self._seen.add((visit.old, visit.new))
            with self._within_depth(visit.spot):
                self._compare_definitions(visit.spot, visit.old, visit.new)

    def finish(self) -> list[TypeChange]:
        # A type is private only if no public path leads to it, so those paths come first.
        while queue := self._public or self._private:
            self._visit(queue.popleft())
        return [
            TypeChange(
                subject=subject,
                verdict=verdict,
                differences=tuple(found.differences),
                path=found.spot.path,
                place=found.spot.definition,
            )
            for (subject, verdict), found in self._found.items()
            if verdict == "break" or (subject, "break") not in self._found
        ]

    @contextmanager
    def _within_depth(self, spot: _Spot) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            self._note(spot, Doubt("its types are nested too deeply to compare"))

    def _take(self, spot: _Spot, steps: Iterable[Step]) -> None:
        for step in steps:
            if isinstance(step, Part):
                inner = replace(spot, places=(*spot.places, step.place))
                self._compare(inner, step.old, step.new, step.use)
                continue
            prefix = f"{', '.join(spot.places)}: " if spot.places else ""
            self._note(spot, type(step)(prefix + step.text))

    def _note(self, spot: _Spot, step: Difference | Doubt) -> None:
        verdict: Verdict = "private" if spot.is_private else "break"
        if isinstance(step, Doubt):
            if spot.is_private:
                return
            verdict = "unknown"
        found = self._found.setdefault((spot.subject, verdict), _Found(spot=spot))
        found.differences[step.text] = None

    def _compare(self, spot: _Spot, old_id: TypeId, new_id: TypeId, use: Use) -> None:
        if self._fits(spot, old_id, new_id, use):
            return
        place = ", ".join(spot.places) or "its type"
        change = f"from {self._old.spell(old_id)} to {self._new.spell(new_id)}"
        self._note(spot, Difference(f"{place} changed {change}"))

    def _fits(self, spot: _Spot, old_id: TypeId, new_id: TypeId, use: Use) -> bool:
        """False if the new type is of another kind. What differs inside a type is noted there."""
        match self._old[old_id], self._new[new_id]:
            case (NotUnderstood(reason=reason), _) | (_, NotUnderstood(reason=reason)):
                self._take(spot, [Doubt(reason)])
                return True
            case Pointer() as old, Pointer() as new:
                return old.size == new.size and self._targets_fit(spot, old.target, new.target)
            case MemberPointer() as old, MemberPointer() as new:
                owner_fits = self._fits(spot, old.owner, new.owner, "pointer")
                return owner_fits and self._fits(spot, old.target, new.target, "pointer")
            case Array() as old, Array() as new:
                return self._arrays_fit(spot, old, new, use)
            case Function() as old, Function() as new:
                self._take(spot, compare_functions(old, new, result_is_ignored=False))
                return True
            case (Record(), Record()) | (Enumeration(), Enumeration()):
                return self._definitions_fit(spot, old_id, new_id, use)
            case old_type, new_type:
                return are_alike(old_type, new_type)

    def _targets_fit(self, spot: _Spot, old_id: TypeId, new_id: TypeId) -> bool:
        old, new = self._old[old_id], self._new[new_id]
        if isinstance(old, Void) or isinstance(new, Void) or (is_byte(old) and is_byte(new)):
            return True
        return self._fits(spot, old_id, new_id, "pointer")

    def _arrays_fit(self, spot: _Spot, old: Array, new: Array, use: Use) -> bool:
        if old.is_vector != new.is_vector:
            return False
        if None not in (old.count, new.count) and old.count != new.count:
            return False
        if is_byte(self._old[old.element]) and is_byte(self._new[new.element]):
            return True
        return self._fits(spot, old.element, new.element, use)

    def _definitions_fit(self, spot: _Spot, old_id: TypeId, new_id: TypeId, use: Use) -> bool:
        old, new = self._old[old_id], self._new[new_id]
        assert isinstance(old, Record | Enumeration)
        is_ours = not old.is_system and not is_standard(old)
        is_hidden = use == "pointer" and is_ours and self._is_private_file(old.file)
        if isinstance(old, Record) and isinstance(new, Record):
            if self._is_another_type(old, new, is_opaque=is_hidden or old.size is None):
                return False
            if is_standard(old):  # its arguments are the user's, and to blame on the user's type
                was, now = Layout(table=self._old, record=old), Layout(table=self._new, record=new)
                self._take(spot, template_arguments(was, now))

        own = replace(spot, is_private=spot.is_private or is_hidden)
        if old.name:
            own = _Spot(subject=title(old), path=spot.whole_path, is_private=own.is_private)
            if isinstance(new, Record | Enumeration) and new.file and new.line:
                own = replace(own, definition=SourcePlace(file=new.file, line=new.line))
        self._compare_use(own, old_id, new_id, use)
        visit = _Visit(spot=own, old=self._old.resolve(old_id), new=self._new.resolve(new_id))
        (self._private if own.is_private else self._public).append(visit)
        return True

    def _is_another_type(self, old: Record, new: Record, *, is_opaque: bool) -> bool:
        """Rather than renamed. It matters where the layout cannot tell the two apart."""
        if template_name(old) == template_name(new):
            return False
        if is_standard(old) or is_standard(new):
            return True
        if old.is_system and new.is_system:
            return _RESPELLING.sub("", old.name) != _RESPELLING.sub("", new.name)
        return is_opaque and old.name in self._new.by_name

    def _compare_use(self, spot: _Spot, old_id: TypeId, new_id: TypeId, use: Use) -> None:
        """What depends on how a record is reached, since a typedef can state an alignment."""
        old, new = self._old[old_id], self._new[new_id]
        if not isinstance(old, Record) or not isinstance(new, Record):
            return
        before, after = self._old.alignment(old_id), self._new.alignment(new_id)
        if before and after and before != after:
            self._take(spot, [Difference(f"alignment changed from {before} to {after} bytes")])
        if use == "passed":
            was, now = Layout(table=self._old, record=old), Layout(table=self._new, record=new)
            self._take(spot, compare_passing(was, now))

    def _compare_definitions(self, spot: _Spot, old_id: TypeId, new_id: TypeId) -> None:
        match self._old[old_id], self._new[new_id]:
            case Enumeration() as old, Enumeration() as new:
                self._take(spot, compare_enumerations(old, new, self._may_change))
            case Record() as old, Record() as new:
                was, now = Layout(table=self._old, record=old), Layout(table=self._new, record=new)
                self._take(spot, compare_records(was, now))
