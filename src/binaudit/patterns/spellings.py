"""The texts by which a pattern may name an item, such as `libz.so.1` and `libz`."""

import re
from collections.abc import Iterable

from binaudit.model.items import Item
from binaudit.names.libraries import is_fixed_path, library_forms
from binaudit.names.mangling import demangle, kernel_name, owners, short_kernel_name
from binaudit.patterns.pattern import Domain, Spellings

SCOPE_MARK = "::"  # a pattern that has it speaks of demangled names
VERSION_MARK = "@"  # a pattern that has it speaks of symbol versions
DEFAULT_VERSION_MARK = "@@"
PATH_MARK = re.compile(r"(?<!\[[!^])/")  # a pattern that has it speaks of paths; `[^/]` does not

_AFTER_FUNCTION_NAME = re.compile(r"\(|\[abi:")
_PATH_SEPARATOR = re.compile("[/!]")


def raw(item: Item) -> Iterable[str]:
    return (item.name,)


def raw_with_version(item: Item) -> Iterable[str]:
    """Nothing for a symbol that has no version."""
    if not item.version:
        return ()
    return (f"{item.name}@{item.version}",)


def raw_with_default_version(item: Item) -> Iterable[str]:
    """Nothing for a hidden version, against which no new program can link."""
    return () if item.hidden else raw_with_version(item)


def raw_in_full(item: Item) -> Iterable[str]:
    """With the version if there is one."""
    return raw_with_version(item) or raw(item)


def demangled(item: Item) -> Iterable[str]:
    return (demangle(item.name),)


def demangled_with_version(item: Item) -> Iterable[str]:
    """Nothing for a symbol that has no version."""
    if not item.version:
        return ()
    return (f"{demangle(item.name)}@{item.version}",)


def demangled_with_default_version(item: Item) -> Iterable[str]:
    return () if item.hidden else demangled_with_version(item)


WITH_DEFAULT_VERSION: dict[Spellings, Spellings] = {
    raw_with_version: raw_with_default_version,
    demangled_with_version: demangled_with_default_version,
}


def demangled_in_full(item: Item) -> Iterable[str]:
    """With the version if there is one."""
    return demangled_with_version(item) or demangled(item)


def demangled_with_any_parameters(item: Item) -> Iterable[str]:
    """`llvm::f` means the function, whatever its parameters."""
    name = demangle(item.name)
    return name, _AFTER_FUNCTION_NAME.split(name, maxsplit=1)[0]


def namespaces(item: Item) -> Iterable[str]:
    return owners(item.name)


def library(item: Item) -> Iterable[str]:
    forms: set[str] = set()
    for name in (item.name, *item.aliases):
        forms.update(library_forms(name))
    return forms


def library_without_path(item: Item) -> Iterable[str]:
    """To allow `libfoo.so` or `*.so` is not to allow `/home/me/libfoo.so`."""
    if is_fixed_path(item.name):
        return ()
    return library(item)


def library_path(item: Item) -> Iterable[str]:
    """Nothing for a library that the loader searches for."""
    if is_fixed_path(item.name):
        return raw(item)
    return ()


def library_or_its_path(item: Item) -> Iterable[str]:
    return library_path(item) or library(item)


def speaks_of_paths(glob: str) -> bool:
    """Whether it was written for a path, or for anything at all."""
    return PATH_MARK.search(glob) is not None or set(glob) == {"*"}


def device(item: Item) -> Iterable[str]:
    """With and without a feature suffix, as in `gfx90a:xnack-`."""
    return item.name, item.name.partition(":")[0]


def kernel(item: Item) -> Iterable[str]:
    yield item.name
    yield kernel_name(item.name)
    yield short_kernel_name(item.name)


def subject(item: Item) -> Iterable[str]:
    """A finding's subject may be a symbol, a device target, a library or a path."""
    name = item.name
    forms = [name, *raw_with_version(item)]
    if name.startswith("gfx"):
        forms += device(item)
    if ".so" in name:
        forms += library_forms(name)
    if not name.startswith(("/", "$")):
        forms += [name[separator.end() :] for separator in _PATH_SEPARATOR.finditer(name)]
    return forms


def unmangled_subject(item: Item) -> Iterable[str]:
    """Nothing for a mangled symbol."""
    if demangle(item.name) != item.name:
        return ()
    return subject(item)


_USUAL: dict[Domain, Spellings] = {
    Domain.LIBRARY: library,
    Domain.SHIPPED_LIBRARY: library,
    Domain.BUNDLED: library,
    Domain.DEVICE: device,
    Domain.KERNEL: kernel,
    Domain.ANY: subject,
}


def spoken_of(body: str, domain: Domain, *, excuses: bool) -> Spellings:
    """The spellings that a pattern means, going by the marks in its text."""
    has_scope = SCOPE_MARK in body and domain in (Domain.SYMBOL, Domain.ANY)
    if has_scope or domain is Domain.DEMANGLED:
        return demangled_with_version if VERSION_MARK in body else demangled
    if domain is Domain.SYMBOL and VERSION_MARK in body:
        return raw_with_version
    if domain is Domain.LIBRARY and excuses:
        return library_or_its_path if speaks_of_paths(body) else library_without_path
    return _USUAL.get(domain, raw)
