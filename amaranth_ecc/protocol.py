"""What travels on a processor's two streams of 32-bit words.

A request is one word with the operation, then its operands. A reply is one word with the status, then
the results. Numbers go least significant word first. The length of both depends on the operation
alone: results are all zeros unless the status is ``OK``. Only an operation that the core lacks differs:
its first word is the whole request, and ``UNSUPPORTED`` is the whole reply.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

WORD_BITS = 32
WORD_MASK = (1 << WORD_BITS) - 1


class Operation(IntEnum):
    IDENTIFY = 0  # () -> the core's `identity`
    MULTIPLY = 1  # (k, x, y) -> (x, y)
    LOAD_CURVE = 2  # the core's `curve_operands(curve)` -> ()
    X25519 = 3  # (k, u) -> (u)
    SIGN = 4  # (key, nonce, hash) -> (r, s); the hash is cut to the bits of n
    VERIFY = 5  # (x, y, hash, r, s) -> (); OK or INVALID
    MULTIPLY_PARTNER = 6  # MULTIPLY on the other curve of a dual-field core


class Status(IntEnum):
    OK = 0
    INFINITY = 1
    INVALID = 2
    UNSUPPORTED = 3


@dataclass(frozen=True)
class Format:
    """How many operands and results an operation has, and the bits of each.

    An operand with a bit set above ``bits`` makes the answer ``INVALID``.
    """

    operands: int
    results: int
    bits: int

    @property
    def words(self) -> int:
        """Words in one operand or result."""
        return -(-self.bits // WORD_BITS)

    @property
    def request_words(self) -> int:
        return 1 + self.operands * self.words

    @property
    def reply_words(self) -> int:
        return 1 + self.results * self.words

    def request(self, operation: Operation, operands: Sequence[int]) -> list[int]:
        """The words of a request.

        A number too wide for the wire goes as all ones. That is out of range for every scalar and
        coordinate, as the number was; its low words alone might be a valid one.
        """
        if len(operands) != self.operands or any(operand < 0 for operand in operands):
            raise ValueError(f"{operation.name} takes {self.operands} unsigned operands")
        widest = (1 << WORD_BITS * self.words) - 1
        shifts = range(0, WORD_BITS * self.words, WORD_BITS)
        return [int(operation), *(min(x, widest) >> shift & WORD_MASK for x in operands for shift in shifts)]

    def reply(self, words: Sequence[int]) -> tuple[Status, list[int]]:
        """The status and the results in the words of a reply."""
        results = [
            sum(word << WORD_BITS * i for i, word in enumerate(words[start : start + self.words]))
            for start in range(1, len(words), self.words)
        ]
        return Status(words[0]), results


IDENTIFY_FORMAT = Format(operands=0, results=1, bits=WORD_BITS)
