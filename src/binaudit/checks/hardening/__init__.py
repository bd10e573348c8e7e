"""The `hardening` check, and how each of its features is recognised."""
