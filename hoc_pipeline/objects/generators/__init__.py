"""Shapes and looks drawn at random: one module for each family, and what they share."""
