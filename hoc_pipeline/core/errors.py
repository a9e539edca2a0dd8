"""Errors that are the user's to fix. The CLI prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class HocError(Exception):
    """A message that names the file or setting, the cause and, where there is one, the fix."""


class Problems:
    """Collects errors so that the user hears of all of them in one go."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        self.messages += [line for line in dict.fromkeys(message.splitlines()) if line not in self.messages]

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Notes a `HocError` raised in the block and carries on after it."""
        try:
            yield
        except HocError as error:
            self.add(str(error))

    def raise_if_any(self) -> None:
        if self.messages:
            raise HocError("\n".join(self.messages))
