# The usual slips in a pattern, for each kind of name. The first that fits is reported.
#
#   sign        a regular expression, searched in the pattern
#   complaint   follows the quoted pattern; `{name}` stands for that group of the sign
#
# A kind is a member of `Domain`, and OTHER stands for those that are not listed. A list may hold
# other lists.

shared:
  several-lines: &several-lines
    sign: '\n'
    complaint: has several lines; start each pattern with '- '
  negation: &negation
    sign: '^!'
    complaint: starts with '!', which negates nothing; use 'except' or 'exclude'
  negated-set: &negated-set
    sign: '\[\^'
    complaint: has '[^', which a glob writes as '[!'
  in-brackets: &in-brackets
    sign: '^\[(?!!|(\w-\w)+_?\])(?P<name>[^\]]{3,})\]$'
    complaint: >-
      is in brackets, which in a glob stand for one character; write '{name}', or a list without
      quotes around it
  between-slashes: &between-slashes
    sign: '^/(?P<name>[^/]+)/i?$'
    complaint: is between slashes, which make no regular expression; write 're:{name}'
  final-slash: &final-slash
    sign: '^(?!.*\*\*/$)(?P<name>.*)/$'
    complaint: &directory is a directory, but files are matched here; write '{name}/**'
  linker-option: &linker-option
    sign: '^-l(?:ib)?(?P<name>[\w+.*-]+)$'
    complaint: is a linker option; write 'lib{name}'
  call: &call
    sign: '^(?!.*::)(?P<name>[\w*]+)\(.*\);?$'
    complaint: >-
      has parentheses, which a symbol's name has not; write '{name}', or for C++ set
      'demangled: true'

  any-name: &any-name
    - *several-lines
    - *negation
    - *negated-set
    - *in-brackets
    - sign: '\\|^\^|.\$$|\.\+|^\.\*.|(?<!operator)(?<!\|)\||\(\?[a-z:!=]'
      complaint: &as-regex is a glob, but looks like a regular expression; start it with 're:'
    - sign: ';\S'
      complaint: &semicolon "has a ';', which separates nothing; write a list: [a, b]"

  demangled: &demangled
    - sign: '^(?:(?:void|bool|char|short|int|long|float|double|unsigned|const|static|extern|\w+_t)[*&]* )+(?!operator)(?P<name>[\w:]+\([^<]*)$'
      complaint: has a return type, which only a template's name has; write '{name}'
    - sign: '\(void\)$'
      complaint: has '(void)', which a demangled name writes as '()'
    - sign: '(?:\(|, )const \w'
      complaint: has 'const' before its type; a demangled name has it after, as in 'char const*'
    - sign: '[(<].*,\w'
      complaint: lacks the space that a demangled name has after each comma

  symbol: &symbol
    - sign: '^-l|^lib[\w+-]+\.so(\.[\d.*]+)?$'
      complaint: names a library, and these are symbols; check libraries with 'needed'
    - *between-slashes
    - sign: |-
        (?x) ^(@+|\*?(?=(GLIBC|GLIBCXX|CXXABI)_([\d*]|PRIVATE)|[A-Z][A-Z_]*_\d+\.[\d.*]+$))
        (?P<name>[^@]+)$
      complaint: is a version, and these are symbols; write '*@{name}', or check 'versions'
    - *any-name
    - sign: '^(?P<name>\w[\w:]*)::$'
      complaint: is only a name's start; write 'ns:{name}'
    # The names of Go's functions, and of parts such as `f.cold.1`, do have dots.
    - sign: '^(?!(main|runtime|syscall|go|type)\.)[^./]*(\.\*[^./]*)+$'
      complaint: *as-regex
    - sign: '@[\d.]+$'
      complaint: lacks its version's family; write as in memcpy@GLIBC_2.14
    - *demangled

  library: &library
    - *linker-option
    - sign: '^/(?P<name>[^/]+)/i?$'
      complaint: >-
        is between slashes, which make no regular expression; write 're:{name}', or for what lies in
        a directory '/{name}/**'
    - *any-name
    - *final-slash
    - sign: '(?P<name>.*)\.a$'
      complaint: >-
        is a static library, which leaves no name behind; write '{name}' for the shared one, or look
        for its functions with 'symbols' or for the file with 'contents'
    - sign: '(?i)\.(dll|dylib|lib|framework)$'
      complaint: is a library of Windows or macOS; ELF libraries are named like libfoo.so.1
    - sign: '^(?!lib|ld|linux-|li?[*?\[])(?P<name>[A-Za-z][^./]*)$'
      complaint: >-
        lacks the 'lib' of a library's name; write 'lib{name}', or '{name}.so*' if the name really
        has none

  path: &path
    - sign: '\\'
      complaint: >-
        has a backslash; separate directories with '/', and start a regular expression with 're:'
    - *several-lines
    - *negation
    - *negated-set
    - sign: '^\^|.\$$|\||\.\+|(^|/)\.\*[./]'
      complaint: *as-regex
    - sign: '^(?P<name>\.(so|a|la|o|h|py|pyc|whl|deb|rpm|zip|tgz|tar|tar\.gz))$'
      complaint: matches only that whole name; write '*{name}'
    - *in-brackets
    - sign: ';'
      complaint: *semicolon
    # A name may have a space or a colon, but hardly after an extension or a directory.
    - sign: '(\.[A-Za-z]\w*[.*]*|\w/\**)(\s+|:)(?=\S*\w)\S*[./*]'
      complaint: "is one pattern, but looks like several; write a list: [a, b]"
    - sign: '^~/'
      complaint: starts with '~', which only a shell expands; leave that out

  section: &section
    - sign: |-
        (?x) ^(?P<name>(z?debug|note|gnu|rela?|eh_frame)([_.*].*)?
        |(text|data|rodata|bss|tbss|tdata
        |symtab|strtab|dynsym|dynstr|dynamic|comment|interp|got|plt|init|fini|init_array
        |fini_array|ctors|dtors|hash|stab|nv_fatbin|hip_fatbin)([.:*].*)?)$
      complaint: lacks the dot that this section's name starts with; write '.{name}'
    - sign: '^(?P<name>\.[\w.]*[_.]|\.z?debug|\.rela?|\.gnu)(?P<rest>:.*|)$'
      complaint: is only the start of a section's name; write '{name}*{rest}'
    - *between-slashes
    - *any-name

  space-after-prefix: &space-after-prefix
    sign: '^(?P<prefix>re:|ns:) +(?P<name>[^\s*+?{].*)'
    complaint: >-
      looks for the space after '{prefix}' too; write '{prefix}{name}', or '[ ]' for a space that is
      meant
  regex-in-slashes: &regex-in-slashes
    sign: '^re:/(?P<name>[^/]+)/i?$'
    complaint: looks for the slashes too; write 're:{name}'

  symbol-regex: &symbol-regex
    - *space-after-prefix
    - *regex-in-slashes
    - sign: '^re:\^?(?P<name>(GLIBC|GLIBCXX|CXXABI)_[^@]*)$'
      complaint: sees no version, since it has no '@'; write 're:@{name}'

