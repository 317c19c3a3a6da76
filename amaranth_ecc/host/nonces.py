"""ECDSA nonces by RFC 6979."""

import hmac
from collections.abc import Iterator

from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.ecdsa import digest_to_integer


def nonces(curve: Curve, secret: int, digest: bytes, hash_name: str, extra: bytes = b"") -> Iterator[int]:
    """The candidates of section 3.2, in order. ``extra`` is the additional data of section 3.6."""
    n = curve.n
    size = -(-n.bit_length() // 8)
    seed = secret.to_bytes(size) + (digest_to_integer(curve, digest) % n).to_bytes(size) + extra
    key, value = bytes(len(digest)), b"\1" * len(digest)
    for separator in (b"\0", b"\1"):
        key = hmac.digest(key, value + separator + seed, hash_name)
        value = hmac.digest(key, value, hash_name)
    while True:
        stream = b""
        while len(stream) < size:
            value = hmac.digest(key, value, hash_name)
            stream += value
        if 0 < (nonce := digest_to_integer(curve, stream)) < n:
            yield nonce
        key = hmac.digest(key, value + b"\0", hash_name)
        value = hmac.digest(key, value, hash_name)
