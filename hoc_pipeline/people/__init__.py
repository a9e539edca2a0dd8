"""Whole people: their skeleton, builds, faces, hair and clothes, and how they join a grasp."""
