"""What a recorded command line says: the flags that were in force when it ended."""

import re
from collections.abc import Iterator

_GCC = re.compile(r"GNU (?!AS )[A-Z]")
_CLANG = re.compile(r"clang|\bic[p]?x\b")
_WORD = re.compile(r"(?:\\.|\S)+")  # Clang puts a backslash before a space in an argument
_JOINED_TO_NEXT = {
    "-D": "",
    "-U": "",
    "-I": "",
    "--param": "=",
    "-mllvm": " ",
    "-Xclang": " ",
    "-Xlinker": " ",
    "-Xassembler": " ",
}
# Flags with different names that choose between each other.
_RIVALS = (
    re.compile(r"-O.*"),
    re.compile(r"-f(?:no-)?stack-protector(?:-(?:strong|all|explicit))?"),
    re.compile(r"-f(?:no-)?(?:pic|PIC|pie|PIE)"),
    re.compile(r"-m(?:16|32|x32|64)"),
    re.compile(r"-g[0-3]"),
    re.compile(r"-f(?:wrapv|trapv)"),
)
_SWITCH = re.compile(r"(-[fmW])(?:no-)?([^=]+)(=.*)?", re.DOTALL)
_ADDS_UP = re.compile(r"sanitize.*|.*-prefix-map|(?:pass-)?plugin.*|error|[lap],.*")
_SANITIZERS = re.compile(r"(-f(?:no-)?sanitize(?:-recover|-trap)?=)(.+)")
_NOT_RECORDED_BY_GCC = re.compile(r"-[DUIWlL]|-w$|-pedantic|-i(?:system|nclude)|-f\w+-prefix-map")


def is_from_gcc(line: str) -> bool:
    return _GCC.match(line) is not None


def gcc_omits(flag: str) -> bool:
    return _NOT_RECORDED_BY_GCC.match(flag) is not None


def flags_in_force(line: str) -> tuple[str, ...]:
    """None unless gcc or Clang wrote the line and put its flags there."""
    if not is_from_gcc(line) and not _CLANG.search(line):
        return ()
    in_force: dict[str, str] = {}
    for flag in _flags(line):
        setting = _setting(flag)
        if flag.startswith(("-fno-", "-Wno-")):  # it also ends each value that had added up
            stem = f"{setting.removesuffix('=all')}="
            in_force = {key: kept for key, kept in in_force.items() if not key.startswith(stem)}
        in_force[setting] = flag
    if in_force:
        in_force.setdefault(_setting("-O0"), "-O0")  # what no -O means
    return tuple(in_force.values())


def _flags(line: str) -> Iterator[str]:
    words = (word.replace("\\ ", " ") for word in _WORD.findall(line))
    for word in words:
        if word in _JOINED_TO_NEXT:
            yield word + _JOINED_TO_NEXT[word] + next(words, "")
        elif word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif several := _SANITIZERS.fullmatch(word):
            yield from (several[1] + name for name in several[2].split(","))
        elif word.startswith("-") and word != "-":
            yield word


def _setting(flag: str) -> str:
    """What the flag sets. Of the flags that set one thing, the last wins."""
    for rivals in _RIVALS:
        if rivals.fullmatch(flag):
            return rivals.pattern
    if flag.startswith(("-D", "-U")):
        return "-D" + flag[2:].partition("=")[0]
    if flag.startswith(("--param=", "-std=")):
        return flag.rpartition("=")[0]
    switch = _SWITCH.fullmatch(flag)
    if switch is None or flag.startswith("-mllvm "):
        return flag
    kind, name, value = switch.groups("")
    return kind + name + (value if _ADDS_UP.fullmatch(name) else "")
