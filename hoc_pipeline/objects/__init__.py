"""Containers: users' meshes and generated ones, in the canonical frame."""
