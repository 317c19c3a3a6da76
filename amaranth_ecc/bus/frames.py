"""What travels on the serial line: the one description behind the bridge and the host's transport.

A byte below 0x80 is a 7-bit symbol, and five symbols make a word, least significant first. The bytes
``START`` and ``END`` therefore never occur inside a frame, and no frame's length depends on its data.

    request:  START  header  operands…  checksum
    reply:    START  header  status  results…  cycles  checksum  END

The header's first symbol is the operation; the rest is a tag, which the reply repeats.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zlib import crc32

from amaranth.lib.crc.catalog import CRC32_JAMCRC

from amaranth_ecc.interfaces import Family, Processor
from amaranth_ecc.protocol import WORD_BITS, Status

BAUD_RATES = (1_000_000, 115_200)
SYMBOL_BITS = 7
WORD_SYMBOLS = -(-WORD_BITS // SYMBOL_BITS)
TAG_BITS = WORD_BITS - SYMBOL_BITS
START = 0xFF  # All ones after its start bit, so it also brings a confused receiver back in step.
END = 0xFE
DESCRIBE = 15  # The bridge's own operation: () -> an `Announcement`

# With no final inversion, the checksum is the CRC's register, and shifts out of it as it is fed back in.
CHECKSUM = CRC32_JAMCRC(data_width=SYMBOL_BITS)


def to_symbols(words: Iterable[int]) -> list[int]:
    shifts = range(0, WORD_BITS, SYMBOL_BITS)
    return [word >> shift & (1 << SYMBOL_BITS) - 1 for word in words for shift in shifts]


def to_words(symbols: Sequence[int]) -> list[int]:
    return [
        sum(symbol << SYMBOL_BITS * i for i, symbol in enumerate(symbols[start : start + WORD_SYMBOLS]))
        for start in range(0, len(symbols), WORD_SYMBOLS)
    ]


def header(operation: int, tag: int) -> int:
    return operation | tag % (1 << TAG_BITS) << SYMBOL_BITS


def encode(words: Iterable[int]) -> bytes:
    """The request frame for a header and its operands."""
    symbols = to_symbols(words)
    return bytes([START, *symbols, *to_symbols([CHECKSUM.compute(symbols)])])


def decode(received: bytes) -> list[int] | None:
    """The words of the reply frame that ends ``received``, less its checksum; ``None`` if damaged."""
    frame = received[max(received.rfind(START), 0) :]
    symbols = frame[1 : -1 - WORD_SYMBOLS]
    if not symbols or len(symbols) % WORD_SYMBOLS or max(symbols) >> SYMBOL_BITS:
        return None
    words = to_words(symbols)
    return words if frame == encode(words) + bytes([END]) else None


def fingerprint(core: Processor) -> int:
    """A hash of all that the host and a core must agree on: operations, curve, and how that is loaded."""
    curve = core.curve
    operands = core.curve_operands(curve) if core.loadable else []
    return crc32(repr([core.identity, curve.field.modulus, curve.a, curve.b, *curve.g, *operands]).encode())


@dataclass(frozen=True)
class Announcement:
    """What a board says of itself."""

    design: str
    curve: str
    family: Family
    fingerprint: int
    passed: bool = True  # Its power-up test.

    def words(self) -> list[int]:
        """The status and results of ``DESCRIBE``: the fingerprint, then a JSON list filled up with spaces."""
        text = json.dumps([self.design, self.curve, self.family]).encode()
        text += b" " * (-len(text) % 4)
        packed = [int.from_bytes(text[i : i + 4], "little") for i in range(0, len(text), 4)]
        return [Status.OK if self.passed else Status.INVALID, self.fingerprint, *packed]

    @classmethod
    def from_words(cls, words: Sequence[int]) -> "Announcement":
        design, curve, family = json.loads(b"".join(word.to_bytes(4, "little") for word in words[2:]))
        return cls(design, curve, family, words[1], passed=words[0] == Status.OK)
