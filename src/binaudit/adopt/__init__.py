"""Help for a team that starts from an existing build: a first policy, and what changed since."""
