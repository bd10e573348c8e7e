"""Whether a GPU, and a driver, can run a file's device code."""
