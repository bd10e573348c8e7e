"""DWARF: `units` lists what was compiled, and `export_types` reads the types of the exports."""
