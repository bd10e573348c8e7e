"""DWARF: `opener` hands it to pyelftools, and `units` lists what was compiled."""
