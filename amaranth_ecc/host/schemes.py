"""ECDH, X25519 and ECDSA on a processor. The host hashes and draws nonces; the core does the rest.

Each function takes a design, with a serial ``port`` if it is on a board, or a `Core` that is already open.
"""

import hashlib
import re
import secrets
from collections.abc import Generator
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature, encode_dss_signature

from amaranth_ecc.catalog import Design, resolve
from amaranth_ecc.errors import DesignError, UsageError, unknown
from amaranth_ecc.host.core import Core, open_core
from amaranth_ecc.host.keys import Key, KeySource, PublicObject, key_object, load_key
from amaranth_ecc.host.nonces import nonces
from amaranth_ecc.model import ecdsa
from amaranth_ecc.model.curves import Curve, MontgomeryCurve, Point
from amaranth_ecc.protocol import Operation, Status

HASHES = [
    "sha1",
    "sha512_224",
    "sha512_256",
    *(f"sha{v}{bits}" for v in ("", "3_") for bits in (224, 256, 384, 512)),
]
Target = str | Design | Core


def ecdh(design: Target, key: KeySource, peer: KeySource, *, port: str | None = None) -> bytes:
    """The shared secret, as ``openssl pkeyutl -derive`` writes it. Pass it through a KDF before use."""
    own, other = load_key(key), load_key(peer)
    secret, point, curve = _secret(own), _point(other), own.curve
    if other.curve != curve:
        raise UsageError(f"The key is on {curve.name}, but the peer's is on {other.curve.name}")
    with _core(design, curve, port) as core:
        shared = _multiply(core, secret, point)
    if shared is None:
        raise UsageError(f"The peer's key is not a valid point of {curve.name}")
    return shared.x.to_bytes(
        -(-curve.field.bits // 8), "little" if isinstance(curve, MontgomeryCurve) else "big"
    )


def public_key(design: Target, key: KeySource, *, port: str | None = None) -> PublicObject | Key:
    """The public key that the core computes for a private one."""
    own = load_key(key)
    with _core(design, own.curve, port) as core:
        return key_object(Key(own.curve, _public_point(core, _secret(own))))


def sign(
    design: Target,
    key: KeySource,
    message: bytes | BinaryIO,
    *,
    hash: str = "sha256",
    deterministic: bool = False,
    port: str | None = None,
) -> bytes:
    """An ECDSA signature in DER. The nonce is RFC 6979's, with fresh randomness unless ``deterministic``."""
    own, hash = load_key(key), _hash_name(hash)
    secret, curve, digest = _secret(own), own.curve, _digest(message, hash)
    number = ecdsa.digest_to_integer(curve, digest)
    candidates = nonces(curve, secret, digest, hash, b"" if deterministic else secrets.token_bytes(32))
    with _core(design, curve, port, signatures=True) as core:
        # A nonce is refused once in about n times, when it makes r or s zero.
        replies = (core.execute(Operation.SIGN, [secret, nonce, number]) for nonce in islice(candidates, 3))
        signature = next((reply.results for reply in replies if reply.status == Status.OK), None)
        if signature is None:
            raise DesignError(f"{core.name} refused to sign")
        # A faulty signature can give the key away. Checking in software shares no fault with the core.
        if not ecdsa.verify(curve, own.point or _public_point(core, secret), number, *signature):
            raise DesignError(
                "The signature does not verify and is withheld; the core or the key file is faulty"
            )
    return encode_dss_signature(*signature)


def verify_signature(
    design: Target,
    key: KeySource,
    signature: bytes,
    message: bytes | BinaryIO,
    *,
    hash: str = "sha256",
    port: str | None = None,
) -> bool:
    """Whether ``signature`` is, in strict DER, the key's ECDSA signature of the message."""
    signer = load_key(key)
    number = ecdsa.digest_to_integer(signer.curve, _digest(message, _hash_name(hash)))
    point = _point(signer)
    with _core(design, signer.curve, port, signatures=True) as core:
        try:
            r, s = decode_dss_signature(signature)
        except ValueError:
            return False
        return min(r, s) >= 0 and core.execute(Operation.VERIFY, [*point, number, r, s]).status == Status.OK


@contextmanager
def _core(design: Target, curve: Curve, port: str | None, *, signatures: bool = False) -> Generator[Core]:
    if curve.name.startswith("toy-"):
        raise UsageError(f"The key is on {curve.name}, which is for tests and gives no security")
    if signatures and isinstance(curve, MontgomeryCurve):
        raise UsageError("An X25519 key is for key agreement; it cannot sign or verify")
    if isinstance(design, Core):
        _refuse_bare(design.facts.as_published)
        if design.curve != curve:
            raise UsageError(f"The key is on {curve.name}, but the core is on {design.curve.name}")
        yield design
        return
    design = resolve(design)
    if signatures and design.has("ecdsa"):
        design = design.updated(ecdsa=True)
    if design.kind == "processor":
        component = design.build(curve)  # This is quick; elaborating and compiling are not.
        _refuse_bare(component.as_published)
        if signatures and Operation.SIGN not in component.formats:
            raise UsageError(f"{design.base} has no ECDSA; tiny, compact and fast have, on prime curves")
    with open_core(design, curve, port) as core:
        yield core


def _refuse_bare(as_published: bool) -> None:
    if as_published:
        raise UsageError(
            "An as_published core validates nothing, so it gets no keys; leave that parameter out"
        )


def _secret(key: Key) -> int:
    if key.secret is None:
        raise UsageError("The key is a public key, and a private one is needed")
    return key.secret


def _point(key: Key) -> Point:
    if key.point is None:
        raise UsageError("A public key is needed, not a private one; `openssl pkey -pubout` makes it")
    return key.point


def _multiply(core: Core, secret: int, point: Point) -> Point | None:
    if not isinstance(core.curve, MontgomeryCurve):
        return core.multiply(secret, point).point
    u, _ = core.x25519(secret.to_bytes(32, "little"), point.x.to_bytes(32, "little"))
    return Point(int.from_bytes(u, "little"), 0) if u else None


def _public_point(core: Core, secret: int) -> Point:
    point = _multiply(core, secret, core.curve.g)
    if point is None:
        raise DesignError(f"{core.name} refused the private key")
    return point


def _hash_name(text: str) -> str:
    plain = re.sub(r"^sha2(?=\d{3})", "sha", re.sub(r"[\s/_-]", "", text.lower()))
    for name in HASHES:
        if name.replace("_", "") == plain:
            return name
    raise unknown("hash", text, HASHES)


def _digest(message: bytes | BinaryIO, hash_name: str) -> bytes:
    if isinstance(message, bytes):
        return hashlib.new(hash_name, message).digest()
    total = hashlib.new(hash_name)
    while block := message.read(1 << 20):
        total.update(block)
    return total.digest()
