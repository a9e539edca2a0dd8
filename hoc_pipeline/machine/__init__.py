"""Cores, threads and progress bars."""
