"""Image files, overlays and contact sheets."""
