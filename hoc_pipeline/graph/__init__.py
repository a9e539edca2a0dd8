"""What a stage is, and what it is handed. The stages themselves are declared in `stages`."""
