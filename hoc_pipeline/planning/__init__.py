"""What a workspace should hold, what is stale, and why. It imports nothing heavy."""
