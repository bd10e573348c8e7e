"""A first policy, learnt from a build that is known to be good."""
