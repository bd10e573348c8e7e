"""What breaks a program that was built against the last release."""
