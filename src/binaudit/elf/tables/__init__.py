"""The tables of an ELF file: where they lie, that they are whole, and what they hold."""
