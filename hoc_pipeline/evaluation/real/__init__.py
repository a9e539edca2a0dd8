"""Real sets: frames from a camera, with whatever truths they have, and a model's scores on them."""
