"""What stays the same from one release to the next: names, pairs of files, and interfaces."""
