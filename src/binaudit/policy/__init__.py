"""YAML text to validated rules that remember their line."""
