"""The CHOC dataset: its layout, written and read."""
