"""The values that `runs_on` takes."""

import re
from difflib import get_close_matches
from itertools import chain
from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

from binaudit.checks.framework.options import SCALAR, OneOrMore, parsed_by
from binaudit.errors import suggest
from binaudit.gpu import drivers
from binaudit.gpu.drivers import Cuda, Driver
from binaudit.gpu.target_lists import targets_built_for, words_of
from binaudit.loader.distributions import NAMES, Distribution, find, spellings
from binaudit.names.cpu_levels import LEVELS, Level

_GPU = re.compile(r"sm_[1-9][0-9]{1,2}|gfx[0-9]{1,2}[0-9a-f]{2}(:(xnack|sramecc)[+-])*")
_CUDA_VERSION = re.compile(r"([1-9][0-9])(?:\.([0-9]{1,2})(?:\.[0-9]{1,3})?)?")
_BRANCH = re.compile(r"[rR]?([1-9][0-9]{2})(?:\.[0-9]{1,3}){0,2}")


def _gpu(text: str) -> str:
    if targets := targets_built_for(text):
        return targets[0].replace("compute_", "sm_").rstrip("af")
    if not _GPU.fullmatch(text):
        raise ValueError(
            f"'{text}' names no GPU; "
            "write the card's own target, as in sm_90, gfx942 or gfx90a:xnack-, "
            "or CMake's 80;90, or PyTorch's 8.0;9.0"
        )
    return text


def _gpu_list(text: str) -> list[str]:
    return [_gpu(word) for word in words_of(text)]


def _flattened(lists: tuple[list[str], ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(lists)))


def _share(text: str) -> float:
    if not re.fullmatch(r"[01]?\.?[0-9]{1,9}", text) or not 0 < float(text) <= 1:
        raise ValueError(f"'{text}' is not a share; write a number above 0 and up to 1, as in 0.95")
    return float(text)


def _driver(text: str) -> Driver:
    if version := _CUDA_VERSION.fullmatch(text):
        return drivers.of_version(Cuda(int(version[1]), int(version[2] or 0)))
    if branch := _BRANCH.fullmatch(text):
        return drivers.of_branch(int(branch[1]))
    raise ValueError(
        f"'{text}' names no driver; "
        "write a CUDA version from 10.0 on, as in 12.2, or a driver branch, as in 535"
    )


def _level(text: str) -> Level:
    name = "x86-64-v1" if text == "x86-64" else text
    if name not in LEVELS:
        raise ValueError(f"'{text}' names no level of processor; {suggest(text, LEVELS)}")
    return LEVELS[name]


def _system(text: str) -> Distribution:
    if system := find(text):
        return system
    near = get_close_matches(text.lower(), spellings(), n=1, cutoff=0.7)
    hint = suggest(text, near) if near else f"expected one of: {', '.join(NAMES)}"
    raise ValueError(f"'{text}' names no system that binaudit knows; {hint}")


Systems = OneOrMore[Annotated[Distribution, parsed_by(_system), WithJsonSchema({"type": "string"})]]
Levels = OneOrMore[Annotated[Level, parsed_by(_level), WithJsonSchema({"type": "string"})]]
Gpus = Annotated[
    OneOrMore[Annotated[str, parsed_by(_gpu_list), WithJsonSchema({"type": ["string", "number"]})]],
    AfterValidator(_flattened),
]
Share = Annotated[float, parsed_by(_share), WithJsonSchema(SCALAR)]
OldestDriver = Annotated[
    Driver | None, parsed_by(_driver), WithJsonSchema({"type": ["string", "number"]})
]
