"""The functions that run when a file is loaded.

`tables` finds them and their names. `search` sets the toolchain's own aside; where names are gone,
it goes by their place and by what `code` makes of their instructions.
"""
