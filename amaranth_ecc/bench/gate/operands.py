"""Operands that find faults in field arithmetic.

A carry crosses w bits of a random sum once in 2^w. So most of these are built to put long runs of zeros and
ones somewhere: in the operands, the full product, the Montgomery quotient or the result.
"""

from collections.abc import Iterator
from itertools import product
from math import gcd, isqrt
from random import Random

from amaranth_ecc.field.prime.reduction import signed_windows
from amaranth_ecc.model.fields import Field, PrimeField

_P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1
# These drive the sum of words in hossain2019's P-256 reduction to its two extremes, -4p and 4p.
_P256_EXTREMES = [
    (_P256 - 0x15, 0x100000000FFFFFFEFFFFFFFCFFFFFFFDFFFFFFFF80000000),
    (_P256 - 0xE8, 0xFFFFFFFEFFFFFFFE7FFFFFFF80000002000000018000000280000001800000E8),
]


def runs(bits: int, rng: Random) -> int:
    """A number of up to ``bits`` bits, made of long runs of zeros and ones."""
    number, grid = -rng.getrandbits(1), rng.choice((1, 1, 1, 8, 16, 32))
    for _ in range(rng.choice((1, 2, 3, 4, 6, 10, 16))):
        number ^= (1 << rng.randrange(0, bits + 1, grid)) - 1
    if rng.getrandbits(2) == 0:  # Noise below a run gives it carries to pass on.
        number ^= rng.getrandbits(rng.randrange(bits + 1))
    return number & (1 << bits) - 1


def patchwork(bits: int, rng: Random) -> int:
    """A number whose short pieces are each zero, all ones, one bit away from those, or random."""
    number, grid = 0, rng.choice((0, 0, 16, 18, 32, 36))
    position = 0
    while position < bits:
        width = grid or rng.randint(4, 48)
        one = 1 << rng.choice((0, rng.randrange(width)))
        piece = rng.choice((0, -1, -1, one, -one, ~one, rng.getrandbits(width)))
        number |= (piece & (1 << width) - 1) << position
        position += width
    return number & (1 << bits) - 1


