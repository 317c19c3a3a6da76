"""Rows: the partial products of one digit and a wide number, which a tree of adders then sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value

from amaranth_ecc.field.prime.timeline import delayed, replica
from amaranth_ecc.field.primitives import MULTIPLIER_BITS, MULTIPLIER_LATENCY, multiply
from amaranth_ecc.interfaces import Family

REGIONS = 4  # Nets that reach every column would set the clock, so each quarter gets its own driver.
LUT_INPUTS = 4


class Segment(NamedTuple):
    """Columns ``start`` to ``stop`` of a wide word, which no carry enters or leaves within a cycle."""

    start: int
    stop: int
    region: int = 0

    @property
    def width(self) -> int:
        return self.stop - self.start

    def of(self, word: Value) -> Value:
        return word[self.start : self.stop]

    def of_number(self, number: int) -> int:
        return number % (1 << self.stop) >> self.start


Reader = Callable[[int, Segment, int], Value]
"""Gives a segment of the numbered row, for the digit that came the given number of cycles ago."""


class Rows(ABC):
    """A way to multiply a number by one ``radix``-bit digit each cycle.

    The rows are unsigned. Summed over all digits they give the product times 2^``shift``, if
    ``bias`` × (2^``radix`` − 1) is taken off for each digit.
    """

    radix: int
    masks: Sequence[int]
    """For each row, the bits that can be set."""
    latency: int
    """Cycles from a digit to its rows."""
    bias = 0
    shift = 0
    recodes = False
    """Whether digits are recoded with a carry, so that the last must have its top bit clear."""

    @abstractmethod
    def build(self, m: Module, number: Value, digit: Value, restart: Value) -> Reader:
        """Add the logic to ``m``. ``restart`` forgets earlier digits."""

    @property
    def depth(self) -> int:
        """The levels of adders that sum the rows."""
        return (len(self.masks) - 1).bit_length()

    @property
    def cycles(self) -> int:
        """From a digit to the sum of its rows."""
        return self.latency + self.depth

    def touching(self, segment: Segment) -> list[int]:
        """The rows that have a bit in ``segment``."""
        return [row for row, mask in enumerate(self.masks) if segment.of_number(mask)]


RowsFor = Callable[[int], Rows]
"""Gives the rows for a variable of so many bits, or for a constant."""


def broadcast(m: Module, value: Value, *, name: str) -> Callable[[int, int], Value]:
    """Gives each region ``value`` as it was some cycles ago, from registers of the region's own."""

    @cache
    def tap(region: int, age: int) -> Value:
        if age == 0:
            return value
        if age == 1:
            return replica(m, value, region, name=name)
        return delayed(m, tap(region, age - 1), name=f"{name}_{region}_age_{age}")

    return tap


def spans(bits: int, step: int) -> list[range]:
    """``bits`` bits, ``step`` at a time."""
    return [range(low, min(low + step, bits)) for low in range(0, bits, step)]


def select(index: Value, choices: Sequence[Value]) -> Value:
    """``choices[index]``, by a tree of multiplexers. There is a choice for every index."""
    for bit in index:
        choices = [Mux(bit, odd, even) for even, odd in zip(choices[::2], choices[1::2], strict=True)]
    return choices[0]


def look_up(index: Value, table: Sequence[int]) -> Value:
    """``table[index]`` as plain logic, and never a ROM. An index past its end gives the last entry."""
    padded = [*table, *[table[-1]] * ((1 << len(index)) - len(table))]
    return select(index, [Const(entry, max(table).bit_length() or 1) for entry in padded])


def place(words: Iterable[tuple[int, Value]]) -> Value:
    """One word that has each of ``words`` at its column, and zeros between."""
    parts: list[Value] = []
    end = 0
    for column, word in sorted(words, key=lambda placed: placed[0]):
        parts += [Const(0, column - end), word]
        end = column + len(word)
    return Cat(*parts)


