"""The usual slips in a pattern, for each kind of name."""

import re
from dataclasses import dataclass

from binaudit.patterns import Domain


@dataclass(frozen=True, kw_only=True)
class Slip:
    sign: str  # a regular expression, searched in the pattern
    complaint: str  # follows the quoted pattern; `{name}` stands for that group of the sign


_AS_REGEX = "is a glob, but looks like a regular expression; start it with 're:'"

_SEVERAL_LINES = Slip(sign=r"\n", complaint="has several lines; start each pattern with '- '")
_NEGATION = Slip(
    sign=r"^!", complaint="starts with '!', which negates nothing; use 'except' or 'exclude'"
)
_NEGATED_SET = Slip(sign=r"\[\^", complaint="has '[^', which a glob writes as '[!'")
_REGEX = Slip(
    sign=r"\\|^\^|.\$$|\.\+|^\.\*.|(?<!operator)(?<!\|)\||\(\?[a-z:!=]", complaint=_AS_REGEX
)
_SPACE = Slip(sign=r"\s", complaint="has a space, and these names have none; write a list: [a, b]")
_SEMICOLON = Slip(sign=r";\S", complaint="has a ';', which separates nothing; write a list: [a, b]")
_IN_BRACKETS = Slip(
    sign=r"^\[(?!!|(\w-\w)+_?\])(?P<name>[^\]]{3,})\]$",
    complaint="is in brackets, which in a glob stand for one character; write '{name}', or a list "
    "without quotes around it",
)
_BETWEEN_SLASHES = Slip(
    sign=r"^/(?P<name>[^/]+)/i?$",
    complaint="is between slashes, which make no regular expression; write 're:{name}'",
)
_ANY_NAME = (_SEVERAL_LINES, _NEGATION, _NEGATED_SET, _IN_BRACKETS, _REGEX, _SEMICOLON)
_FINAL_SLASH = Slip(
    sign=r"^(?!.*\*\*/$)(?P<name>.*)/$",
    complaint="is a directory, but files are matched here; write '{name}/**'",
)

_LINKER_OPTION = Slip(
    sign=r"^-l(?:ib)?(?P<name>[\w+.*-]+)$", complaint="is a linker option; write 'lib{name}'"
)
_LIBRARY = (
    _LINKER_OPTION,
    Slip(
        sign=_BETWEEN_SLASHES.sign,
        complaint=_BETWEEN_SLASHES.complaint + ", or for what lies in a directory '/{name}/**'",
    ),
    *_ANY_NAME,
    _FINAL_SLASH,
    Slip(
        sign=r"(?P<name>.*)\.a$",
        complaint="is a static library, which leaves no name behind; write '{name}' for the "
        "shared one, or look for its functions with 'symbols' or for the file with 'contents'",
    ),
    Slip(
        sign=r"(?i)\.(dll|dylib|lib|framework)$",
        complaint="is a library of Windows or macOS; ELF libraries are named like libfoo.so.1",
    ),
    Slip(
        sign=r"^(?!lib|ld|linux-|li?[*?\[])(?P<name>[A-Za-z][^./]*)$",
        complaint="lacks the 'lib' of a library's name; write 'lib{name}', or '{name}.so*' if "
        "the name really has none",
    ),
)
_DIRECTORY_IN_LIBRARY = Slip(
    sign="/",
    complaint="has a '/', but only names are matched here; select paths with 'files' or 'contents'",
)

_WHEEL_DIRECTORY = Slip(sign=r"^(?P<name>.*\.libs)$", complaint=_FINAL_SLASH.complaint)

