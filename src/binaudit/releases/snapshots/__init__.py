"""A release's interface as a text file that stands for the release."""