def edge_values(field: Field, bound: int, scale: int = 1) -> list[int]:
    size, ones = field.size, (1 << (bound - 1).bit_length()) - 1
    values = [0, 1, 2, 3, size - 2, size - 1, size, size + 1, size // 2, size // 2 + 1, bound - 2, bound - 1]
    values += [bound - size, ones >> 1, (ones >> 1) + 1, ones // 3, ones // 3 << 1, (1 << field.bits) - 1]
    values += [field.reduce(scale), field.mul(field.reduce(scale), field.reduce(scale))]
    return [value for value in dict.fromkeys(values) if 0 <= value < bound]


def edge_pairs(field: Field, bound: int, scale: int = 1) -> list[tuple[int, int]]:
    values = edge_values(field, bound, scale)
    pairs = list(product(values, values))
    if field == PrimeField(_P256):
        pairs += [*_P256_EXTREMES, *((b, a) for a, b in _P256_EXTREMES)]
    return pairs


class Operands:
    """An endless, seeded supply of operands below ``bound``, for a multiplier that divides by ``scale``.

    It may work modulo a ``multiple`` of p, and give ``zero`` for 0·0.
    """

    def __init__(
        self, field: Field, bound: int, scale: int, rng: Random, *, multiple: int = 0, zero: int = 0
    ) -> None:
        self._multiple, self._zero = multiple, zero
        self._field, self._bound, self._rng = field, bound, rng
        self._scale = field.reduce(scale)
        self._bits = (bound - 1).bit_length()
        self._excess = (1 << field.bits) - field.size
        # Inverses are the costly part, so a few serve for all the pairs that aim at a result.
        units = [self._any() for _ in range(32)]
        self._units = [(a, field.inv(a)) for a in units if field.reduce(a)] or [(1, 1)]
        coprime = [a for a in units if multiple > field.size and gcd(a, multiple) == 1]
        self._scaled_units = [(a, scale * pow(a, -1, multiple) % multiple) for a in coprime]

    def factors(self) -> Iterator[tuple[int, int]]:
        kinds = [self._random_pair, self._run_pair, self._sparse_pair, self._for_result, self._patchwork_pair]
        if isinstance(self._field, PrimeField):
            kinds += [self._for_result, self._for_high_half, self._for_low_half, self._for_partial_sum]
            kinds += [self._for_one_row, self._patchwork_pair, self._repeated_limbs]
            kinds += [self._for_unreduced_result, self._against_quotient] * bool(self._scaled_units)
            foldable = self._scale == 1 and self._excess.bit_length() <= self._field.bits // 2
            kinds += [self._for_fold] * 4 * foldable
        while True:
            for kind in kinds:
                a, b = kind()
                yield (a, b) if self._rng.getrandbits(1) else (b, a)

    def terms(self) -> Iterator[tuple[int, int]]:
        """For an adder: operands, or a sum or a difference, with long runs."""
        while True:
            a, target = self._any(), self._target()
            yield from (self._random_pair(), self._run_pair())
            yield from ((a, self._field.sub(target, a)), (a, self._field.sub(a, target)))

    def _runs(self) -> int:
        number = self._rng.choice((runs, runs, patchwork))(self._bits, self._rng)
        if number < self._bound:
            return number
        return number >> 1 if self._rng.getrandbits(1) else self._bound - 1 - (number >> 1) % self._bound

    def _any(self) -> int:
        return self._runs() if self._rng.getrandbits(1) else self._rng.randrange(self._bound)

    def _target(self) -> int:
        """A field element with long runs, or close to where a reduction must decide."""
        field, rng = self._field, self._rng
        number = runs(field.bits, rng) >> rng.choice((0, 0, 0, rng.randrange(field.bits), field.bits - 2))
        return field.reduce(rng.choice((number, number, field.sub(0, number), field.add(number, field.size))))

    def _random_pair(self) -> tuple[int, int]:
        return self._rng.randrange(self._bound), self._rng.randrange(self._bound)

    def _run_pair(self) -> tuple[int, int]:
        return self._runs(), self._runs()

    def _patchwork_pair(self) -> tuple[int, int]:
        a, b = (patchwork(self._bits, self._rng) for _ in range(2))
        return a >> (a >= self._bound), b >> (b >= self._bound)

    def _repeated_limbs(self) -> tuple[int, int]:
        """All partial products are alike, so their column sums reach their extremes."""
        width = self._rng.choice((16, 17, 18, 18))
        ones = ((1 << width * self._bits) - 1) // ((1 << width) - 1)
        a, b = (self._rng.getrandbits(width) * ones % (1 << self._bits - 1) for _ in range(2))
        return a, b

    def _sparse_pair(self) -> tuple[int, int]:
        few = sum(1 << self._rng.randrange(self._bits) for _ in range(self._rng.randint(1, 3)))
        return self._any(), (few - self._rng.getrandbits(1)) % self._bound

    def _for_result(self) -> tuple[int, int]:
        field, (a, inverse) = self._field, self._rng.choice(self._units)
        b = field.mul(field.mul(self._target(), self._scale), inverse)
        return a, b + field.size * self._rng.randrange(max(1, (self._bound - b) // field.size))

    def _for_high_half(self) -> tuple[int, int]:
        wanted = self._runs() * self._bound
        a = self._rng.randrange(min(isqrt(wanted), self._bound - 1), self._bound) or 1
        return a, (wanted // a + self._rng.getrandbits(1)) % self._bound

    def _for_low_half(self) -> tuple[int, int]:
        """The low half of the product has long runs, or else Montgomery's quotient has."""
        low = 1 << self._bits - 1
        wanted = runs(self._bits, self._rng) * self._rng.choice((1, -self._field.size))
        a = self._any() % low | 1
        return a, wanted * pow(a, -1, low) % low

    def _for_unreduced_result(self) -> tuple[int, int]:
        """The result has long runs before it is reduced modulo p."""
        multiple, (a, factor) = self._multiple, self._rng.choice(self._scaled_units)
        return a, (runs(multiple.bit_length(), self._rng) - self._zero) * factor % multiple

    def _against_quotient(self) -> tuple[int, int]:
        """With the top bits of the modulus's multiple as ``a``, a row now and then cancels the quotient's."""
        rng, bits = self._rng, self._field.bits
        a = self._multiple >> max(0, self._multiple.bit_length() - bits + rng.randint(0, 4))
        noise = sum(
            rng.choice((1, -1)) << place for place in range(rng.randrange(44), bits, rng.randint(36, 48))
        )
        return (a + noise) % self._bound, rng.randrange(self._bound)

    def _for_fold(self) -> tuple[int, int]:
        """Modulo 2^k − c, what overflows is folded in, times c. It has long runs, times some terms of c."""
        rng, c = self._rng, self._excess
        ones = {column: 1 for column in range(c.bit_length()) if c >> column & 1}
        terms = [sign << column for column, sign in sorted(rng.choice((ones, signed_windows(c))).items())]
        factor = abs(sum(terms[rng.randrange(max(1, len(terms) - 1)) :][: rng.choice((2, 2, 3, 4, 8))]))
        a = runs(self._bits + factor.bit_length() - 1, rng) // factor
        a += rng.getrandbits(self._bits) >> rng.randint(20, 44)  # Carries for the runs to pass on.
        limb = rng.choice((1, 32))  # The top bit of a limb makes the most overflow.
        place = rng.randrange(limb, self._bits + limb, limb) - 1
        return a >> (a // self._bound).bit_length(), (1 << place) % self._bound

    def _for_one_row(self) -> tuple[int, int]:
        """``a`` times one digit of ``b`` has long runs, with noise below the digit or none."""
        rng = self._rng
        digit, place = rng.getrandbits(rng.randint(2, 36)) | 1, rng.randrange(self._bits)
        place -= place % rng.choice((1, 16, 18))
        a = (runs(self._bits + digit.bit_length() - 1, rng) + rng.choice((0, digit))) // digit
        return a % self._bound, (digit << place | rng.getrandbits(rng.choice((0, place)))) % self._bound

    def _for_partial_sum(self) -> tuple[int, int]:
        """A serial multiplier's sum has long runs partway through ``b``, from either end."""
        field, rng = self._field, self._rng
        b, cut = self._any(), rng.randrange(1, self._bits)
        head = rng.choice((b >> cut, b % (1 << cut))) % field.size or 1
        shift = 1 << cut if self._scale != 1 else 1
        return self._target() * shift * field.inv(head) % field.size, b
