"""The jobs that a processor is tried on, each with its right answer.

Each generator gives its most telling jobs first, since a costly core is given only the first few.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from amaranth_ecc.bench.gate import points
from amaranth_ecc.bench.gate.operands import runs
from amaranth_ecc.bench.gate.outside import P256_SIGNATURE, X25519_VECTOR
from amaranth_ecc.model import ecdsa
from amaranth_ecc.model.curves import BinaryCurve, Curve, Point
from amaranth_ecc.model.x25519 import x25519
from amaranth_ecc.protocol import Operation, Status


@dataclass(frozen=True)
class Trial:
    operation: Operation
    operands: dict[str, int]
    status: Status
    results: tuple[int, ...] = ()
    source: str = ""  # Of an answer from outside this package.


def multiplication(curve: Curve, k: int, point: Point, operation: Operation = Operation.MULTIPLY) -> Trial:
    """What the Processor contract demands of k·point, whatever they are."""
    operands = {"k": k, "x": point.x, "y": point.y}
    if k >= curve.n or not curve.is_valid(point):
        return Trial(operation, operands, Status.INVALID)
    result = curve.multiply(k, point)
    return Trial(operation, operands, Status.OK if result else Status.INFINITY, result or ())


def valid_jobs(curve: Curve, rng: Random) -> Iterator[tuple[int, Point]]:
    n, bits = curve.n, curve.n.bit_length()
    yield from ((k, points.random_point(curve, rng)) for k in (0, 1, n - 1))
    extremes = points.extreme_points(curve)
    yield from ((rng.randrange(n), point) for point in extremes)
    top = 1 << bits - 1
    for k in (2, n - 2, n // 2, n // 2 + 1, top, top - 1, 3, 2 * top - n, 2 * top - n - 1, n // 3, n - 3):
        yield k % n, points.random_point(curve, rng)
    yield from ((k, point) for point in extremes for k in (n - 1, 1))
    while True:
        yield rng.randrange(n), points.random_point(curve, rng)
        yield runs(bits, rng) % n, points.random_point(curve, rng)


def ordinary_jobs(curve: Curve, rng: Random) -> Iterator[tuple[int, Point]]:
    """Full-length scalars and points with x ≠ 0: all that a paper's bare design is held to."""
    n = curve.n
    # The order of a binary curve is often just past a power of two, and so are all scalars of its length.
    least = n // 2 if isinstance(curve, BinaryCurve) else min(1 << n.bit_length() - 1, n - 3)
    while True:
        if (point := points.random_point(curve, rng)).x:
            yield rng.randrange(least, n - 2), point


def invalid_jobs(curve: Curve, wire_bits: int, rng: Random) -> Iterator[tuple[int, Point]]:
    malformed = points.malformed_points(curve, wire_bits, rng)
    outside = points.outside_subgroup(curve, rng)
    yield curve.n, curve.g
    for point in (*malformed[:2], *outside, *malformed[2:]):
        yield rng.randrange(1, curve.n), point
    yield from ((0, point) for point in (*malformed[:1], *outside[-1:]))
    too_large = (curve.n + 1, (1 << wire_bits) - 1, 1 << wire_bits - 1 | 1, 1 << curve.n.bit_length() | 1)
    yield from ((k, curve.g) for k in too_large if curve.n <= k < 1 << wire_bits)


def x25519_trials(curve: Curve, rng: Random) -> Iterator[Trial]:
    def trial(k: int, u: int) -> Trial:
        result = int.from_bytes(x25519(k.to_bytes(32, "little"), u.to_bytes(32, "little")), "little")
        status = Status.OK if result else Status.INVALID
        return Trial(Operation.X25519, {"k": k, "u": u}, status, (result,) if result else ())

    k, u, result = (int.from_bytes(bytes.fromhex(text), "little") for text in X25519_VECTOR)
    yield Trial(Operation.X25519, {"k": k, "u": u}, Status.OK, (result,), "RFC 7748's vector")
    p, ones = curve.field.modulus, 2**256 - 1
    yield from (trial(ones, ones), trial(0, p + 9))
    yield from (trial(rng.getrandbits(256), u) for u in (0, p + 1, 2, 2**255 + 9, p - 1, p, 1, p - 2))
    while True:
        yield trial(rng.getrandbits(256), rng.getrandbits(256))
        yield trial(runs(256, rng), runs(256, rng))


def signing_trials(curve: Curve, rng: Random) -> Iterator[Trial]:
    def trial(key: int, nonce: int, hash: int) -> Trial:
        signature = ecdsa.sign(curve, key, hash, nonce)
        operands = {"key": key, "nonce": nonce, "hash": hash}
        return Trial(Operation.SIGN, operands, Status.OK if signature else Status.INVALID, signature or ())

    n, largest = curve.n, (1 << curve.n.bit_length()) - 1
    if curve.name == "secp256r1":
        yield replace(trial(*P256_SIGNATURE[:3]), results=P256_SIGNATURE[3:], source="RFC 6979's signature")
    key, nonce, hash = (rng.randrange(1, n) for _ in range(3))
    r = (curve.multiply(nonce, curve.g) or curve.g).x
    yield from (trial(key, nonce, largest), trial(key, 0, hash), trial(n, nonce, hash))
    yield trial(key, nonce, -r * key % n)  # s = 0
    yield from (trial(n - 1, n - 1, 0), trial(0, nonce, hash), trial(key, n, hash), trial(1, 1, n))
    while True:
        yield trial(rng.randrange(1, n), rng.randrange(1, n), rng.randint(0, largest))


def verifying_trials(curve: Curve, rng: Random) -> Iterator[Trial]:
    def trial(point: Point, hash: int, r: int, s: int) -> Trial:
        status = Status.OK if ecdsa.verify(curve, point, hash, r, s) else Status.INVALID
        return Trial(Operation.VERIFY, {"x": point.x, "y": point.y, "hash": hash, "r": r, "s": s}, status)

    n = curve.n
    while True:
        key, nonce, hash = (rng.randrange(1, n) for _ in range(3))
        public = curve.multiply(key, curve.g) or curve.g
        r, s = ecdsa.sign(curve, key, hash, nonce) or (1, 1)
        yield from (trial(public, hash, r, s), trial(public, hash ^ 1, r, s), trial(public, 0, 0, 0))
        # In these, the two multiples are equal, one is at infinity, and their sum is.
        for special in (r * key % n, 0, -r * key % n):
            yield trial(public, special, *(ecdsa.sign(curve, key, special, nonce) or (r, s)))
        yield from (trial(Point(public.x, public.y ^ 1), hash, r, s), trial(public, hash, r, n))
