"""What the Go linker leaves in a file, even a stripped one: how it was built, and its functions."""