globs:
  SYMBOL: [*call, *symbol]
  DEMANGLED:
    - sign: '^_Z[A-Z\d*]'
      complaint: "is mangled, but 'demangled: true' is set; write it demangled"
    - *symbol
  LIBRARY: [*library]
  SHIPPED_LIBRARY:
    - sign: '/'
      complaint: >-
        has a '/', but only names are matched here; select paths with 'files' or 'contents'
    - *library
  BUNDLED:
    - *library
    - sign: '^(?P<name>.*\.libs)$'
      complaint: *directory
  SEARCH_PATH:
    - sign: ':'
      complaint: "has a ':', but each directory is matched alone; write a list: [a, b]"
    - sign: |-
        (?x) ^(?!\$ORIGIN|\$\{ORIGIN\})[$\\({'\"]*
        (?i:ORIGIN|@loader_path|@executable_path)[)}'\"]?(?P<rest>/.*|)$
      complaint: >-
        is not how the loader spells it; write '$ORIGIN{rest}', or use 'lit:' to look for the
        misspelling
    - *any-name
  FILES: [*path, *final-slash]
  CONTENTS: [*path]
  BUNDLE:
    - sign: '/'
      complaint: has a '/', but only a bundle's base name is matched; use that
    - *path
  INTERPRETER:
    - *any-name
    - sign: '^(?P<name>\w[^/]*)$'
      complaint: is not a whole path; write '*/{name}'
  SECTION:
    - *section
    - sign: '\s'
      complaint: "has a space, and these names have none; write a list: [a, b]"
  MAPPING:
    - *section
    - sign: ':(?!\**R?\**W?\**[XE]?\**$|R +E$|.*[?\[])[^:]*$'
      complaint: >-
        has permissions that do not exist; write R, W and X in that order, as in '.text:RX'
  STRING:
    - *several-lines
    - sign: '[^\t -~]'
      complaint: is not printable ASCII, as all strings are; put '*' there
    - sign: '^(?P<name>[^*]{1,3})$'
      complaint: is shorter than a string, which has four characters or more; write '*{name}*'
    - sign: '^\.\*.|^\^[\w/].*(\$|\.\*)$|\\[.dsw][*+]'
      complaint: *as-regex
  BUILD_ID:
    - sign: '[^0-9a-f*?\[\]!-]'
      complaint: is no build ID; write lower-case hexadecimal digits, without '0x'
  ABI_TAG:
    - *any-name
    - sign: '^[\dA-Z]|^(?![a-z\d]+-\d+\.\d+\.\d+$)[^*?\[]*$'
      complaint: is no ABI tag; they look like linux-3.2.0
  VERSION:
    - *any-name
    - sign: '^[\d.]+\*?$|[@\s]|^(glibc|cxxabi)|^(GLIBC|GLIBCXX|CXXABI|GCC)($|[\d-])'
      complaint: is no version's name; they look like GLIBC_2.34 and GLIBC_PRIVATE
  DEVICE:
    - *any-name
    - sign: '^(?!(sm|compute|lto)_|gfx|amd|[a-z]*[*?\[])'
      complaint: is no device target; they look like sm_86, compute_90 and gfx942
  ANY: [*linker-option, *call, *any-name, *demangled]
  OTHER: [*several-lines]

# Patterns with their `re:` or `ns:`.
prefixed:
  SYMBOL: [*symbol-regex]
  DEMANGLED: [*symbol-regex]
  SECTION: [*space-after-prefix, *regex-in-slashes]
  MAPPING:
    - *space-after-prefix
    - *regex-in-slashes
    - sign: '^(?P<name>re:[^|]*(?<!\?):)(?P<rest>[WX][^|]*)$'
      complaint: misses all that is also readable, as in ':RX'; write '{name}.*{rest}'
  OTHER: [*space-after-prefix]
