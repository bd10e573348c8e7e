"""Which GPUs the code for a target runs on."""

import re
from itertools import product

from binaudit.io.tables import table

_NVIDIA_TARGET = re.compile(r"(?P<form>sm|compute|lto|tile)_(?P<number>\d+)(?P<suffix>[af]?)")
# The Jetson parts and 88 neither take nor give the cubins of other minor versions, by NVIDIA's
# programming guide and nvlink. `coverage` has the one exception.
_STANDING_APART = (53, 62, 72, 87, 88, 101, 110)
_RENAMED = {101: 110}


def vendor(name: str) -> str:
    return "NVIDIA" if _NVIDIA_TARGET.fullmatch(name) else "AMD"


def runs(target: str, gpu: str) -> bool | None:
    """Whether code for `target` runs on `gpu`; None if binaudit does not know the target."""
    if vendor(target) != vendor(gpu):
        return False
    nvidia_target = _NVIDIA_TARGET.fullmatch(target)
    if nvidia_target:
        return _runs_on_nvidia(nvidia_target, gpu)
    return _runs_on_amd(target, gpu)


def _runs_on_nvidia(target: re.Match[str], gpu: str) -> bool | None:
    built = int(target["number"])
    card = int(gpu.removeprefix("sm_"))
    if target["form"] == "lto":
        return False
    if target["form"] == "tile":
        return None  # a new driver may compile it
    if _RENAMED.get(built, built) == _RENAMED.get(card, card):
        return True
    if target["form"] == "compute" and not target["suffix"]:
        return card >= built  # the driver compiles plain PTX for any later card
    if target["suffix"] == "a" or built in _STANDING_APART or card in _STANDING_APART:
        return False
    same_family = built // 10 == card // 10
    return same_family and card >= built


def _runs_on_amd(target: str, gpu: str) -> bool | None:
    processor, *features = target.split(":")
    card, *card_features = gpu.split(":")
    if "xnack+" in features and "xnack+" not in card_features:
        return False  # a card has it off unless someone turns it on
    for feature, card_feature in product(features, card_features):
        # Each ends in its setting, so `xnack+` rules out `xnack-`.
        if feature[:-1] == card_feature[:-1] and feature != card_feature:
            return False
    if re.fullmatch(r"gfx[0-9a-f]+", processor):
        return processor == card
    generic = table("gpu/amd.yaml")["generic"]
    return card in generic[processor] if processor in generic else None


def flag_for(gpu: str) -> str:
    """The compiler flag that adds machine code for it."""
    if vendor(gpu) == "NVIDIA":
        return f"-gencode arch=compute_{gpu.removeprefix('sm_')},code={gpu}"
    return f"--offload-arch={gpu}"
