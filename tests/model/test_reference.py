"""The catalogue and the reference arithmetic, against outside libraries and published vectors."""

import hashlib
import json
import random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.errors import UsageError
from amaranth_ecc.model import ecdsa
from amaranth_ecc.model.catalogue import ALIASES, CURVES, find_curve
from amaranth_ecc.model.curves import Point, PrimeCurve
from amaranth_ecc.model.fields import carryless_product
from amaranth_ecc.model.numbers import parse_hex
from amaranth_ecc.model.validation import is_prime, largest_cofactor
from amaranth_ecc.model.x25519 import x25519

NIST = [f"P-{w}" for w in (192, 224, 256, 384, 521)] + [
    f"{k}-{m}" for k in "KB" for m in (163, 233, 283, 409, 571)
]
TINY = [name for name, curve in CURVES.items() if curve.field.bits <= 7]


def public_key(case):
    return Point(int(case["Qx"], 16), int(case["Qy"], 16))


def all_points(curve):
    pairs = (Point(x, y) for x in range(curve.field.size) for y in range(curve.field.size))
    return [point for point in pairs if curve.contains(point)]


@pytest.mark.parametrize("name", NIST)
def test_nist_key_pairs(name, nist_cases):
    curve = find_curve(name)
    for case in nist_cases("KeyPair.rsp", name)[:4]:
        assert curve.multiply(int(case["d"], 16), curve.g) == public_key(case)


@pytest.mark.parametrize("name", NIST)
def test_nist_point_validation(name, nist_cases):
    for case in nist_cases("PKV.rsp", name):
        assert find_curve(name).is_valid(public_key(case)) == (case["Result"] == "P")


@pytest.mark.parametrize("section", ["P-224,SHA-512", "P-256,SHA-256", "P-521,SHA-256", "K-163,SHA-256"])
def test_nist_signatures(section, nist_cases):
    name, algorithm = section.split(",")
    curve = find_curve(name)

    def hashed(case):
        digest = hashlib.new(algorithm.replace("-", ""), bytes.fromhex(case["Msg"])).digest()
        return ecdsa.digest_to_integer(curve, digest)

    for case in nist_cases("SigGen.txt", section):
        signature = ecdsa.sign(curve, int(case["d"], 16), hashed(case), int(case["k"], 16))
        assert signature == (int(case["R"], 16), int(case["S"], 16))
    for case in nist_cases("SigVer.rsp", section):
        verdict = ecdsa.verify(curve, public_key(case), hashed(case), int(case["R"], 16), int(case["S"], 16))
        assert verdict == (case["Result"] == "P")


def test_signing_refuses_what_would_be_unsafe():
    curve = find_curve("P-256")
    for d, k in [(0, 1), (1, 0), (curve.n, 1), (1, curve.n + 1)]:
        assert ecdsa.sign(curve, d, 7, k) is None
    assert ecdsa.sign(curve, 1, -curve.g.x, 1) is None  # s would be 0.


@pytest.mark.parametrize(
    "theirs", [ec.SECP256K1(), ec.BrainpoolP256R1(), ec.BrainpoolP512R1()], ids=lambda c: c.name
)
def test_public_keys_agree_with_cryptography(theirs):
    curve = find_curve(theirs.name)
    for k in (1, 2, curve.n - 1, random.Random(0).randrange(curve.n)):
        numbers = ec.derive_private_key(k, theirs).public_key().public_numbers()
        assert curve.multiply(k, curve.g) == (numbers.x, numbers.y)


def test_parameters_agree_with_wycheproof(wycheproof_folder):
    document = json.loads((wycheproof_folder / "ec_prime_order_curves_test.json").read_bytes())
    shared = [case for case in document["testGroups"][0]["tests"] if case["name"] in CURVES]
    assert len(shared) == 20
    for case in shared:
        curve = CURVES[case["name"]]
        expected = [int(case[key], 16) for key in ("p", "a", "b", "gx", "gy", "n")]
        assert [curve.field.modulus, curve.a, curve.b, *curve.g, curve.n] == expected


