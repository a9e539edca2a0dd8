"""The names of the user's files, as the same text on every system."""

import unicodedata


def composed(name: str) -> str:
    """In composed Unicode, so that an input keeps its name, seeds and frame ids when it is copied from a Mac."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def folded(name: str) -> str:
    """Equal for names that macOS or Windows would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def is_printable(name: str) -> bool:
    """False for control characters and for bytes that are not UTF-8."""
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
