"""Tells whoever is waiting how the work is going."""

from collections.abc import Iterable, Iterator


class Progress:
    """Says nothing. The command line's version prints."""

    def say(self, text: str) -> None:
        pass

    def track[Item](self, items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
        yield from items
