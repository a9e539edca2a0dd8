"""The weights that come with hoc, and their name wherever a weights file is asked for. Imports nothing heavy."""

from pathlib import Path

SHIPPED = "shipped"
SHIPPED_WEIGHTS = Path(__file__).parent / "assets" / "weights.safetensors"


def names_shipped(typed: object) -> bool:
    """A file of that name is `./shipped`, or a `Path`."""
    return isinstance(typed, str) and typed.lower() == SHIPPED
