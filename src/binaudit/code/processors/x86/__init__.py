"""The x86-64 reader: `encodings` scans bytes, and `operands` reads the disassembler's text."""
