"""Matching, average precision, tables and plots."""
