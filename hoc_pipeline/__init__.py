"""Labelled RGB-D images of hand-held containers, and a pose and size model trained on them."""
