"""The X25519 function of RFC 7748, in variable time: the reference for the hardware's."""

from amaranth_ecc.errors import UsageError

_P = 2**255 - 19
_A24 = 121665


def clamp(k: int) -> int:
    """The scalar that X25519 uses for the 256-bit number ``k``."""
    return k & 2**254 - 8 | 2**254


def x25519(k: bytes, u: bytes) -> bytes:
    """The u-coordinate of k·(u, …). It is all zeros where u has a small order."""
    if len(k) != 32 or len(u) != 32:
        raise UsageError(f"X25519 takes two strings of 32 bytes, not of {len(k)} and {len(u)}")
    base = int.from_bytes(u, "little") % 2**255
    ladder = [(1, 0), (base, 1)]
    for bit in map(int, f"{clamp(int.from_bytes(k, 'little')):b}"):
        (x, z), (other_x, other_z) = ladder[bit], ladder[1 - bit]
        plus, minus = (x + z) ** 2 % _P, (x - z) ** 2 % _P
        ladder[bit] = plus * minus % _P, (plus - minus) * (plus + _A24 * (plus - minus)) % _P
        ladder[1 - bit] = (x * other_x - z * other_z) ** 2 % _P, base * (x * other_z - z * other_x) ** 2 % _P
    x, z = ladder[0]
    return (x * pow(z, _P - 2, _P) % _P).to_bytes(32, "little")
