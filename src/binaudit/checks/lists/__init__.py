"""The lists of names that a file has, and the check that each of them gets."""
