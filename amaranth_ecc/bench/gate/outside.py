"""Known answers that owe nothing to this package's own arithmetic."""

import json
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec

from amaranth_ecc.host.keys import library_curve
from amaranth_ecc.model.curves import Curve, Point

# RFC 7748, section 5.2: scalar, u and result, as the RFC writes them.
X25519_VECTOR = (
    "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
    "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
    "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
)
# RFC 6979, appendix A.2.5: key, nonce, hash and signature of "sample" on P-256 with SHA-256.
P256_SIGNATURE = (
    0xC9AFA9D845BA75166B5C215767B1D6934E50C3DB36E89B127B8A622B120F6721,
    0xA6E3C57DD01ABE90086538398355DD4C3B17AA873382B0F24D6129493D8AAD60,
    0xAF2BDBE1AA9B6EC1E2ADE1D694F41FC71A831D0268E9891562113D8A62ADD1BF,
    0xEFD48B2AACB6A8FD1140DD9CD45E81D69D2C877B56AAF991C34D0EA84EAF3716,
    0xF7CB1C942D657C41D436C7A1B6E29F65F3E900DBB9AFF4064DC4AB2F843ACDA8,
)


def known_multiple(curve: Curve, k: int) -> tuple[str, int, Point] | None:
    """A source, a scalar and that multiple of the generator. The scalar is ``k`` if the source takes any."""
    pairs = json.loads(Path(__file__).with_name("nist_key_pairs.json").read_bytes())["key_pairs"]
    if pair := pairs.get(curve.name):
        return "NIST's key pair", int(pair["d"], 16), Point(int(pair["x"], 16), int(pair["y"], 16))
    if (known := library_curve(curve)) is None:
        return None
    numbers = ec.derive_private_key(k, known).public_key().public_numbers()
    return "OpenSSL's public key", k, Point(numbers.x, numbers.y)
