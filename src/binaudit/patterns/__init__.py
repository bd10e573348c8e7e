"""The pattern language of policies."""
