"""The AArch64 reader: `encodings` scans words, for `references` and for `stores` of literals."""
