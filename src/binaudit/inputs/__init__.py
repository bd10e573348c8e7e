"""Turns the paths that a user gave into bundles of binaries.

`discovery/` walks directories and archives, `identify/` tells what each file is, and `formats/`
lists the members of one archive. The files beside them are what these three and their users share.
"""
