"""Pure renderers, one a format. `formats` lists those of `check`."""
