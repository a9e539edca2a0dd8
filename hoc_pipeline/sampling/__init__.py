"""Scene descriptions: where each frame's container and hand are, as plain data."""
