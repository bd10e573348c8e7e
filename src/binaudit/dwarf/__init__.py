"""DWARF: `recorded_flags` gives the flags of each unit, and `export_types` the exports' types."""
