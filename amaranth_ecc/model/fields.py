"""Finite fields, with their elements as plain integers."""

from dataclasses import dataclass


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


def carryless_product(a: int, b: int) -> int:
    """The product of two polynomials over GF(2)."""
    product = 0
    while b:
        lowest = b & -b
        product ^= a * lowest
        b ^= lowest
    return product


Field = PrimeField | BinaryField
