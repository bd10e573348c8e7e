"""What the machine code does: the functions that it calls, its literals and its initializers.

Only `processors` knows how instructions are encoded.
"""
