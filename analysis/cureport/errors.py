"""Failures that are the user's to fix, as distinct from bugs."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input is wrong. The message says where, what, and how to fix it, and never identifies a patient."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them."""
    known = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), known, n=1):
        return f'Did you mean "{known[nearest[0]]}"?'
    listed = ", ".join(f'"{choice}"' for choice in list(known.values())[:20])
    return f"Choose from {listed}{', …' if len(known) > 20 else '.'}"
