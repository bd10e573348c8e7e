"""The tags and flags of the dynamic table."""

from dataclasses import dataclass
from enum import IntEnum

from elftools.elf.enums import ENUM_D_TAG, ENUM_DT_FLAGS, ENUM_DT_FLAGS_1


class Tag(IntEnum):
    """Those that binaudit reads."""

    NEEDED = ENUM_D_TAG["DT_NEEDED"]
    PLTRELSZ = ENUM_D_TAG["DT_PLTRELSZ"]
    PLTGOT = ENUM_D_TAG["DT_PLTGOT"]
    HASH = ENUM_D_TAG["DT_HASH"]
    STRTAB = ENUM_D_TAG["DT_STRTAB"]
    SYMTAB = ENUM_D_TAG["DT_SYMTAB"]
    RELA = ENUM_D_TAG["DT_RELA"]
    RELASZ = ENUM_D_TAG["DT_RELASZ"]
    STRSZ = ENUM_D_TAG["DT_STRSZ"]
    INIT = ENUM_D_TAG["DT_INIT"]
    FINI = ENUM_D_TAG["DT_FINI"]
    SONAME = ENUM_D_TAG["DT_SONAME"]
    RPATH = ENUM_D_TAG["DT_RPATH"]
    REL = ENUM_D_TAG["DT_REL"]
    RELSZ = ENUM_D_TAG["DT_RELSZ"]
    PLTREL = ENUM_D_TAG["DT_PLTREL"]
    DEBUG = ENUM_D_TAG["DT_DEBUG"]
    TEXTREL = ENUM_D_TAG["DT_TEXTREL"]
    JMPREL = ENUM_D_TAG["DT_JMPREL"]
    BIND_NOW = ENUM_D_TAG["DT_BIND_NOW"]
    INIT_ARRAY = ENUM_D_TAG["DT_INIT_ARRAY"]
    FINI_ARRAY = ENUM_D_TAG["DT_FINI_ARRAY"]
    INIT_ARRAYSZ = ENUM_D_TAG["DT_INIT_ARRAYSZ"]
    FINI_ARRAYSZ = ENUM_D_TAG["DT_FINI_ARRAYSZ"]
    RUNPATH = ENUM_D_TAG["DT_RUNPATH"]
    FLAGS = ENUM_D_TAG["DT_FLAGS"]
    PREINIT_ARRAY = ENUM_D_TAG["DT_PREINIT_ARRAY"]
    PREINIT_ARRAYSZ = ENUM_D_TAG["DT_PREINIT_ARRAYSZ"]
    RELRSZ = ENUM_D_TAG["DT_RELRSZ"]
    RELR = ENUM_D_TAG["DT_RELR"]
    ANDROID_REL = ENUM_D_TAG["DT_ANDROID_REL"]
    ANDROID_RELSZ = ENUM_D_TAG["DT_ANDROID_RELSZ"]
    ANDROID_RELA = ENUM_D_TAG["DT_ANDROID_RELA"]
    ANDROID_RELASZ = ENUM_D_TAG["DT_ANDROID_RELASZ"]
    ANDROID_RELR = ENUM_D_TAG["DT_ANDROID_RELR"]
    ANDROID_RELRSZ = ENUM_D_TAG["DT_ANDROID_RELRSZ"]
    GNU_HASH = ENUM_D_TAG["DT_GNU_HASH"]
    VERSYM = ENUM_D_TAG["DT_VERSYM"]
    FLAGS_1 = ENUM_D_TAG["DT_FLAGS_1"]
    VERDEF = ENUM_D_TAG["DT_VERDEF"]
    VERDEFNUM = ENUM_D_TAG["DT_VERDEFNUM"]
    VERNEED = ENUM_D_TAG["DT_VERNEED"]
    VERNEEDNUM = ENUM_D_TAG["DT_VERNEEDNUM"]
    MIPS_SYMTABNO = ENUM_D_TAG["DT_MIPS_SYMTABNO"]
    FILTER = ENUM_D_TAG["DT_FILTER"]
    AUDIT = ENUM_D_TAG["DT_AUDIT"]
    DEPAUDIT = ENUM_D_TAG["DT_DEPAUDIT"]
    AUXILIARY = ENUM_D_TAG["DT_AUXILIARY"]


@dataclass(frozen=True, kw_only=True)
class Flag:
    tag: Tag
    mask: int


def _flags() -> dict[str, Flag]:
    masks = {
        Tag.FLAGS: ENUM_DT_FLAGS,
        # pyelftools lacks the last three that glibc's elf.h lists.
        Tag.FLAGS_1: {
            **ENUM_DT_FLAGS_1,
            "DF_1_KMOD": 1 << 28,
            "DF_1_WEAKFILTER": 1 << 29,
            "DF_1_NOCOMMON": 1 << 30,
        },
    }
    flags = {}
    for tag, mask_by_name in masks.items():
        for name, mask in mask_by_name.items():
            flags[name] = Flag(tag=tag, mask=mask)
    return flags


FLAG_BITS = _flags()
