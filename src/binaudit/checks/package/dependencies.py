"""Whether a package declares the companions that its libraries come from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from binaudit.checks.framework.check import BundleView, Notice, Violation
from binaudit.inputs.model import Binary, Bundle
from binaudit.inputs.package import Declared
from binaudit.model.location import BUNDLE_ROOT
from binaudit.model.units import some

_CONDITION = re.compile(r"\s(?:if|unless|without)\s")


@dataclass(frozen=True, kw_only=True)
class _Library:
    bundle: Bundle
    binary: Binary

    @property
    def declared(self) -> Declared | None:
        around = self.bundle.declared_around(self.binary.inner)
        return next((declared for _, declared in around), None)


_Libraries = dict[tuple[str, str], list[_Library]]  # by name and machine


def undeclared_dependencies(
    binaries: Sequence[Binary], view: BundleView
) -> Iterator[Violation | Notice]:
    if not view.companions:
        yield Notice(message="dependencies: there is no companion to compare with; add --with")
        return
    shipped = _libraries([view.bundle], view)
    supplied = _libraries(view.companions, view)
    for binary in binaries:
        summary = view.summaries[binary]
        root, declared = next(view.bundle.declared_around(binary.inner), (BUNDLE_ROOT, None))
        for needed in dict.fromkeys((*summary.needed, *summary.filters)):
            name = needed.rpartition("/")[2]
            key = (name, summary.machine)
            if key not in supplied:
                continue
            if any(root.holds(own.binary.inner) for own in shipped.get(key, ())):
                continue
            answers = [_depends_on(declared, library) for library in supplied[key]]
            if not any(answers):
                yield _violation(binary, name, supplied[key], is_certain=None not in answers)


def _libraries(bundles: Sequence[Bundle], view: BundleView) -> _Libraries:
    found: _Libraries = defaultdict(list)
    for bundle in bundles:
        for binary in bundle.binaries:
            summary = view.summaries.get(binary)
            if summary is None or summary.kind != "library" or not binary.names[0].is_installed:
                continue
            for name in {summary.soname, *(entry.name for entry in binary.names)}:
                if name:
                    found[name, summary.machine].append(_Library(bundle=bundle, binary=binary))
    return found


def _depends_on(declared: Declared | None, library: _Library) -> bool | None:
    """None if the two have no metadata of one kind, or the dependency has a condition."""
    supplier = library.declared
    if declared is None or supplier is None or declared.system != supplier.system:
        return None
    if declared.fault or supplier.fault or not supplier.name:
        return None
    offered = {supplier.name, *supplier.provides}
    if declared.system == "rpm":  # it may also require a file
        offered.update(f"/{entry.inner.layers[-1]}" for entry in library.binary.names)
    if not offered.isdisjoint(declared.dependencies):
        return True
    # rpm keeps a boolean dependency, such as `(a or b)`, as one text.
    for expression in declared.dependencies:
        if expression.startswith("(") and any(_mentions(expression, name) for name in offered):
            return None if _CONDITION.search(expression) else True
    return False


def _mentions(expression: str, name: str) -> bool:
    return re.search(rf"(?:\A|\s)\(*{re.escape(name)}\)*(?:\s|\Z)", expression) is not None


def _violation(
    binary: Binary, name: str, libraries: Sequence[_Library], *, is_certain: bool
) -> Violation:
    suppliers = set()
    for library in libraries:
        declared = library.declared
        suppliers.add(declared.name if declared and declared.name else library.bundle.name)
    comes_from = f"supplied by {some(sorted(suppliers))}"
    if is_certain:
        return Violation(
            subject=name,
            operator="dependencies",
            problem="needs {n} librar{y} from a package that is no declared dependency",
            evidence=(comes_from,),
            help="Add the package that supplies it to this package's dependencies.",
            location=binary.location,
        )
    return Violation(
        subject=name,
        operator="dependencies",
        problem="needs {n} librar{y} from what may be no declared dependency",
        evidence=(comes_from, "their metadata is missing, of two kinds, or conditional"),
        status="unknown",
        help="Check the built package, and give --with the packages that it depends on.",
        location=binary.location,
    )
