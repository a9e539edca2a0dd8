"""Generated tables in rooms and gardens, as plain data, for a workspace with no photos."""
