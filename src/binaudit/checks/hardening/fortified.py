"""The functions that glibc has a checked form of: `X` is called as `__X_chk`.

The names are those that glibc 2.36 exports, with the later strlcpy family and inet_ntop and
inet_pton.
"""

import re
from collections.abc import Iterable

_NAMES = """
asprintf confstr dprintf explicit_bzero fdelt fgets fgets_unlocked fgetws fgetws_unlocked fprintf
fread fread_unlocked fwprintf getcwd getdomainname getgroups gethostname getlogin_r gets getwd
inet_ntop inet_pton longjmp mbsnrtowcs mbsrtowcs mbstowcs memcpy memmove mempcpy memset
obstack_printf obstack_vprintf poll ppoll pread pread64 printf ptsname_r read readlink readlinkat
realpath recv recvfrom snprintf sprintf stpcpy stpncpy strcat strcpy strlcat strlcpy strncat strncpy
swprintf syslog ttyname_r vasprintf vdprintf vfprintf vfwprintf vprintf vsnprintf vsprintf vswprintf
vsyslog vwprintf wcpcpy wcpncpy wcrtomb wcscat wcscpy wcslcat wcslcpy wcsncat wcsncpy wcsnrtombs
wcsrtombs wcstombs wctomb wmemcpy wmemmove wmempcpy wmemset wprintf
"""
FORTIFIABLE = frozenset(_NAMES.split())
# Compilers emit these calls themselves, so a plain one says nothing of the flags.
_EMITTED = frozenset(("memcpy", "memmove", "memset", "wmemcpy", "wmemmove", "wmemset"))
_CHECKED = re.compile(r"__(?:nldbl___)?(\w+)_chk(?:ieee128)?")
# On POWER, a function that takes a long double has a second name, as in `__printfieee128`.
_PLAIN_LONG_DOUBLE = re.compile(r"\A__(\w+)ieee128\Z")


def fortified_calls(names: Iterable[str]) -> list[str]:
    """Those of the names that are checked forms."""
    found = []
    for name in names:
        checked = _CHECKED.fullmatch(name)
        if checked and checked[1] in FORTIFIABLE:
            found.append(name)
    return sorted(found)


def plain_calls(names: Iterable[str]) -> list[str]:
    """The functions among the names whose checked form could have been called instead."""
    functions = {_PLAIN_LONG_DOUBLE.sub(r"\1", name) for name in names}
    return sorted((functions & FORTIFIABLE) - _EMITTED)
