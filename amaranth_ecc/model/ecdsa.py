"""ECDSA (SEC 1, section 4.1), in variable time: the reference for the hardware's."""

from amaranth_ecc.model.curves import Curve, Point


def digest_to_integer(curve: Curve, digest: bytes) -> int:
    """The leftmost bits of a hash, as many as n has. The number may be n or more."""
    return int.from_bytes(digest) >> max(0, 8 * len(digest) - curve.n.bit_length())


def sign(curve: Curve, d: int, e: int, k: int) -> tuple[int, int] | None:
    """The signature (r, s) of hash ``e`` by key ``d`` with nonce ``k``.

    It is ``None`` if the key or the nonce is outside 1 to n − 1, or if r or s would be 0.
    """
    n = curve.n
    point = curve.multiply(k, curve.g) if 0 < d < n and 0 < k < n else None
    if point is None:
        return None
    r = point.x % n
    s = (e + r * d) * pow(k, -1, n) % n
    return (r, s) if r and s else None


def verify(curve: Curve, key: Point, e: int, r: int, s: int) -> bool:
    """Whether ``key`` is a valid public key, and (r, s) its signature of hash ``e``."""
    n = curve.n
    if not (0 < r < n and 0 < s < n and curve.is_valid(key)):
        return False
    inverse = pow(s, -1, n)
    point = curve.add(curve.multiply(e * inverse % n, curve.g), curve.multiply(r * inverse % n, key))
    return point is not None and point.x % n == r
