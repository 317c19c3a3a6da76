"""From a point's x to its y, for Weierstrass curves."""

from itertools import count

from amaranth_ecc.model.curves import BinaryCurve, Curve, Point


def _square_root(a: int, p: int) -> int:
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
        y = _square_root(curve.field.reduce(x**3 + curve.a * x + curve.b), curve.field.modulus)
    elif x == 0:
        y = curve.field.sqrt(curve.b)
    else:
        f = curve.field
        y = f.mul(x, f.half_trace(x ^ curve.a ^ f.mul(curve.b, f.inv(f.square(x)))))
    return Point(x, y) if curve.contains(Point(x, y)) else None


def decompress(curve: Curve, x: int, parity: int) -> Point | None:
    """The point that SEC 1, section 2.3.4, writes as x and one bit."""
    point = lift(curve, x)
    if point is None:
        return None
    field = curve.field
    deciding = field.mul(point.y, field.inv(x) if x else 0) if isinstance(curve, BinaryCurve) else point.y
    return point if deciding & 1 == parity else curve.negate(point)
