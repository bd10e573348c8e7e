"""What a check is made of. No check lives here."""
