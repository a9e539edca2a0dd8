"""Cores, threads, workers and progress bars."""
