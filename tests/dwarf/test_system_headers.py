"""The headers of the C and C++ libraries are told from those of others in the same directories."""

import pytest

from binaudit.dwarf.system_headers import is_system_header

OF_THE_SYSTEM = """
/usr/include/x86_64-linux-gnu/bits/types/struct_FILE.h
/usr/include/libio.h
/usr/include/netinet/in.h
/usr/include/x86_64-linux-musl/bits/alltypes.h
/usr/local/musl/include/time.h
/usr/aarch64-linux-gnu/include/bits/pthreadtypes.h
/opt/env/x86_64-conda-linux-gnu/sysroot/usr/include/bits/pthreadtypes.h
/opt/env/x86_64-conda-linux-gnu/include/c++/12.3.0/bits/basic_string.h
/opt/env/lib/gcc/x86_64-conda-linux-gnu/14.2.0/include/c++/bits/stl_vector.h
/opt/rh/devtoolset-10/root/usr/include/c++/10/x86_64-redhat-linux/bits/gthr-default.h
/usr/include/x86_64-linux-gnu/c++/12/bits/c++config.h
/usr/lib/llvm-14/include/c++/v1/string
/usr/lib/llvm-14/lib/clang/14.0.6/include/__stddef_max_align_t.h
/usr/lib/gcc/x86_64-linux-gnu/12/include/stddef.h
/nix/store/abc123-glibc-2.38-27-dev/include/bits/types.h
zig/lib/libc/include/generic-glibc/bits/types/struct_FILE.h
"""
OF_OTHERS = """
/usr/include/zlib.h
/usr/include/x86_64-linux-gnu/curl/curl.h
/usr/include/event2/time.h
/usr/include/mine/bits/point.h
/src/mine/include/sys/point.h
/src/mine/include/time.h
/src/mine/include/c++/point.h
/opt/env/include/regex.h
"""


@pytest.mark.parametrize(("paths", "expected"), [(OF_THE_SYSTEM, True), (OF_OTHERS, False)])
def test_paths(paths, expected):
    assert [path for path in paths.split() if is_system_header(path) != expected] == []
