"""A model of the dynamic loader over facts already read. It opens no file."""
