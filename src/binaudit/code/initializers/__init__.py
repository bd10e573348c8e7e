"""The functions that run when a file is loaded.

`function_tables` finds them and their names. `search` sets the toolchain's own aside; where names
are gone, it goes by their place and by what `deeds` makes of their instructions.
"""
