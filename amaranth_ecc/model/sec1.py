"""Domain parameters in DER (SEC 1, section C.2), as ``openssl ecparam`` writes them."""

from cryptography.hazmat import asn1
from cryptography.x509 import ObjectIdentifier

from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.validation import LARGEST_DEGREE

_PRIME_FIELD = ObjectIdentifier("1.2.840.10045.1.1")
_BINARY_FIELD = ObjectIdentifier("1.2.840.10045.1.2")
_TRINOMIAL = ObjectIdentifier("1.2.840.10045.1.2.3.2")
_PENTANOMIAL = ObjectIdentifier("1.2.840.10045.1.2.3.3")
_UNCOMPRESSED_OR_HYBRID = (b"\4", b"\6", b"\7")

# The object identifiers of SEC 2, section A.2, and RFC 5639, section 4.1.
_SEC = {
    "secp224r1": 33,
    "secp256k1": 10,
    "secp384r1": 34,
    "secp521r1": 35,
    "sect113r1": 4,
    "sect131r1": 22,
    "sect163k1": 1,
    "sect163r2": 15,
    "sect233k1": 26,
    "sect233r1": 27,
    "sect283k1": 16,
    "sect283r1": 17,
    "sect409k1": 36,
    "sect409r1": 37,
    "sect571k1": 38,
    "sect571r1": 39,
}
_BRAINPOOL = [f"brainpoolP{bits}{form}1" for bits in (160, 192, 224, 256, 320, 384, 512) for form in "rt"]
_NAMES = {
    "1.2.840.10045.3.1.1": "secp192r1",
    "1.2.840.10045.3.1.7": "secp256r1",
    **{f"1.3.132.0.{number}": name for name, number in _SEC.items()},
    **{f"1.3.36.3.3.2.8.1.1.{number}": name for number, name in enumerate(_BRAINPOOL, 1)},
}


@asn1.sequence
class _Pentanomial:
    k1: int
    k2: int
    k3: int


@asn1.sequence
class _CharacteristicTwo:
    degree: int
    basis: ObjectIdentifier
    exponents: int | _Pentanomial


@asn1.sequence
class _FieldId:
    kind: ObjectIdentifier
    parameters: asn1.TLV


@asn1.sequence
class _Coefficients:
    a: bytes
    b: bytes
    seed: asn1.BitString | None


@asn1.sequence
class _Domain:
    version: int
    field: _FieldId
    curve: _Coefficients
    base: bytes
    order: int
    cofactor: int | None


def read_der(der: bytes) -> str | dict[str, int]:
    """A curve's name, or its numbers under the keys of a JSON parameter file. Bad DER is a `ValueError`."""
    if der.startswith(b"\6"):
        if name := _NAMES.get(asn1.decode_der(ObjectIdentifier, der).dotted_string):
            return name
        raise UsageError("it only names its curve; write it with `-param_enc explicit`")

    domain = asn1.decode_der(_Domain, der)
    form, point = domain.base[:1], domain.base[1:]
    if form not in _UNCOMPRESSED_OR_HYBRID:
        raise UsageError("its base point lacks y; write it with `-conv_form uncompressed`")
    half = len(point) // 2
    octets = {"a": domain.curve.a, "b": domain.curve.b, "gx": point[:half], "gy": point[half:]}
    numbers = {key: int.from_bytes(value) for key, value in octets.items()}
    cofactor = {} if domain.cofactor is None else {"h": domain.cofactor}
    return {**_modulus(domain.field), **numbers, "n": domain.order, **cofactor}


def _modulus(field: _FieldId) -> dict[str, int]:
    if field.kind == _PRIME_FIELD:
        return {"p": field.parameters.parse(int)}
    if field.kind != _BINARY_FIELD:
        raise UsageError("its field is neither prime nor binary")
    binary = field.parameters.parse(_CharacteristicTwo)
    if binary.basis not in (_TRINOMIAL, _PENTANOMIAL):
        raise UsageError("its field does not have a polynomial basis")
    terms = binary.exponents
    middle = [terms] if isinstance(terms, int) else [terms.k1, terms.k2, terms.k3]
    if not all(0 < exponent < binary.degree <= LARGEST_DEGREE for exponent in middle):
        raise UsageError(f"its polynomial must have a degree up to {LARGEST_DEGREE}, and lower terms")
    return {"f": sum(1 << exponent for exponent in {0, *middle, binary.degree})}
