"""Which paths are headers of the C or C++ library, or of the compiler, in any toolchain."""

import re
from functools import cache

_TARGET = r"[\w.]+-(?:[\w.]+-)?linux-\w+|generic-(?:glibc|musl)"
# Other libraries install their headers beside the C library's, so the directory does not tell.
_OF_THE_C_LIBRARY = """
    (?: bits | sys | gnu | asm | asm-generic | linux | arpa | net | netinet | netpacket ) / .+
  | (?: _G_config | aio | dirent | dlfcn | elf | fcntl | fenv | fts | ftw | gconv | glob | grp
      | ifaddrs | inttypes | libio | link | locale | malloc | mntent | mqueue | netdb | poll
      | pthread | pwd | regex | resolv | sched | search | semaphore | setjmp | shadow | signal
      | spawn | std(?:def|int|io|lib) | termios | threads | time | ucontext | unistd | utime
      | utmpx? | wchar | wordexp | xlocale ) \\.h
"""
_SYSTEM_HEADER = re.compile(
    rf"""(?: ^ | / ) (?:
        include / (?: (?:{_TARGET}) / )? c\+\+ / (?: v1 | \d[\d.]* ) / .+
      | lib(?:64)? / (?: gcc | gcc-cross | clang ) / .+ / include (?:-fixed)? / .+
      | (?: usr / include (?: / (?:{_TARGET}) )?
          | libc / include / (?:{_TARGET})
          | (?: {_TARGET} | sysroot | musl | \w+-(?:glibc|musl)-[\d.-]+dev ) / include
        ) / (?: {_OF_THE_C_LIBRARY} )
    ) \Z""",
    re.VERBOSE,
)


@cache
def is_system_header(path: str) -> bool:
    return _SYSTEM_HEADER.search(path) is not None
