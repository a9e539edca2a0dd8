"""The format of the BOP benchmark."""
