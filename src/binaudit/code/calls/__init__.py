"""Which functions the machine code can reach.

`search` decides, for each name that a pattern matches, whether it is called. It asks `functions`
for the definitions, `name_strings` for the names that could be looked up at run time, and
`references` for the code and data that refer to either.
"""
