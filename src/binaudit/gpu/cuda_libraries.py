"""Which major version of CUDA a library belongs to, by the number in its name."""

import re

from binaudit.names.libraries import base_name, library_stem, version_after_so

_Toolkits = dict[int, tuple[int, ...]]  # by the number in the SONAME

_NUMBERED_AS_TOOLKIT = re.compile(
    r"lib(?:cudart|cublas|cublasLt|nvblas|cupti|nvrtc|nvrtc-builtins|nvJitLink|nvfatbin|nvjpeg"
    r"|npp(?:c|s|i[a-z]{1,3}))"
)
# These have numbers of their own. cuRAND, cuDNN and NCCL keep theirs from toolkit to toolkit.
_CUFFT: _Toolkits = {10: (10, 11), 11: (12,), 12: (13,)}
_CUSOLVER: _Toolkits = {10: (10, 11), 11: (11, 12), 12: (13,)}
_TOOLKITS: dict[str, _Toolkits] = {
    "libcufft": _CUFFT,
    "libcufftw": _CUFFT,
    "libcusolver": _CUSOLVER,
    "libcusolverMg": _CUSOLVER,
    "libcusparse": {10: (10,), 11: (11,), 12: (12, 13)},
}


def toolkits_of(library: str) -> frozenset[int] | None:
    """The major versions that have this library. Empty if not known; None if it is not CUDA's."""
    stem = library_stem(library)
    version = version_after_so(base_name(library))
    if not version:
        return None
    if _NUMBERED_AS_TOOLKIT.fullmatch(stem):
        return frozenset(version[:1])
    if stem in _TOOLKITS:
        return frozenset(_TOOLKITS[stem].get(version[0], ()))
    return None
