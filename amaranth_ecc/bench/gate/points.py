"""Points that a core must treat with care."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from amaranth_ecc.model.curves import BinaryCurve, Curve, Point
from amaranth_ecc.model.lifting import lift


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
