"""The lists of targets that build systems take: CMake's `80-real;90`, PyTorch's `8.0 9.0+PTX`."""

import re

_SEPARATOR = re.compile(r"[;\s]+")
_CMAKE = re.compile(r"([1-9][0-9]{1,2}[af]?)(-real|-virtual)?")
_PYTORCH = re.compile(r"([1-9][0-9]?\.[0-9][af]?)(\+PTX)?")
_OUR_OWN_SYNTAX = re.compile(r"^re:|^lit:|[*?\[]")
_FORMS = {"-real": ["sm"], "-virtual": ["compute"]}


def words_of(text: str) -> list[str]:
    return list(filter(None, _SEPARATOR.split(text))) or [text]


def targets_built_for(word: str) -> list[str]:
    """What the build system makes of it. Empty if it is in neither spelling."""
    if match := _CMAKE.fullmatch(word):
        forms = _FORMS.get(match[2], ["sm", "compute"])
    elif match := _PYTORCH.fullmatch(word):
        forms = ["sm", "compute"] if match[2] else ["sm"]
    else:
        return []
    return [f"{form}_{match[1].replace('.', '')}" for form in forms]


def as_target_patterns(text: str) -> list[str]:
    if _OUR_OWN_SYNTAX.search(text):
        return [text]
    return [target for word in words_of(text) for target in targets_built_for(word) or [word]]
