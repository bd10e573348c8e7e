"""Proves that an ELF file is whole, and finds where each table lies and how many rows it has.

LIEF reads a damaged file without a word, and returns less. So this comes first.
"""
