"""Cameras, poses, boxes, symmetry and meshes as plain numpy."""
