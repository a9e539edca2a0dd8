"""Errors, fixed names and seeds: what every other package shares."""
