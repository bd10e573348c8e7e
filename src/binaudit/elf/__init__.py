"""Bytes to facts: the only code that parses a binary."""
