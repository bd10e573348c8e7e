"""Bytes in and out: parts of files, decompression and worker processes."""
