"""Validation of domain parameters, after SEC 1 version 2, sections 3.1.1.2.1 and 3.1.2.2.1.

SEC 1 lists a few field sizes. Here any size in their range will do, as the Brainpool curves need.
"""

from math import isqrt
from secrets import randbelow

from amaranth_ecc.model.curves import BinaryCurve, PrimeCurve
from amaranth_ecc.model.fields import BinaryField

SMALLEST_ORDER_BITS = 160
LARGEST_PRIME_BITS = 521
LARGEST_DEGREE = 571
_SMALLEST_EMBEDDING_DEGREE = 100


def is_prime(number: int) -> bool:
    """Miller and Rabin's test. Its bases are random, so even a crafted composite passes once in 2^128."""
    if number < 5 or number % 2 == 0:
        return number in (2, 3)
    twos = (number - 1 & 1 - number).bit_length() - 1
    for _ in range(64):
        power = pow(2 + randbelow(number - 3), number - 1 >> twos, number)
        if power != 1 and all(pow(power, 1 << i, number) != number - 1 for i in range(twos)):
            return False
    return True


def largest_cofactor(field_size: int, n: int) -> int:
    """⌊(√q + 1)²/n⌋. By Hasse's theorem, that is the cofactor of any n above 4√q."""
    return (field_size + 1 + isqrt(4 * field_size)) // n


def _field_fault(curve: PrimeCurve | BinaryCurve) -> str | None:
    field = curve.field
    if not isinstance(field, BinaryField):
        if field.bits > LARGEST_PRIME_BITS:
            return f"p has {field.bits} bits, and the limit is {LARGEST_PRIME_BITS}"
        return None if field.modulus > 3 and is_prime(field.modulus) else "p is not a prime above 3"
    if field.bits > LARGEST_DEGREE:
        return f"the field has degree {field.bits}, and the limit is {LARGEST_DEGREE}"
    if field.bits == 2 or not is_prime(field.bits):
        return f"the field's degree, {field.bits}, is not an odd prime"
    if len(field.taps) not in (2, 4):
        return "f is neither a trinomial nor a pentanomial"
    # If x^(2^m) = x, every factor's degree divides the prime m, and there are too few linear factors.
    return None if field.square(field.sqrt(0b10)) == 0b10 else "f is not irreducible"


def _group_fault(curve: PrimeCurve | BinaryCurve) -> str | None:
    q = curve.field.size
    for name, value in {"a": curve.a, "b": curve.b, "gx": curve.g.x, "gy": curve.g.y}.items():
        if not 0 <= value < q:
            return f"{name} is not an element of the field"
    discriminant = curve.b if isinstance(curve, BinaryCurve) else (4 * curve.a**3 + 27 * curve.b**2) % q
    if discriminant == 0:
        return "the curve is singular"
    if not curve.contains(curve.g):
        return "the base point is not on the curve"
    if curve.n > 2 * q:
        return "n is more than the number of points on any curve over this field"
    if not is_prime(curve.n):
        return "n is not prime"
    if curve.multiply(curve.n, curve.g) is not None:
        return "n is not the order of the base point"
    return None


def _strength_fault(curve: PrimeCurve | BinaryCurve) -> str | None:
    q, n, h = curve.field.size, curve.n, curve.cofactor
    if n.bit_length() < SMALLEST_ORDER_BITS:
        return f"n has {n.bit_length()} bits, and security needs at least {SMALLEST_ORDER_BITS}"
    cofactor, security_bits = largest_cofactor(q, n), n.bit_length() // 2
    if cofactor**8 > 2**security_bits:
        return f"the cofactor is above 2^(t/8), for the security level t = {security_bits}"
    if h != cofactor:
        return f"the cofactor h must be {cofactor}"
    if n * h == q:
        return "the curve is anomalous: it has as many points as its field has elements"
    base, degree = (2, curve.field.bits) if isinstance(curve, BinaryCurve) else (q, 1)
    power = 1
    for _ in range(1, _SMALLEST_EMBEDDING_DEGREE * degree):
        power = power * base % n
        if power == 1:
            return f"the embedding degree is below {_SMALLEST_EMBEDDING_DEGREE}, which allows the MOV attack"
    return None


def domain_fault(curve: PrimeCurve | BinaryCurve) -> str | None:
    """Why the parameters are not valid, or ``None`` if they are."""
    return _field_fault(curve) or _group_fault(curve) or _strength_fault(curve)
