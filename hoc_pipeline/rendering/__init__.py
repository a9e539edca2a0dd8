"""Blender, ray-cast labels, compositing and the depth sensor model."""