_VERSION_ALONE = Slip(
    sign=r"^(@+|\*?(?=(GLIBC|GLIBCXX|CXXABI)_([\d*]|PRIVATE)|[A-Z][A-Z_]*_\d+\.[\d.*]+$))"
    r"(?P<name>[^@]+)$",
    complaint="is a version, and these are symbols; write '*@{name}', or check 'versions'",
)
_CALL = Slip(
    sign=r"^(?!.*::)(?P<name>[\w*]+)\(.*\);?$",
    complaint="has parentheses, which a symbol's name has not; write '{name}', or for C++ set "
    "'demangled: true'",
)
_RETURN_TYPE = Slip(
    sign=r"^(?:(?:void|bool|char|short|int|long|float|double|unsigned|const|static|extern|\w+_t)"
    r"[*&]* )+(?!operator)(?P<name>[\w:]+\([^<]*)$",
    complaint="has a return type, which only a template's name has; write '{name}'",
)
_DEMANGLED = (
    _RETURN_TYPE,
    Slip(sign=r"\(void\)$", complaint="has '(void)', which a demangled name writes as '()'"),
    Slip(
        sign=r"(?:\(|, )const \w",
        complaint="has 'const' before its type; a demangled name has it after, as in 'char const*'",
    ),
    Slip(sign=r"[(<].*,\w", complaint="lacks the space that a demangled name has after each comma"),
)
_SYMBOL = (
    Slip(
        sign=r"^-l|^lib[\w+-]+\.so(\.[\d.*]+)?$",
        complaint="names a library, and these are symbols; check libraries with 'needed'",
    ),
    _BETWEEN_SLASHES,
    _VERSION_ALONE,
    *_ANY_NAME,
    Slip(sign=r"^(?P<name>\w[\w:]*)::$", complaint="is only a name's start; write 'ns:{name}'"),
    # The names of Go's functions, and of parts such as `f.cold.1`, do have dots.
    Slip(sign=r"^(?!(main|runtime|syscall|go|type)\.)[^./]*(\.\*[^./]*)+$", complaint=_AS_REGEX),
    Slip(sign=r"@[\d.]+$", complaint="lacks its version's family; write as in memcpy@GLIBC_2.14"),
    *_DEMANGLED,
)
_MANGLED = Slip(
    sign=r"^_Z[A-Z\d*]", complaint="is mangled, but 'demangled: true' is set; write it demangled"
)

_BACKSLASH = Slip(
    sign=r"\\",
    complaint="has a backslash; separate directories with '/', and start a regular expression "
    "with 're:'",
)
_EXTENSION = Slip(
    sign=r"^(?P<name>\.(so|a|la|o|h|py|pyc|whl|deb|rpm|zip|tgz|tar|tar\.gz))$",
    complaint="matches only that whole name; write '*{name}'",
)
_PATH = (
    _BACKSLASH,
    _SEVERAL_LINES,
    _NEGATION,
    _NEGATED_SET,
    Slip(sign=r"^\^|.\$$|\||\.\+|(^|/)\.\*[./]", complaint=_AS_REGEX),
    _EXTENSION,
    _IN_BRACKETS,
    Slip(sign=";", complaint=_SEMICOLON.complaint),
    # A name may have a space or a colon, but hardly after an extension or a directory.
    Slip(
        sign=r"(\.[A-Za-z]\w*[.*]*|\w/\**)(\s+|:)(?=\S*\w)\S*[./*]",
        complaint="is one pattern, but looks like several; write a list: [a, b]",
    ),
    Slip(sign=r"^~/", complaint="starts with '~', which only a shell expands; leave that out"),
)

_SEARCH_PATH = (
    Slip(
        sign=":", complaint="has a ':', but each directory is matched alone; write a list: [a, b]"
    ),
    Slip(
        sign=r"^(?!\$ORIGIN|\$\{ORIGIN\})[$\\({'\"]*"
        r"(?i:ORIGIN|@loader_path|@executable_path)[)}'\"]?(?P<rest>/.*|)$",
        complaint="is not how the loader spells it; write '$ORIGIN{rest}', or use 'lit:' to look "
        "for the misspelling",
    ),
    *_ANY_NAME,
)

_SECTION = (
    Slip(
        sign=r"^(?P<name>(z?debug|note|gnu|rela?|eh_frame)([_.*].*)?|(text|data|rodata|bss|tbss"
        r"|tdata|symtab|strtab|dynsym|dynstr|dynamic|comment|interp|got|plt|init|fini|init_array"
        r"|fini_array|ctors|dtors|hash|stab|nv_fatbin|hip_fatbin)([.:*].*)?)$",
        complaint="lacks the dot that this section's name starts with; write '.{name}'",
    ),
    Slip(
        sign=r"^(?P<name>\.[\w.]*[_.]|\.z?debug|\.rela?|\.gnu)(?P<rest>:.*|)$",
        complaint="is only the start of a section's name; write '{name}*{rest}'",
    ),
    _BETWEEN_SLASHES,
    *_ANY_NAME,
)
_PERMISSIONS = Slip(
    sign=r":(?!\**R?\**W?\**[XE]?\**$|R +E$|.*[?\[])[^:]*$",
    complaint="has permissions that do not exist; write R, W and X in that order, as in '.text:RX'",
)

_STRING = (
    _SEVERAL_LINES,
    Slip(sign=r"[^\t -~]", complaint="is not printable ASCII, as all strings are; put '*' there"),
    Slip(
        sign=r"^(?P<name>[^*]{1,3})$",
        complaint="is shorter than a string, which has four characters or more; write '*{name}*'",
    ),
    Slip(sign=r"^\.\*.|^\^[\w/].*(\$|\.\*)$|\\[.dsw][*+]", complaint=_AS_REGEX),
)

