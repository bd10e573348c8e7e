"""What `init`, `diff`, `inspect` and `tree` compute. `report` prints it."""
