"""Which functions the machine code can reach.

`search` decides, for each name that a pattern matches, whether it is called. It asks `functions`
for the definitions, `name_strings` for the names that could be looked up at run time, and
`references` for what refers to either. `references` combines the machine code (`x86`, `arm`) with
the data (`pointers`, `distance_tables`). `cuda_runtime` and `stripped_runtime` tell what belongs to
the static CUDA runtime.
"""
