"""Numbers as people write them."""

import re

from amaranth_ecc.errors import UsageError

_SEPARATORS = re.compile(r"[\s:_\ufeff]+")
_HEXADECIMAL = re.compile(r"(?:0x)?[0-9a-f]+", re.IGNORECASE | re.ASCII)
_LONGEST_TEXT = 4096


def parse_hex(text: str) -> int:
    """A hexadecimal number, with or without ``0x``, in groups set apart by spaces, colons or underscores."""
    if len(text) > _LONGEST_TEXT:
        raise UsageError(f"A number may have at most {_LONGEST_TEXT} characters, not {len(text)}")
    digits = _SEPARATORS.sub("", text)
    if not _HEXADECIMAL.fullmatch(digits):
        raise UsageError(f"{text[:60]!r} is not a non-negative hexadecimal number")
    return int(digits, 16)
