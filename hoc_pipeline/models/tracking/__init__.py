"""From frame to frame: which container is which, and its steady pose. Like all inference, it needs no PyTorch."""
