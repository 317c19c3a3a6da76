"""The errors that a user can cause or should read. Each message is one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A wrong call: an unknown name, a bad number, a design on the wrong curve. Exit status 2."""


class DesignError(Exception):
    """A design, a tool or a link to a board failed. Exit status 1."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among ``known``, with the nearest one as a suggestion."""
    spellings = {choice.lower(): choice for choice in known}
    if nearest := get_close_matches(name.lower(), spellings, n=1):
        hint = f"did you mean {spellings[nearest[0]]!r}?"
    elif not spellings:
        hint = "there are none"
    elif len(spellings) <= 12:
        hint = f"choose from {', '.join(spellings.values())}"
    else:
        hint = "see `amaranth-ecc list`"
    return UsageError(f"Unknown {what} {name[:60]!r}; {hint}")
