"""Shards, the manifest, splits, expectations and the reader."""
