"""What the name of a released file says: its project, its version and its variant.

Fingerprints and baselines hold names without their versions, so a right result must not change.
The patterns are compiled on first use, since a run with no finding needs none.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from binaudit.names.libraries import without_final_version, without_hashes

_STAGE = "rc|alpha|beta|preview|pre|snapshot|nightly|canary"
_COMMIT = r"(?:git|[gh])? (?=[a-f]*\d) [0-9a-f]{7,40}"
_DATE = r"[dv]? 20\d\d (?: [01]\d[0-3]\d | [-_][01]\d[-_][0-3]\d ) (?: [T_.]? \d{4,6} Z? )?"
_WORD_SIZE = r"(?:32|64|386) (?!\d)"
_UBUNTU = r"(?:1[468]|2\d) (?:04|10) (?!\d)"
_SUFFIX = rf"""(?:
    (?: [-._~+]? (?:{_STAGE}) | [-.~+]? (?:dev|post|git|svn|dirty|ea|cr) | \+ (?:build|dfsg)?
      | \. (?:final|release|ga) | (?-i: -M (?=\d) )
    ) (?: [0-9a-f]{{7,40}} | \d* ) (?: \.\d+ )*     # -SNAPSHOT, rc1, -beta.1, +build.5
  | [-._+~] (?: {_DATE} | {_COMMIT} )
  | [a-z] \d* | \. [abpr] \d{{1,3}}                 # 1.1.1w, 1.2b3
  | - (?: [abp]\d | r\d\d? )                        # -r0, but not the GPU -a10 or the driver -r535
  | - (?!{_WORD_SIZE}|{_UBUNTU}) \d+ (?!\.\d)       # a revision, or the commits since a tag
  | _ (?!{_WORD_SIZE}) \d\d? (?![._]\d)             # Java's build, in 17.0.9_9
) (?![a-z\d])"""
_DOTTED = rf"v? \d+ (?: \. (?! \d+[a-f][0-9a-f]{{5}} ) \d+ )+ (?:{_SUFFIX})*"
# Numbers that say what a build is for. Those that follow the version need not be listed.
# In `rocm-6.1.0`, though, it is the project that is released.
_PLATFORM = r"""(?<![a-z]) (?! ^[a-z]+-\d+\.\d+\.\d ) (?:
    (?:cuda|cu) [-_]? (?:9|1\d) (?:\.\d+)* | (?:rocm|hip) [-_]? [4-9] (?:\.\d+)*
  | ubuntu [-_.]? \d\d\.(?:04|10) | (?:python|py|alpine|glibc) [-_]? [23]\.\d+
  | (?:debian|centos|rhel|el|rocky|almalinux|fedora|sm|gfx) [-_] \d+
  | (?:x86[-_]64|amd64|arm|arm64) [-_] v\d
) (?!\.?\d) | _[23]\.\d+ (?=-\d+\.\d)               # Scala's, in kafka_2.13-3.7.0
"""
# A name has one version: the first that the earliest of these finds.
_VERSIONS = (
    rf"(?: [-_] | (?<!\d)\. | (?<![\w.]) ) {_DOTTED} | -b\d{{4,}} (?![a-z\d])",  # -1.2, -b7880
    rf"(?<=[a-z]) {_DOTTED}",  # go1.21.0
    r"(?: (?<=[a-z]) (?:_\d+){3} | -\d+u\d+ | -r\d\d[a-z]? ) (?![a-z\d])",  # _1_83_0, -8u391, -r26b
    rf"(?: [-_]{_DATE} | (?:-v?|_v) (?!{_WORD_SIZE}) \d+ ) (?![a-z\d]) (?:{_SUFFIX})*",  # -2
)
# These change with every build, wherever they stand.
_STAMP = (
    rf"(?xi) [-_.+] (?: {_DATE}|{_COMMIT} | (?<=[-_])\d{{5,}} | (?:dev|post|rc)\d+ ) (?![a-z\d])"
)

# In these, the format says which field holds the version, so it may be spelled in any way.
_PACKAGES = (
    r"(?P<start>[^-]+-)(?P<version>[^-]+(?:-[^-]+)?)(?P<end>(?:-[^-]+){3}\.whl)",
    r"(?P<start>[^-]+-)(?P<version>\d[^-]*)(?P<end>\.(?:dist-info|data|libs))",
    r"(?P<start>[^_]+_)(?P<version>\d[^_]*)(?P<end>_[^_]+\.[du]?deb)",
    r"(?P<start>.+-)(?P<version>\d[^-]*-[^-]+)(?P<end>\.\w+\.rpm)",
)
# Such a field may name a variant too: `2.7.0+cu128`, `1.0-1.el9_4`, `1.0-1~ubuntu22.04`.
_WORD_IN_FIELD = r"""(?xi) [+~.] (?:
    (?:el|fc|amzn|deb)\d+ (?!\d*u\d) | (?:ubuntu\.?|(?<=~)) \d\d\.\d\d | [a-z] (?: [a-z\d] | \.\d )*
)"""
_PART_OF_VERSION = rf"""(?xi) .
    (?: {_STAGE}|dev|post|git|svn|final|build|dirty|dfsg|ds|really|nmu|ppa|bpo
      | deb\d+u | [a-z](?!\d00)
    ) [\d.]*
