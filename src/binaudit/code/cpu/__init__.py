"""Which level of processor a file needs, by its machine code.

That an instruction occurs says nothing, since most large libraries have some behind a test of the
processor. `paths.py` and `share.py` each look for one kind of evidence that holds.
"""
