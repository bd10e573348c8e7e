"""The first bytes of the binary formats that both the inventory and the inspector must recognise."""

ELF = b"\x7fELF"
FAT_BINARY = b"\x50\xed\x55\xba"
FAT_BINARY_HEADER = FAT_BINARY + b"\x01\x00\x10\x00"
OFFLOAD_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_BUNDLE = b"CCOB"
COMPRESSED_BUNDLE_HEADERS = tuple(
    COMPRESSED_BUNDLE + bytes([version, 0, method, 0]) for version in (1, 2, 3) for method in (0, 1)
)
OFFLOAD_HEADERS = (OFFLOAD_BUNDLE, *COMPRESSED_BUNDLE_HEADERS)