"""
_CONDA = r"(?P<start>.+-)(?P<version>\d[^-]*)-(?P<build>[\w.]+?)(?P<end>\.conda|\.tar\.\w+|)"
_CONDA_BUILD = r"[\w.]*(?:h[0-9a-f]{7}|py\d)[\w.]*_\d+|[\w.]*h[0-9a-f]{7}_\w+"
_CONDA_HASH = r"(?:^py)?h[0-9a-f]{7}|^py_|_g[0-9a-f]{7,}"

_EXTENSION = r"(?:\.tar)?\.(?:tar|t?[gx]z|t?bz2?|t?zst|zip|[jwa]ar|whl|deb|rpm|conda)$"
# A wheel that asks for a newer C library is still the same wheel.
_LINUX_TAGS = r"(?:many|(musl))linux[\d_]+([a-z]\w*)[\w.]*$"
_SEPARATORS = "-_.+~"

_LIBRARY = rf"(?xs) (?P<stem>.*?) \.so (?i: (?:\.\d\w*)+ (?:{_SUFFIX})* (?:\+[\w.]+)? )?"
_PLAINLY_A_VERSION = r"\d\.\d|^20\d\d[-_]?[01]\d|^b\d{4}"


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """`app-1.0-cuda12.4.tgz` has the project `app`, version `1.0` and variant `cuda12.4`."""

    project: str
    version: str
    variant: str
    unversioned: str  # the name without the version: `app-cuda12.4.tgz`
    lasting_parts: Sequence[str]  # what stands around the version: `app-` and `-cuda12.4.tgz`

    @property
    def fingerprinted(self) -> str:
        """Fingerprints have always taken `-x86` and `.a` after `app-1.0` for its version."""
        if "." not in self.version or re.fullmatch(r"[v\d.]+-\d{1,5}", self.version):
            return self.unversioned
        rest = self.unversioned.removeprefix(self.project)
        return self.project + re.sub(r"^(?:-x86(?=_64)|\.a$)", "", rest)


@lru_cache(maxsize=1024)
def parse_artifact(name: str) -> Artifact:
    """The name of a package, of an archive, or of the directory that one unpacks to."""
    for form in _PACKAGES:
        if package := re.fullmatch(form, name):
            return _package(package)
    conda = re.fullmatch(_CONDA, name)
    if conda and (conda["end"] == ".conda" or re.fullmatch(_CONDA_BUILD, conda["build"])):
        return _conda_package(conda)
    parts, versions = [], []
    position = 0
    for start, end in _version_spans(name):
        text = name[start:end]
        versions.append(text.lstrip(_SEPARATORS))
        parts.append(name[position:end].removesuffix(versions[-1]))
        position = end
    return _artifact([*parts, name[position:]], version="-".join(versions))


def _version_spans(name: str) -> list[tuple[int, int]]:
    """Where the version stands, and each date or commit. In order, with their separators."""
    found = (match for form in _VERSIONS for match in re.finditer(_beside_platforms(form), name))
    version = next(filter(_is_version, found), None)
    stamps = [stamp.span() for stamp in re.finditer(_STAMP, name)]
    if version is None:
        return stamps
    apart = [
        (start, end) for start, end in stamps if end <= version.start() or start >= version.end()
    ]
    return sorted([version.span(), *apart])


def _beside_platforms(version: str) -> str:
    return f"(?xi) {_PLATFORM} | (?P<version> {version} )"


def _is_version(match: re.Match[str]) -> bool:
    """A number that is joined to a later word belongs to that word, as in `app-torch2.5`."""
    before = match.string[: match.start()]
    is_joined = match[0][0].isalnum() and re.search(r"[\W_]\w*[A-Za-z]{2}$", before)
    return bool(match["version"]) and not is_joined


def _package(fields: re.Match[str]) -> Artifact:
    version = fields["version"]
    words = re.findall(_WORD_IN_FIELD, re.sub(_STAMP, "+", version))
    flavours = [word for word in words if not re.fullmatch(_PART_OF_VERSION, word)]
    for flavour in flavours:
        version = version.replace(flavour, "", 1)
    return _artifact([fields["start"], *flavours, fields["end"]], version=version)


def _conda_package(fields: re.Match[str]) -> Artifact:
    """Of the build `cuda126py311h5eee18b_201`, the hash and the number count as version."""
    flavours = re.findall(r"[A-Za-z]+[\d.]*", re.sub(_CONDA_HASH, "_", fields["build"]))
    artifact = _artifact([fields["start"], *flavours, fields["end"]], version=fields["version"])
    return replace(artifact, unversioned="_".join([artifact.project, *flavours]) + fields["end"])


def _artifact(parts: Sequence[str], *, version: str) -> Artifact:
    *before, last = parts
    project, *others = [part.strip(_SEPARATORS) for part in (*before, re.sub(_EXTENSION, "", last))]
    return Artifact(
        project=project,
        version=version,
        variant=re.sub(_LINUX_TAGS, r"\1linux_\2", "-".join(filter(None, others))),
        unversioned="".join(part.rstrip(_SEPARATORS) for part in before) + last,
        lasting_parts=tuple(parts),
    )


def unversioned_library(name: str) -> str:
    """`lib/liba-0123abcd.so.1.0` gives `lib/liba.so`. A name that is no library's is unchanged."""
    if ".so" not in name:  # most subjects are symbols
        return name
    directory, slash, file = name.rpartition("/")
    library = re.fullmatch(_LIBRARY, without_hashes(file))
    if library is None:
        return name
    numbers = _beside_platforms(rf"[-_.]? {_DOTTED}")
    stem = re.sub(numbers, lambda match: "" if match["version"] else match[0], library["stem"])
    return f"{directory}{slash}{without_final_version(stem)}.so"


def unversioned_path(path: str, *, for_fingerprint: bool = False) -> str:
    """A path, with `!` after each archive in it, without what a new release changes.

    That is the version of each archive, of the top directory in each, and of a library.
    """

    def release(name: str) -> str:
        artifact = parse_artifact(name)
        return artifact.fingerprinted if for_fingerprint else artifact.unversioned

    layers = [layer.split("/") for layer in path.replace("!/", "!").split("!")]
    for names in layers:
        is_archive = names is not layers[-1]
        names[-1] = release(names[-1]) if is_archive else unversioned_library(names[-1])
        # A lone name may be the top directory, or a program such as `split-2` whose number stays.
        if len(names) > 1 or (not is_archive and _has_plain_version(names[0])):
            names[0] = release(names[0])
    return "!".join(map("/".join, layers))


def _has_plain_version(name: str) -> bool:
    return re.search(_PLAINLY_A_VERSION, parse_artifact(name).version) is not None
