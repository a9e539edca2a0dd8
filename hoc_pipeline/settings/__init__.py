"""params.yaml: its keys, its presets, and how it is written."""
