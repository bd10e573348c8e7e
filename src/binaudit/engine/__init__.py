"""Runs a policy over bundles."""
