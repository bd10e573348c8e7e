"""What a library offers to the programs that link to it, and how that changed."""
