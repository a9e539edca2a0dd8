"""Files on disk: where they lie in a workspace, and how they are read, written and stamped."""
