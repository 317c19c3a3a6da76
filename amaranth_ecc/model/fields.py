"""Finite fields, with their elements as plain integers."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class PrimeField:
    """GF(p), for an odd prime ``modulus``."""

    modulus: int

    @property
    def bits(self) -> int:
        return self.modulus.bit_length()

    @property
    def size(self) -> int:
        return self.modulus

    def reduce(self, a: int) -> int:
        return a % self.modulus

    def add(self, a: int, b: int) -> int:
        return (a + b) % self.modulus

    def sub(self, a: int, b: int) -> int:
        return (a - b) % self.modulus

    def mul(self, a: int, b: int) -> int:
        return a * b % self.modulus

    def inv(self, a: int) -> int:
        return pow(a, -1, self.modulus)


@dataclass(frozen=True)
class BinaryField:
    """GF(2^m) in a polynomial basis. Bit i of ``modulus``, and of an element, is the coefficient of x^i."""

    modulus: int

    @property
    def bits(self) -> int:
        return self.modulus.bit_length() - 1

    @property
    def size(self) -> int:
        return 1 << self.bits

    @property
    def taps(self) -> tuple[int, ...]:
        """The exponents of the modulus below its degree, lowest first."""
        return tuple(i for i in range(self.bits) if self.modulus >> i & 1)

    def reduce(self, a: int) -> int:
        degree, tail = self.bits, self.modulus ^ self.size
        while high := a >> degree:
            a ^= high << degree ^ carryless_product(high, tail)
        return a

    def add(self, a: int, b: int) -> int:
        return a ^ b

    def sub(self, a: int, b: int) -> int:
        return a ^ b

    def mul(self, a: int, b: int) -> int:
        return self.reduce(carryless_product(a, b))

    def inv(self, a: int) -> int:
        u, v, r, s = self.reduce(a), self.modulus, 1, 0
        while u != 1:
            if u == 0:
                raise ValueError("Zero has no inverse")
            shift = u.bit_length() - v.bit_length()
            if shift < 0:
                u, v, r, s, shift = v, u, s, r, -shift
            u ^= v << shift
            r ^= s << shift
        return r

    def square(self, a: int) -> int:
        # Squaring puts a zero between the coefficients, as reading binary digits in base 4 does.
        return self.reduce(int(f"{a:b}", 4))

    def sqrt(self, a: int) -> int:
        for _ in range(self.bits - 1):
            a = self.square(a)
        return a

    @cached_property
    def trace_mask(self) -> int:
        """Bit i is the trace of x^i, so an element's trace is the parity of its bits under this mask."""
        # Newton's identities: these traces are the power sums of the modulus's roots.
        degree = self.bits
        distances = [degree - tap for tap in self.taps]
        mask = degree & 1
        for i in range(1, degree):
            terms = (i if distance == i else mask >> i - distance for distance in distances if distance <= i)
            mask |= (sum(terms) & 1) << i
        return mask

    def trace(self, a: int) -> int:
        """a + a² + a⁴ + … over m terms, which is 0 or 1."""
        return (a & self.trace_mask).bit_count() & 1

    def half_trace(self, a: int) -> int:
        """a + a⁴ + a¹⁶ + … over (m + 1)/2 terms, for odd m. It solves z² + z = a + Tr(a)."""
        if self.bits % 2 == 0:
            raise ValueError(f"The half-trace needs an odd degree, not {self.bits}")
        total = a
        for _ in range(self.bits // 2):
            total = self.square(self.square(total)) ^ a
        return total


def carryless_product(a: int, b: int) -> int:
    """The product of two polynomials over GF(2)."""
    product = 0
    if b.bit_count() < 16:
        while b:
            product ^= a << b.bit_length() - 1
            b ^= 1 << b.bit_length() - 1
        return product
    multiples = [0]
    for shift in range(4):
        multiples += [multiple ^ a << shift for multiple in multiples]
    for byte in b.to_bytes((b.bit_length() + 7) // 8):
        product = (product << 4 ^ multiples[byte >> 4]) << 4 ^ multiples[byte & 15]
    return product


Field = PrimeField | BinaryField
