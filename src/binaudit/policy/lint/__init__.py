"""Finds patterns that are valid, but can hardly mean what their author meant."""
