"""One reader for each processor, which knows its instructions. `readers` picks it by machine."""
