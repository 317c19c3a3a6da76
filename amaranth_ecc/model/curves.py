"""Elliptic curves and their group law: the reference that the hardware is compared with."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from amaranth_ecc.model.fields import BinaryField, Field, PrimeField


class Point(NamedTuple):
    """An affine point. Where infinity can occur, it is ``None``."""

    x: int
    y: int


@dataclass(frozen=True)
class Curve(ABC):
    """A curve whose point ``g`` has the prime order ``n``. ``name`` is its SEC name, where it has one."""

    name: str
    field: Field
    a: int
    b: int
    g: Point
    n: int
    cofactor: int = 1

    @abstractmethod
    def contains(self, point: Point) -> bool:
        """Whether the coordinates are in range and satisfy the curve's equation."""

    @abstractmethod
    def negate(self, point: Point) -> Point: ...

    @abstractmethod
    def _sum(self, p: Point, q: Point) -> Point:
        """p + q, where that is not infinity."""

    def add(self, p: Point | None, q: Point | None) -> Point | None:
        if p is None or q is None:
            return p or q
        return None if p == self.negate(q) else self._sum(p, q)

    def multiply(self, k: int, point: Point) -> Point | None:
        """k·point, in variable time: for public values and tests."""
        return self._multiply(abs(k), self.negate(point) if k < 0 else point)

    def _multiply(self, k: int, point: Point) -> Point | None:
        total = None
        for bit in f"{k:b}":
            total = self.add(total, total)
            if bit == "1":
                total = self.add(total, point)
        return total

    def is_valid(self, point: Point) -> bool:
        """Whether the point is on the curve and in the subgroup of order ``n``."""
        return self.contains(point) and (self.cofactor == 1 or self.multiply(self.n, point) is None)


@dataclass(frozen=True)
class _OddCurve(Curve):
    """c·y² = x³ + a2·x² + a4·x + a6 over GF(p)."""

    field: PrimeField

    @abstractmethod
    def _coefficients(self) -> tuple[int, int, int, int]:
        """c, a2, a4 and a6."""

    def contains(self, point: Point) -> bool:
        (x, y), p, (c, a2, a4, a6) = point, self.field.modulus, self._coefficients()
        return 0 <= x < p and 0 <= y < p and (((x + a2) * x + a4) * x + a6 - c * y * y) % p == 0

    def negate(self, point: Point) -> Point:
        return Point(point.x, self.field.sub(0, point.y))

    def _sum(self, p: Point, q: Point) -> Point:
        f, (c, a2, a4, _) = self.field, self._coefficients()
        rise, run = ((3 * p.x + 2 * a2) * p.x + a4, 2 * c * p.y) if p == q else (q.y - p.y, q.x - p.x)
        slope = f.mul(rise, f.inv(run))
        x = f.sub(c * slope**2, a2 + p.x + q.x)
        return Point(x, f.sub(slope * (p.x - x), p.y))


@dataclass(frozen=True)
class MontgomeryCurve(_OddCurve):
    """by² = x³ + ax² + x over GF(p)."""

    def _coefficients(self) -> tuple[int, int, int, int]:
        return self.b, self.a, 1, 0


@dataclass(frozen=True)
class PrimeCurve(_OddCurve):
    """y² = x³ + ax + b over GF(p)."""

    def _coefficients(self) -> tuple[int, int, int, int]:
        return 1, 0, self.a, self.b

    def _multiply(self, k: int, point: Point) -> Point | None:
        # Jacobian coordinates, (x/z², y/z³), save a division in every step. Infinity has z = 0.
        p = self.field.modulus
        x, y, z = 1, 1, 0
        for bit in f"{k:b}":
            yy, zz = y * y % p, z * z % p
            slope, s = (3 * x * x + self.a * zz * zz) % p, 4 * x * yy
            x = (slope * slope - 2 * s) % p
            y, z = (slope * (s - x) - 8 * yy * yy) % p, 2 * y * z % p
            if bit == "0":
                continue
            zz = z * z % p
            run, rise = (point.x * zz - x) % p, (point.y * zz * z - y) % p
            if z == 0:
                x, y, z = *point, 1
            elif run == rise == 0:
                return super()._multiply(k, point)
            else:
                square = run * run % p
                s, cube = x * square, run * square
                x = (rise * rise - cube - 2 * s) % p
                y, z = (rise * (s - x) - y * cube) % p, z * run % p
        if z == 0:
            return None
        inverse = self.field.inv(z)
        return Point(x * inverse**2 % p, y * inverse**3 % p)


@dataclass(frozen=True)
class BinaryCurve(Curve):
    """y² + xy = x³ + ax² + b over GF(2^m)."""

    field: BinaryField

    def contains(self, point: Point) -> bool:
        (x, y), f = point, self.field
        in_range = 0 <= x < f.size and 0 <= y < f.size
        return in_range and f.mul(y, y ^ x) == f.mul(f.mul(x, x), x ^ self.a) ^ self.b

    def negate(self, point: Point) -> Point:
        return Point(point.x, point.x ^ point.y)

    def _sum(self, p: Point, q: Point) -> Point:
        f = self.field
        rise, run = (f.mul(p.x, p.x) ^ p.y, p.x) if p == q else (p.y ^ q.y, p.x ^ q.x)
        slope = f.mul(rise, f.inv(run))
        x = f.mul(slope, slope) ^ slope ^ p.x ^ q.x ^ self.a
        return Point(x, f.mul(slope, p.x ^ x) ^ x ^ p.y)

    def _multiply(self, k: int, point: Point) -> Point | None:
        # López and Dahab's ladder keeps only x/z of kP and of (k + 1)P, and so needs no division.
        (x, y), f = point, self.field
        if x == 0:
            return point if k & 1 else None
        ladder = [(1, 0), (x, 1)]
        for bit in map(int, f"{k:b}"):
            (x1, z1), (x2, z2) = ladder[bit], ladder[1 - bit]
            left, right, xx, zz = f.mul(x1, z2), f.mul(x2, z1), f.square(x1), f.square(z1)
            z = f.square(left ^ right)
            ladder[1 - bit] = f.mul(x, z) ^ f.mul(left, right), z
            ladder[bit] = f.square(xx) ^ f.mul(f.square(zz), self.b), f.mul(xx, zz)
        if ladder[0][1] == 0:
            return None
        if ladder[1][1] == 0:
            return self.negate(point)
        x1, x2 = (f.mul(numerator, f.inv(z)) for numerator, z in ladder)
        return Point(x1, f.mul(f.mul(x1 ^ x, f.mul(x1 ^ x, x2 ^ x) ^ f.square(x) ^ y), f.inv(x)) ^ y)
