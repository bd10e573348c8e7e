"""The number of dynamic symbols. No dynamic entry states it, and LIEF's guess can be too low."""

from elftools.elf.enums import ENUM_ST_INFO_BIND

from binaudit.elf.tables.dynamic import Dynamic
from binaudit.elf.tables.records import numbers
from binaudit.elf.tables.relocations import dynamic_relocations
from binaudit.elf.tables.tags import Tag

_IMPORT_BINDINGS = (ENUM_ST_INFO_BIND["STB_GLOBAL"], ENUM_ST_INFO_BIND["STB_WEAK"])
_TABLES_THAT_MAY_FOLLOW = (
    Tag.STRTAB,
    Tag.HASH,
    Tag.GNU_HASH,
    Tag.VERSYM,
    Tag.VERDEF,
    Tag.VERNEED,
    Tag.RELA,
    Tag.REL,
    Tag.ANDROID_RELA,
    Tag.ANDROID_REL,
)
_HASH_WORD = 4  # bytes in a bucket or in a link of a chain


def count_dynamic_symbols(dynamic: Dynamic) -> int:
    """The largest count that the section header, the hash tables or the relocations imply."""
    headers = dynamic.headers
    entry_size = headers.records["Elf_Sym"].size
    stated = [section.size // entry_size for section in headers.sections_of("DYNSYM")]
    hashed = max(_count_by_hash(dynamic), _count_by_gnu_hash(dynamic))
    if headers.machine.startswith("mips"):
        hashed = max(hashed, dynamic.values.get(Tag.MIPS_SYMTABNO, 0))
    if stated == [hashed]:
        return hashed
    # A GNU hash table lists only exports, so in a file with none it counts nothing.
    relocated = max((row.symbol + 1 for row in dynamic_relocations(dynamic)), default=0)
    count = max(1, hashed, relocated, *stated)
    if stated:
        return count
    return count + _count_unreferenced_imports(dynamic, count)


def _count_by_hash(dynamic: Dynamic) -> int:
    """The table has one chain link for each symbol."""
    if Tag.HASH not in dynamic:
        return 0
    records = dynamic.headers.records
    if dynamic.headers.machine in ("s390x", "alpha"):  # these two use words of 64 bits
        _, link_count = numbers(dynamic.table(Tag.HASH, 16).read_all(), "Q", records.order)
        return link_count
    layout = records["Elf_Hash"]
    return int(layout.read(dynamic.table(Tag.HASH, layout.size).read_all()).nchains)


def _count_by_gnu_hash(dynamic: Dynamic) -> int:
    """The last symbol ends the chain that starts at the highest bucket."""
    if Tag.GNU_HASH not in dynamic:
        return 0
    what = "the GNU hash table"
    records = dynamic.headers.records
    table = dynamic.table(Tag.GNU_HASH)
    layout = records["Gnu_Hash"]
    header = layout.read(table.read(0, layout.size, what))
    buckets_start = layout.size + header.bloom_size * records.word_size
    buckets = table.read(buckets_start, header.nbuckets * _HASH_WORD, what)
    number = max(numbers(buckets, "I", records.order), default=0)
    if not number or number < header.symoffset:
        return 0
    links_start = buckets_start + len(buckets)
    while True:
        data = table.read(links_start + (number - header.symoffset) * _HASH_WORD, _HASH_WORD, what)
        (link,) = numbers(data, "I", records.order)
        number += 1
        if link & 1:  # marks the end of a chain
            return number


def _count_unreferenced_imports(dynamic: Dynamic, known: int) -> int:
    """Undefined symbols that follow the known ones, before the next table starts."""
    layout = dynamic.headers.records["Elf_Sym"]
    start = dynamic.values[Tag.SYMTAB]
    addresses = [dynamic.values.get(tag, 0) for tag in _TABLES_THAT_MAY_FOLLOW]
    end = min((address for address in addresses if address > start), default=start)
    known_size = known * layout.size
    rest = dynamic.table(Tag.SYMTAB).peek(known_size, end - start - known_size)
    count = 0
    for row in layout.read_all(rest):
        binding = row.st_info[0] >> 4
        if row.st_shndx or binding not in _IMPORT_BINDINGS:
            break
        if not 0 < row.st_name < dynamic.strings.size:
            break
        count += 1
    return count
