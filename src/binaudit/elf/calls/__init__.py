"""Which functions the machine code can reach."""
