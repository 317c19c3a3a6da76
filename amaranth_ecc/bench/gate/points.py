"""Points that a core must treat with care."""

from collections.abc import Iterator
from itertools import count, islice
from random import Random

from amaranth_ecc.model.curves import BinaryCurve, Curve, Point


def square_root(a: int, p: int) -> int:
    """A square root of ``a`` modulo the odd prime p if it has one, by Cipolla's method."""
    if pow(a, p // 2, p) != 1:
        return 0
    t = next(t for t in count() if pow(t * t - a, p // 2, p) == p - 1)
    square, x, y = (t * t - a) % p, 1, 0
    for bit in f"{p // 2 + 1:b}":
        x, y = (x * x + y * y * square) % p, 2 * x * y % p
        if bit == "1":
            x, y = (x * t + y * square) % p, (x + y * t) % p
    return x


def lift(curve: Curve, x: int) -> Point | None:
    """A point of a Weierstrass curve with this x, in the subgroup or not."""
    if not isinstance(curve, BinaryCurve):
        y = square_root(curve.field.reduce(x**3 + curve.a * x + curve.b), curve.field.modulus)
    elif x == 0:
        y = curve.field.sqrt(curve.b)
    else:
        f = curve.field
        y = f.mul(x, f.half_trace(x ^ curve.a ^ f.mul(curve.b, f.inv(f.square(x)))))
    return Point(x, y) if curve.contains(Point(x, y)) else None


def points_from(curve: Curve, xs: range) -> Iterator[Point]:
    return filter(None, (lift(curve, x) for x in xs))


def random_point(curve: Curve, rng: Random) -> Point:
    point = curve.multiply(rng.randrange(1, curve.n), curve.g)
    assert point is not None
    return point


def extreme_points(curve: Curve) -> list[Point]:
    """The valid points with the least x, which is 0 on many curves, and with the greatest."""
    size = curve.field.size
    ends = (islice(points_from(curve, xs[:256]), 24) for xs in (range(size), range(size)[::-1]))
    return [point for end in ends if (point := next(filter(curve.is_valid, end), None))]


def outside_subgroup(curve: Curve, rng: Random) -> list[Point]:
    """Points on the curve but not in the subgroup: of each small order, and those added to a valid point."""
    if curve.cofactor == 1:
        return []
    on_curve = islice(points_from(curve, range(min(curve.field.size, 256))), 12)
    small = list(dict.fromkeys(filter(None, (curve.multiply(curve.n, point) for point in on_curve))))[:3]
    return [*filter(None, (curve.add(random_point(curve, rng), point) for point in small)), *small]


def malformed_points(curve: Curve, wire_bits: int, rng: Random) -> list[Point]:
    """Points off the curve, and points that would be on it if a coordinate were reduced or cut short."""
    field, (x, y) = curve.field, random_point(curve, rng)
    least = next(iter(extreme_points(curve)), curve.g)
    candidates = [
        Point(x, y ^ 1),
        Point(
            least.x ^ field.modulus if isinstance(curve, BinaryCurve) else least.x + field.modulus, least.y
        ),
        Point(0, 0),
        Point(x, y ^ field.modulus if isinstance(curve, BinaryCurve) else y + field.modulus),
        Point(x | 1 << wire_bits - 1, y),
        Point(x, y | 1 << field.bits),
        Point(x ^ 1 << field.bits - 1, y),
        Point(x, 0),
        Point(y, x),
    ]
    return [point for point in candidates if max(point) < 1 << wire_bits and not curve.is_valid(point)]
