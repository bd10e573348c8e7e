"""Findings that a team has accepted: by a waiver in the policy, or in a baseline."""
