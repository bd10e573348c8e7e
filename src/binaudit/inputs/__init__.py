"""Files, directories and archives as bundles."""
