"""The checks that a rule can hold. `registry` lists them."""
