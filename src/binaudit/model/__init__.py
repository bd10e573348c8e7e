"""The plain records that the layers pass to each other."""
