"""What the names of paths, libraries, symbols and versions say."""
