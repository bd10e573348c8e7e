"""What is in the name of a library."""

import re

_SO_AND_AFTER = re.compile(r"\.so(?:\..*)?$", re.DOTALL)
_LIBRARY_ENDING = re.compile(r"\.so(?:\.\d+)*$")
# auditwheel inserts its hash before the first dot, once for each repair.
_NAME_AND_HASHES = re.compile(r"^([^.]+?)(?:-[0-9a-f]{8})+(?=\.)")
# torchvision's build puts a dot before its hash: `libcudart.faf08d9a.so.13`.
_NAME_AND_DOTTED_HASH = re.compile(r"^([^.]+)\.[0-9a-f]{8}(?=\.so(?:\.|$))")
_FINAL_VERSION = re.compile(r"-\d[\w.]*$")
_VERSION_AFTER_SO = re.compile(r"\.so\.([0-9]{1,18}(?:\.[0-9]{1,18})*)")
_VERSION_BEFORE_SO = re.compile(r"-([0-9]{1,18}(?:\.[0-9]{1,18})*)\.so(?:\.|$)")


def base_name(path: str) -> str:
    """The last name in a path as a report or a pattern writes it: `a.zip!b.so` gives `b.so`."""
    last_separator = max(path.rfind("/"), path.rfind("!"))
    return path[last_separator + 1 :]


def named_like_library(path: str) -> bool:
    return _LIBRARY_ENDING.search(path) is not None


def is_fixed_path(name: str) -> bool:
    """Whether the loader opens this very path, wherever the file that needs it lies."""
    return "/" in name and not name.startswith(("$ORIGIN/", "${ORIGIN}/"))


def without_hashes(name: str) -> str:
    """`libgomp-a34b3233.so.1` and `libgomp.a34b3233.so.1` give `libgomp.so.1`."""
    return _NAME_AND_DOTTED_HASH.sub(r"\1", _without_auditwheel_hashes(name))


def _without_auditwheel_hashes(name: str) -> str:
    return _NAME_AND_HASHES.sub(r"\1", name)


def without_final_version(stem: str) -> str:
    """`libSDL2-2.0` gives `libSDL2`."""
    return _FINAL_VERSION.sub("", stem)


def version_before_so(name: str) -> tuple[int, ...]:
    """`libfoo-1.2.so` and `libfoo-1.2.so.0` give (1, 2), and `libfoo.so.0` gives ()."""
    return _numbers(_VERSION_BEFORE_SO, name)


def version_after_so(name: str) -> tuple[int, ...]:
    """`libfoo-1.2.so.0` gives (0,), and `libfoo-1.2.so` gives ()."""
    return _numbers(_VERSION_AFTER_SO, name)


def version_in_name(name: str) -> tuple[int, ...]:
    """`libfoo.so.1.2` and `libfoo-1.2.so` give (1, 2), and `libfoo.so` gives ()."""
    return version_after_so(name) or version_before_so(name)


def _numbers(pattern: re.Pattern[str], name: str) -> tuple[int, ...]:
    match = pattern.search(without_hashes(name))
    if match is None:
        return ()
    return tuple(map(int, match[1].split(".")))


def library_forms(name: str) -> tuple[str, ...]:
    """Every spelling by which a pattern may name this library, from the longest to the stem."""
    file = name.rpartition("/")[2]
    unhashed = without_hashes(file)
    before_so = _SO_AND_AFTER.sub("", unhashed)
    # Policies from before the dotted hash was known name such a library with it.
    with_dotted_hash = _SO_AND_AFTER.sub("", _without_auditwheel_hashes(file))
    return name, file, unhashed, with_dotted_hash, before_so, without_final_version(before_so)


def library_stem(name: str) -> str:
    """`lib/libSDL2-2.0.so.0` gives `libSDL2`."""
    return library_forms(name)[-1]