_SLIPS: dict[Domain, tuple[Slip, ...]] = {
    Domain.SYMBOL: (_CALL, *_SYMBOL),
    Domain.DEMANGLED: (_MANGLED, *_SYMBOL),
    Domain.LIBRARY: _LIBRARY,
    Domain.SHIPPED_LIBRARY: (_DIRECTORY_IN_LIBRARY, *_LIBRARY),
    Domain.BUNDLED: (*_LIBRARY, _WHEEL_DIRECTORY),
    Domain.SEARCH_PATH: _SEARCH_PATH,
    Domain.FILES: (*_PATH, _FINAL_SLASH),
    Domain.CONTENTS: _PATH,
    Domain.BUNDLE: (
        Slip(sign="/", complaint="has a '/', but only a bundle's base name is matched; use that"),
        *_PATH,
    ),
    Domain.INTERPRETER: (
        *_ANY_NAME,
        Slip(sign=r"^(?P<name>\w[^/]*)$", complaint="is not a whole path; write '*/{name}'"),
    ),
    Domain.SECTION: (*_SECTION, _SPACE),
    Domain.MAPPING: (*_SECTION, _PERMISSIONS),
    Domain.STRING: _STRING,
    Domain.BUILD_ID: (
        Slip(
            sign=r"[^0-9a-f*?\[\]!-]",
            complaint="is no build ID; write lower-case hexadecimal digits, without '0x'",
        ),
    ),
    Domain.ABI_TAG: (
        *_ANY_NAME,
        Slip(
            sign=r"^[\dA-Z]|^(?![a-z\d]+-\d+\.\d+\.\d+$)[^*?\[]*$",
            complaint="is no ABI tag; they look like linux-3.2.0",
        ),
    ),
    Domain.VERSION: (
        *_ANY_NAME,
        Slip(
            sign=r"^[\d.]+\*?$|[@\s]|^(glibc|cxxabi)|^(GLIBC|GLIBCXX|CXXABI|GCC)($|[\d-])",
            complaint="is no version's name; they look like GLIBC_2.34 and GLIBC_PRIVATE",
        ),
    ),
    Domain.DEVICE: (
        *_ANY_NAME,
        Slip(
            sign=r"^(?!(sm|compute|lto)_|gfx|amd|[a-z]*[*?\[])",
            complaint="is no device target; they look like sm_86, compute_90 and gfx942",
        ),
    ),
    Domain.ANY: (_LINKER_OPTION, _CALL, *_ANY_NAME, *_DEMANGLED),
}


_SPACE_AFTER_PREFIX = Slip(
    sign=r"^(?P<prefix>re:|ns:) +(?P<name>[^\s*+?{].*)",
    complaint="looks for the space after '{prefix}' too; write '{prefix}{name}', or '[ ]' for a "
    "space that is meant",
)
_REGEX_BETWEEN_SLASHES = Slip(
    sign=r"^re:/(?P<name>[^/]+)/i?$", complaint="looks for the slashes too; write 're:{name}'"
)
_SYMBOL_REGEX = (
    _REGEX_BETWEEN_SLASHES,
    Slip(
        sign=r"^re:\^?(?P<name>(GLIBC|GLIBCXX|CXXABI)_[^@]*)$",
        complaint="sees no version, since it has no '@'; write 're:@{name}'",
    ),
)
_PREFIXED_SLIPS: dict[Domain, tuple[Slip, ...]] = {
    Domain.SYMBOL: _SYMBOL_REGEX,
    Domain.DEMANGLED: _SYMBOL_REGEX,
    Domain.SECTION: (_REGEX_BETWEEN_SLASHES,),
    Domain.MAPPING: (
        _REGEX_BETWEEN_SLASHES,
        Slip(
            sign=r"^(?P<name>re:[^|]*(?<!\?):)(?P<rest>[WX][^|]*)$",
            complaint="misses all that is also readable, as in ':RX'; write '{name}.*{rest}'",
        ),
    ),
}


def slip_in(glob: str, domain: Domain) -> str | None:
    return _first_complaint(glob, _SLIPS.get(domain, (_SEVERAL_LINES,)))


def slip_in_prefixed(text: str, domain: Domain) -> str | None:
    """For a pattern with its `re:` or `ns:`."""
    return _first_complaint(text, (_SPACE_AFTER_PREFIX, *_PREFIXED_SLIPS.get(domain, ())))


def _first_complaint(text: str, slips: tuple[Slip, ...]) -> str | None:
    for slip in slips:
        if found := re.search(slip.sign, text):
            return slip.complaint.format_map(found.groupdict())
    return None
