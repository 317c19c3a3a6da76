"""Keys, from `cryptography` objects or from the PEM and DER files of OpenSSL.

The files are read here because `cryptography` loads no key on a binary curve, on half of the Brainpool
curves or on a user's own. Their forms are those of RFC 5208, 5480, 5915 and 8410.
"""

import os
import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509 import ObjectIdentifier

from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.catalogue import CURVES
from amaranth_ecc.model.curves import Curve, MontgomeryCurve, Point
from amaranth_ecc.model.lifting import decompress
from amaranth_ecc.model.parameters import LARGEST_FILE_BYTES, parse_curve

PrivateObject = ec.EllipticCurvePrivateKey | x25519.X25519PrivateKey
PublicObject = ec.EllipticCurvePublicKey | x25519.X25519PublicKey
T = TypeVar("T")

_EC, _X25519 = ObjectIdentifier("1.2.840.10045.2.1"), ObjectIdentifier("1.3.101.110")
_PEM = re.compile(rb"-----BEGIN ((?:EC |ENCRYPTED )?(?:PRIVATE|PUBLIC) KEY)-----(.*?)-----END \1-----", re.S)


@dataclass(frozen=True)
class Key:
    """A private key has a ``secret``, and mostly a ``point`` too. X25519's are k and (u, 0), as integers.

    The point is as it was written: the hardware validates it.
    """

    curve: Curve
    point: Point | None
    secret: int | None = field(default=None, repr=False)


KeySource = Key | PrivateObject | PublicObject | str | os.PathLike[str]


@asn1.sequence
class _Algorithm:
    identifier: ObjectIdentifier
    parameters: asn1.TLV


@asn1.sequence
class _BareAlgorithm:
    identifier: ObjectIdentifier


@asn1.sequence
class _PublicKeyInfo:
    algorithm: asn1.TLV
    key: asn1.BitString


@asn1.sequence
class _PrivateKeyInfo:
    version: int
    algorithm: asn1.TLV
    key: bytes


@asn1.sequence
class _EcPrivateKey:
    version: int
    secret: bytes
    parameters: Annotated[list[asn1.TLV] | None, asn1.Implicit(0)]  # An explicit tag around any one value.
    point: Annotated[asn1.BitString | None, asn1.Explicit(1)]


@asn1.sequence
class _EncryptedKeyInfo:
    algorithm: _Algorithm
    data: bytes


def load_key(source: KeySource, password: bytes | Callable[[], bytes] | None = None) -> Key:
    """The key in an object or a file. A callable ``password`` is asked only if the file is encrypted."""
    if isinstance(source, Key):
        return source
    if isinstance(source, PrivateObject):
        return parse_key(source.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()))
    if isinstance(source, PublicObject):
        return parse_key(source.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    # The text of a key is no file name, and must not be quoted in an error as one.
    if not isinstance(source, str | os.PathLike) or "-----" in os.fspath(source):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise UsageError("A key must be an elliptic-curve or X25519 key object, or the name of a file")
    with open(source, "rb") as file:
        content = file.read(LARGEST_FILE_BYTES + 1)
    try:
        return parse_key(content, password)
    except UsageError as error:
        raise UsageError(f"Cannot use the key in {os.fspath(source)!r}: {error}") from None


def parse_key(content: bytes, password: bytes | Callable[[], bytes] | None = None) -> Key:
    """The key in a file's content. No error quotes any of it."""
    if len(content) > LARGEST_FILE_BYTES:
        raise UsageError(f"the file is longer than {LARGEST_FILE_BYTES} bytes")
    try:
        pem = _PEM.search(content)
        if pem and b"ENCRYPTED" in pem[0]:
            return _decrypted(pem[0], serialization.load_pem_private_key, password)
        der = b64decode(pem[2]) if pem else content
        if _attempt(_EncryptedKeyInfo, der):
            return _decrypted(der, serialization.load_der_private_key, password)
        if public := _attempt(_PublicKeyInfo, der):
            curve = _curve_of(public.algorithm)
            return Key(curve, _point(curve, public.key.as_bytes()))
        if wrapped := _attempt(_PrivateKeyInfo, der):
            return _private(wrapped.key, _curve_of(wrapped.algorithm))
        return _private(der, None)
    except UsageError:
        raise
    except ValueError:
        raise UsageError("it is not an elliptic-curve or X25519 key in PEM or DER") from None


def _attempt(form: type[T], der: bytes) -> T | None:
    try:
        return asn1.decode_der(form, der)
    except ValueError:
        return None


def _decrypted(
    content: bytes, load: Callable[..., object], password: bytes | Callable[[], bytes] | None
) -> Key:
    if not (phrase := password() if callable(password) else password):
        raise UsageError("it is encrypted, and no password was given")
    try:
        key = load(content, phrase)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise UsageError("the password is wrong, or its curve needs `openssl pkey` to decrypt it") from None
    if not isinstance(key, PrivateObject):
        raise ValueError
    return load_key(key)


def _curve_of(algorithm: asn1.TLV) -> Curve:
    der = asn1.encode_der(algorithm)
    if (bare := _attempt(_BareAlgorithm, der)) and bare.identifier == _X25519:
        return CURVES["curve25519"]
    described = asn1.decode_der(_Algorithm, der)
    if described.identifier != _EC:
        raise ValueError
    return parse_curve(asn1.encode_der(described.parameters), "key")


def _private(der: bytes, curve: Curve | None) -> Key:
    if isinstance(curve, MontgomeryCurve):
        return Key(curve, None, _point(curve, asn1.decode_der(bytes, der)).x)
    key = asn1.decode_der(_EcPrivateKey, der)
    for parameters in key.parameters or ():
        inner = parse_curve(asn1.encode_der(parameters), "key")
        if curve not in (None, inner):
            raise UsageError("it names two different curves")
        curve = inner
    if curve is None:
        raise UsageError("it names no curve")
    secret = int.from_bytes(key.secret)
    if not 0 < secret < curve.n:
        raise UsageError("its scalar is not between 1 and the order of the curve")
    return Key(curve, _point(curve, key.point.as_bytes()) if key.point else None, secret)


def _point(curve: Curve, octets: bytes) -> Point:
    size = -(-curve.field.bits // 8)
    if isinstance(curve, MontgomeryCurve):
        if len(octets) != size:
            raise ValueError
        return Point(int.from_bytes(octets, "little"), 0)
    x, y = int.from_bytes(octets[1 : 1 + size]), int.from_bytes(octets[1 + size :])
    if len(octets) == 1 + 2 * size and octets[0] in (4, 6, 7):
        return Point(x, y)
    if len(octets) == 1 + size and octets[0] in (2, 3) and (point := decompress(curve, x, octets[0] & 1)):
        return point
    raise UsageError(f"its public key is not a point of {curve.name}")


def key_object(key: Key) -> PublicObject | Key:
    """The public key as a `cryptography` object, or as it is where that library lacks the curve."""
    assert key.point is not None
    if isinstance(key.curve, MontgomeryCurve):
        return x25519.X25519PublicKey.from_public_bytes(key.point.x.to_bytes(32, "little"))
    known = library_curve(key.curve)
    return (
        ec.EllipticCurvePublicNumbers(*key.point, known).public_key() if known else Key(key.curve, key.point)
    )


def library_curve(curve: Curve) -> ec.EllipticCurve | None:
    """The same curve in `cryptography`."""
    kinds: list[Any] = ec.EllipticCurve.__subclasses__()
    return next((kind() for kind in kinds if kind.name == curve.name), None)