class BoothRows(Rows):
    """Radix-4 digits −1, 0, 1 and 2, so that a row costs one LUT a bit. The number has ``bits`` bits.

    From its lowest column, a row holds the one that completes the negation of the row before, the
    multiple, its inverted sign and a constant one. The last two stand in for sign extension.
    """

    latency = 1
    shift = 1
    recodes = True

    def __init__(self, bits: int, radix: int) -> None:
        self.radix = radix
        self.masks = [((1 << bits + 4) - 1) << column for column in range(0, radix, 2)]
        self.bias = 1 << bits + 2

    def build(self, m: Module, number: Value, digit: Value, restart: Value) -> Reader:
        # Adding 0101…01 and taking one off each pair of bits turns 0 … 3 into −1 … 2.
        carry, was_negative = Signal(reset_less=True), Signal(reset_less=True, name="was_negative")
        pairs = Signal(self.radix + 1)
        m.d.comb += pairs.eq((Cat(carry, digit) + Cat(1, Const((1 << self.radix) // 3, self.radix)))[1:])
        m.d.sync += Cat(carry, was_negative).eq(Mux(restart, 0, Cat(pairs[-1], pairs[-3:-1] == 0)))
        codes = broadcast(m, Cat(~was_negative, 0, pairs[:-1]), name="digit")

        zero, one = Const(0, 1), Const(1, 1)
        multiples = [
            Cat(zero, number[0], ~number[1:], one, zero, one),
            Cat(zero, Const(0, len(number) + 1), one, one),
            Cat(zero, number, zero, one, one),
            Cat(zero, zero, number, one, one),
        ]

        def read(row: int, segment: Segment, age: int) -> Value:
            code = codes(segment.region, age)
            before, pair = code[2 * row : 2 * row + 2], code[2 * row + 2 : 2 * row + 4]
            choices = [segment.of(place([(2 * row, multiple)])) for multiple in multiples]
            owed = segment.of(place([(2 * row, (before == 0) & ~number[0])]))
            return select(pair, choices) | owed

        return read


class Tile(NamedTuple):
    """Some ``inputs`` bits of the digit times one piece of the number, put at ``column``.

    The piece is ``factor``, or for a variable those bits of it; a negative one takes the digit's complement.
    """

    column: int
    inputs: range
    factor: int | range

    @property
    def mask(self) -> int:
        most = (1 << len(self.factor)) - 1 if isinstance(self.factor, range) else abs(self.factor)
        return (1 << (most * ((1 << len(self.inputs)) - 1)).bit_length()) - 1 << self.column

    def digit_bits(self, digit: Value) -> Value:
        bits = digit[self.inputs.start : self.inputs.stop]
        return ~bits if isinstance(self.factor, int) and self.factor < 0 else bits


class TiledRows(Rows):
    """Small products, side by side in as few rows as hold them."""

    def __init__(
        self, pieces: dict[int, int | range], radix: int, step: Callable[[int | range], int]
    ) -> None:
        self.radix = radix
        self.bias = sum(-n << column for column, n in pieces.items() if isinstance(n, int) and n < 0)
        self._rows: list[list[Tile]] = []
        masks: list[int] = []
        tiles = [
            Tile(column + inputs.start, inputs, piece)
            for column, piece in pieces.items()
            for inputs in spans(radix, step(piece))
        ]
        for tile in sorted(tiles, key=lambda tile: tile.column):
            row = next((row for row, mask in enumerate(masks) if not mask & tile.mask), len(masks))
            if row == len(masks):
                self._rows.append([])
                masks.append(0)
            self._rows[row].append(tile)
            masks[row] |= tile.mask
        self.masks = masks

    def _reader(self, read_tile: Callable[[Tile, Segment, int], Value]) -> Reader:
        def read(row: int, segment: Segment, age: int) -> Value:
            tiles = [tile for tile in self._rows[row] if segment.of_number(tile.mask)]
            return reduce(or_, [read_tile(tile, segment, age) for tile in tiles], Const(0, 1))

        return read


class TableRows(TiledRows):
    """Multiples of a constant, looked up: each bit of a row is one LUT on four bits of the digit.

    The constant is given as signed ``windows`` by column, and the zeros between them cost nothing. A
    window of ±1 is the digit itself, or its complement. With ``latency`` 0 the digit is not registered.
    """

    def __init__(self, windows: dict[int, int], radix: int, *, latency: int = 1) -> None:
        super().__init__({**windows}, radix, lambda window: radix if window in (1, -1) else LUT_INPUTS)
        self.latency = latency

    def build(self, m: Module, number: Value, digit: Value, restart: Value) -> Reader:
        digits = broadcast(m, digit, name="quotient")

        def read(tile: Tile, segment: Segment, age: int) -> Value:
            assert isinstance(tile.factor, int)
            index, unit = tile.digit_bits(digits(segment.region, age)), abs(tile.factor) << tile.column
            if tile.factor in (1, -1):
                return segment.of(place([(tile.column, index)]))
            return look_up(index, [segment.of_number(n * unit) for n in range(1 << len(index))])

        return self._reader(read)


class DspRows(TiledRows):
    """One DSP block for each limb of the digit and each of ``pieces``: constants, or bits of the number."""

    latency = MULTIPLIER_LATENCY

    def __init__(self, pieces: dict[int, int | range], radix: int, family: Family) -> None:
        super().__init__(pieces, radix, lambda _: MULTIPLIER_BITS[family])
        self._family: Family = family

    def build(self, m: Module, number: Value, digit: Value, restart: Value) -> Reader:
        @cache
        def product(tile: Tile, age: int) -> Value:
            if age > self.latency:
                return delayed(m, product(tile, age - 1), name=f"tile_{tile.column}")
            piece = tile.factor
            factor = number[piece.start : piece.stop] if isinstance(piece, range) else Const(abs(piece))
            return multiply(m, self._family, factor, tile.digit_bits(digit))[: tile.mask.bit_count()]

        return self._reader(lambda tile, segment, age: segment.of(place([(tile.column, product(tile, age))])))
