"""CUDA's headers rename calls, so that `cuMemcpyDtoH` in the source is `cuMemcpyDtoH_v2_ptds`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from binaudit.code.cuda_runtime import without_suffixes
from binaudit.model.items import Item
from binaudit.patterns import PatternSet
from binaudit.patterns.pattern import Form, Pattern, Spellings

# C++ overloads in cuda_runtime.h, and the function that each calls. Code may also call that itself.
WRAPPERS = {
    "cudaEventCreate": "cudaEventCreateWithFlags",
    "cudaLaunchKernelEx": "cudaLaunchKernelExC",
    "cudaMallocAsync": "cudaMallocFromPoolAsync",
    "cudaMallocHost": "cudaHostAlloc",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor": (
        "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"
    ),
}

_CUDA_NAME = re.compile(r"(?:cu|nv)[a-z]*[A-Z]")  # as cuInit, cublasCreate and nvmlInit


def with_cuda_renames(patterns: PatternSet) -> PatternSet:
    return PatternSet(map(_with_renames, patterns))


def _with_renames(pattern: Pattern) -> Pattern:
    """It also matches what the headers make of a name that it matches, unless it has `lit:`."""
    if pattern.form in (Form.LITERAL, Form.NAMESPACE):
        return pattern
    matchers = [replace(one, spellings=_also_as_written(one.spellings)) for one in pattern.matchers]
    return replace(pattern, matchers=tuple(matchers))


@cache  # a set of patterns groups its matchers by this function
def _also_as_written(spellings: Spellings) -> Spellings:
    def all_spellings(item: Item) -> Iterable[str]:
        if not _CUDA_NAME.match(item.name):
            return spellings(item)
        texts = list(spellings(item))
        for name in without_suffixes(item.name):
            texts += spellings(item._replace(name=name))
        return texts

    return all_spellings
