"""Runs a policy over bundles. `audit` shows the five steps."""
