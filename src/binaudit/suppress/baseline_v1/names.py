"""How releases 0.1 and 0.2 took the version out of a name. Frozen, with its faults.

Release 0.1 stripped the plain spellings. Release 0.2 first rewrote the others as plain ones.
"""

import re
from collections.abc import Callable

_DOTTED_VERSION = r"""(?x) [-_.]? v? \d+ (?:\.\d+)+
    (?: [-.~]? (?:rc|alpha|beta|dev|post|pre|[a-z](?![a-z])) \d* )*
    (?: [+~] [a-z\d]+ )*  (?: -\d[a-z\d+~]* | -py\d+h[0-9a-f]+_\d+ )*"""
_BARE_VERSION = r"""(?x) (?: -v?\d+ | _v\d+ | _\d{6,} | _\d+ (?:-\d+)? (?=_\w+\.deb$)
    | [-_] [gh]? (?=[a-f]*\d) [0-9a-f]{7,40} ) (?![a-zA-Z\d])"""
_NUMBERED_SO = r"\.so(?:\.\d\w*)*$"
_VERSION_AND_SUFFIXES = r"""(?xi)
    ( (?<!\d) \d+ (?:\.\d+)+ (?: -?[abpr]\d{1,3}(?![a-z\d]) )? | (?:-v?|\.so\.) \d+ (?!\d|\.\d) )
    (?: (?:-\d+)?
        (?: (?: [-._~]? (?:rc|alpha|beta|preview|pre|snapshot|nightly|canary)
              | [-.~]? (?:dev|post|git|svn|dirty|ea|cr) | \. (?:final|release|ga) | (?-i: -M (?=\d))
            ) (?: [0-9a-f]{7,40} | \d* ) (?![a-z\d]) (?: [-.]\d+ (?![a-z\d]) )*
          | \+ [a-z\d]+ (?: \.d?\d+ (?![a-z\d]) )*
          | - \d{8} \. \d{6} (?:-\d+)?
          | [-._] g? (?=[a-f]*\d) [0-9a-f]{7,40} (?![a-z\d] | -\d\d-)
        )
    )+"""
_DATE = r"(?:[-_]|(?<!\d)\.)20\d\d([-_]?)[01]\d\1[0-3]\d(?:[T_]\d{4,6}Z?)?(?![a-zA-Z\d]|\.\d)"
_CONDA_BUILD = r"[\w.]*(?:h[0-9a-f]{7}|py\d)[\w.]*_\d+|[\w.]*h[0-9a-f]{7}_\w+"
_CONDA_DETAILS = r"h[0-9a-f]{7}|(?:py|np|pl)[\d.]+|^py(?=h|_)|(?<=[a-z])[\d.]+|(?:^|_)\d+$"


def library_01(name: str) -> str:
    directory, slash, file = name.rpartition("/")
    if not re.search(_NUMBERED_SO, file):
        return name
    unhashed = re.sub(r"^([^.]+?)(?:-[0-9a-f]{8})+(?=\.)", r"\1", file)
    stem = re.sub(_DOTTED_VERSION, "", re.sub(_NUMBERED_SO, "", unhashed))
    return directory + slash + re.sub(r"-\d[\w.]*$", "", stem) + ".so"


def archive_01(name: str) -> str:
    fields = name.split("-")
    if name.endswith(".whl") and len(fields) >= 5:
        return "-".join([fields[0], *fields[-3:]])
    return re.sub(_BARE_VERSION, "", re.sub(_DOTTED_VERSION, "", name))


def path_01(path: str) -> str:
    layers = _layers(path.replace("!/", "!"), archive=archive_01, library=library_01)
    for names in layers:
        names[0] = archive_01(names[0]) if names[1:] else re.sub(_DOTTED_VERSION, "", names[0])
    return "!".join(map("/".join, layers))


def library_02(name: str) -> str:
    directory, slash, file = name.rpartition("/")
    return library_01(directory + slash + _plain_library(file)) if ".so" in name else name


def archive_02(name: str) -> str:
    return archive_01(_plain_archive(name))


def path_02(path: str) -> str:
    layers = _layers(path, archive=_plain_archive, library=_plain_library)
    return path_01("!".join("/".join([_plain_archive(top), *rest]) for top, *rest in layers))


def _layers(
    path: str, *, archive: Callable[[str], str], library: Callable[[str], str]
) -> list[list[str]]:
    """The names within each archive, with the last of them rewritten."""
    layers = [layer.split("/") for layer in path.split("!")]
    for names in layers:
        names[-1] = library(names[-1]) if names is layers[-1] else archive(names[-1])
    return layers


def _plain_library(name: str) -> str:
    unhashed = re.sub(r"^([^.]+)\.[0-9a-f]{8}(?=\.so(?:\.|$))", r"\1", name)
    plain = re.sub(_VERSION_AND_SUFFIXES, r"\1", unhashed)
    return plain if library_01(plain).endswith(".so") else name


def _plain_archive(name: str) -> str:
    if name.endswith(".whl"):
        return name
    if deb := re.fullmatch(r"([^_]+)_\d[^_]*_([^_]+\.[du]?deb)", name):
        return f"{deb[1]}_1.0_{deb[2]}"
    if directory := re.fullmatch(r"([^-]+)-\d[^-]*(\.(?:dist-info|data|libs))", name):
        return f"{directory[1]}-1.0{directory[2]}"
    if rpm := re.fullmatch(r"(.+)-\d[^-]*-([^-]+)(\.\w+\.rpm)", name):
        distribution = "".join(re.findall(r"\.(?:el|fc|amzn)\d+", rpm[2]))
        return f"{rpm[1]}-1.0-1{distribution}{rpm[3]}"
    conda = re.fullmatch(r"(.+)-\d[^-]*-([\w.]+?)(\.conda|\.tar\.\w+|)", name)
    if conda and (conda[3] == ".conda" or re.fullmatch(_CONDA_BUILD, conda[2])):
        words = re.sub(_CONDA_DETAILS, "_", conda[2]).split("_")
        return "_".join([f"{conda[1]}-1.0", *filter(None, words)]) + conda[3]
    undated = re.sub(_DATE, "", re.sub(_VERSION_AND_SUFFIXES, r"\1", name))
    return re.sub(r"-b\d{4,}(?![a-zA-Z\d]|\.\d)", "", undated)
