"""Whether a package declares the companions that its libraries come from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from binaudit.checks.framework.check import BundleView, Notice, Violation
from binaudit.checks.package.environment import Environment
from binaudit.inputs.model import Binary, Bundle
from binaudit.inputs.package import Declared
from binaudit.loader.process import library_names
from binaudit.model.location import BUNDLE_ROOT
from binaudit.model.units import listed

_CONDITION = re.compile(r"\s(?:if|unless|without)\s")
_ONLY_FOR_LINKING = re.compile(r"/(?:sysroot|stubs)/")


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
    environments = {companion: Environment(companion) for companion in view.companions}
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
            answers: dict[str, bool | None] = {}
            for library in supplied[key]:
                for supplier, answer in _suppliers(declared, library, name, environments):
                    answers[supplier] = answers.get(supplier) or answer
            if answers and not any(answers.values()):
                yield _violation(binary, name, answers)


def _suppliers(
    declared: Declared | None,
    library: _Library,
    name: str,
    environments: Mapping[Bundle, Environment],
) -> Iterator[tuple[str, bool | None]]:
    """The name of each package that has the library, and whether it is a declared dependency."""
    environment = environments[library.bundle]
    owners = environment.owners(library.binary, name)
    if not owners or declared is None or declared.system != "conda" or declared.fault:
        supplier = library.declared.name if library.declared else ""
        yield supplier or library.bundle.name, _depends_on(declared, library)
    elif not _ONLY_FOR_LINKING.search(str(library.binary.inner)):
        for owner in owners:
            yield owner, environment.is_declared(owner, declared.dependencies)


def _libraries(bundles: Sequence[Bundle], view: BundleView) -> _Libraries:
    found: _Libraries = defaultdict(list)
    for bundle in bundles:
        for binary in bundle.binaries:
            summary = view.summaries.get(binary)
            if summary is None or summary.kind != "library" or not binary.names[0].is_installed:
                continue
            for name in library_names(binary, summary):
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
    if declared.system == "conda":  # the older names of the compiler's runtime
        offered.add(f"{supplier.name}-ng")
    if not offered.isdisjoint(declared.dependencies):
        return True
    # rpm keeps a boolean dependency, such as `(a or b)`, as one text.
    for expression in declared.dependencies:
        if expression.startswith("(") and any(_mentions(expression, name) for name in offered):
            return None if _CONDITION.search(expression) else True
    return False


def _mentions(expression: str, name: str) -> bool:
    return re.search(rf"(?:\A|\s)\(*{re.escape(name)}\)*(?:\s|\Z)", expression) is not None


def _violation(binary: Binary, name: str, answers: Mapping[str, bool | None]) -> Violation:
    comes_from = f"supplied by {listed(sorted(answers))}"
    if None not in answers.values():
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