def test_x25519_agrees_with_wycheproof(wycheproof_folder):
    for group in json.loads((wycheproof_folder / "x25519_test.json").read_bytes())["testGroups"]:
        for case in group["tests"]:
            assert (
                x25519(bytes.fromhex(case["private"]), bytes.fromhex(case["public"])).hex() == case["shared"]
            )


@given(st.binary(min_size=32, max_size=32), st.randoms(use_true_random=True))
def test_x25519_agrees_with_cryptography(k, rng):
    u = rng.randbytes(32)
    assert x25519(k, u) == X25519PrivateKey.from_private_bytes(k).exchange(
        X25519PublicKey.from_public_bytes(u)
    )


@pytest.mark.parametrize("name", CURVES)
def test_base_point_has_the_prime_order_and_cofactor(name):
    curve = CURVES[name]
    assert curve.contains(curve.g)
    assert is_prime(curve.n)
    assert curve.multiply(curve.n, curve.g) is None
    if curve.field.bits <= 8:
        assert len(all_points(curve)) + 1 == curve.n * curve.cofactor
    else:
        assert curve.cofactor == largest_cofactor(curve.field.size, curve.n)


@pytest.mark.parametrize("name", TINY)
def test_multiplication_is_repeated_addition_for_every_point(name):
    curve = CURVES[name]
    for point in all_points(curve):
        total = None
        for k in range(curve.n + 4):
            assert curve.multiply(k, point) == total
            total = curve.add(total, point)
        assert curve.add(curve.multiply(-5, point), curve.multiply(5, point)) is None


def test_prime_toys_cover_the_awkward_cases():
    toys = [CURVES[name] for name in TINY if isinstance(CURVES[name], PrimeCurve)]
    assert {toy.n.bit_length() - toy.field.bits for toy in toys} == {-1, 0, 1}
    assert {0, -3} < {toy.a and toy.a - toy.field.modulus for toy in toys}
    assert {any(point.x == 0 for point in all_points(toy)) for toy in toys} == {False, True}


@given(st.integers(0, 2**200), st.integers(0, 2**200))
def test_carryless_product_is_the_parity_of_each_column(a, b):
    # With a byte for each coefficient, an integer product carries nothing from one to the next.
    columns = int.from_bytes(bytes(map(int, f"{a:b}"))) * int.from_bytes(bytes(map(int, f"{b:b}")))
    assert carryless_product(a, b) == int("".join(str(column & 1) for column in columns.to_bytes(402)), 2)


@pytest.mark.parametrize("name", ["toy-k5", "toy-k13", "K-163", "K-233", "K-571"])
def test_binary_field_identities(name):
    field, rng = find_curve(name).field, random.Random(0)
    for a in (1, field.size - 1, *(rng.randrange(1, field.size) for _ in range(8))):
        assert field.square(a) == field.mul(a, a)
        assert field.mul(a, field.inv(a)) == 1
        assert field.square(field.sqrt(a)) == a
        root = field.half_trace(a)
        assert field.square(root) ^ root == a ^ field.trace(a)


@pytest.mark.parametrize(
    "name", ["p256", "P-256", "NIST P-256", "nistp256", "PRIME256V1", " secp256r1\n", "P_256"]
)
def test_names_as_people_type_them(name):
    assert find_curve(name).name == "secp256r1"


def test_no_two_curves_share_a_name():
    for name, aliases in ALIASES.items():
        assert {find_curve(spelling).name for spelling in (name, *aliases)} == {name}
    assert find_curve("B-163").name == "sect163r2"


def test_a_misspelt_curve_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean 'secp256k1'"):
        find_curve("sepc256k1")


@pytest.mark.parametrize("text", ["abcd01", "0xABCD01", "ab:cd:01", "AB CD\r\n01", "\ufeff0Xab_cd_01\n"])
def test_numbers_as_people_type_them(text):
    assert parse_hex(text) == 0xABCD01


@pytest.mark.parametrize("text", ["", "0x", "-1", "1.5", "0x0x1", "12g", "١٢", "f" * 5000])
def test_what_is_not_a_number(text):
    with pytest.raises(UsageError):
        parse_hex(text)
