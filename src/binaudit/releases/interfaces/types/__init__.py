"""Compares the types that the exports of two releases reach."""
