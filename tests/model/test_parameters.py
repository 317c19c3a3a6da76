"""A user's own curve: the file formats, and every reason for refusing one."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.catalogue import CURVES, curve_label, find_curve
from amaranth_ecc.model.curves import Point, PrimeCurve
from amaranth_ecc.model.fields import BinaryField, PrimeField
from amaranth_ecc.model.parameters import load_curve
from amaranth_ecc.model.validation import domain_fault, is_prime

P256, K233 = find_curve("P-256"), find_curve("K-233")
STANDARD = [name for name in CURVES if not name.startswith(("toy-", "curve"))]


@pytest.fixture(scope="module")
def ecparam(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")

    def write(name, *options, encoding="explicit"):
        path = tmp_path_factory.mktemp("curve") / "my curve.params"
        command = ["openssl", "ecparam", "-name", name, "-param_enc", encoding, "-out", path, *options]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip(f"this openssl lacks {name}")
        return path

    return write


def document(curve, **changes):
    modulus = "p" if isinstance(curve, PrimeCurve) else "f"
    numbers = {modulus: curve.field.modulus, "a": curve.a, "b": curve.b, "gx": curve.g.x, "gy": curve.g.y}
    return {key: hex(value) for key, value in {**numbers, "n": curve.n}.items()} | changes


@pytest.mark.parametrize("name", STANDARD)
def test_openssl_describes_each_standard_curve_as_the_catalogue_does(ecparam, name):
    assert load_curve(ecparam(name)) is CURVES[name]


@pytest.mark.parametrize("options", [["-outform", "DER"], ["-conv_form", "hybrid"], ["-genkey"], ["-text"]])
def test_what_else_openssl_writes(ecparam, options):
    assert load_curve(str(ecparam("sect233k1", *options))) is K233
    assert load_curve(ecparam("prime256v1", *options, encoding="named_curve")) is P256


@pytest.mark.parametrize(("name", "bits"), [("secp224k1", 224), ("sect239k1", 239), ("SM2", 256)])
def test_a_curve_outside_the_catalogue_gets_a_name_of_its_own(ecparam, name, bits):
    path = ecparam(name)
    curve = load_curve(path)
    assert curve.field.bits == bits
    assert curve.name.startswith("my-curve-")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_curve(path) == curve


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("secp128r1", [], "128 bits"),
        ("c2pnb208w1", [], "not an odd prime"),
        ("prime256v1", ["-conv_form", "compressed"], "-conv_form uncompressed"),
        ("prime256v1", ["-genkey", "-noout"], "no EC PARAMETERS"),
        ("secp224k1", ["-param_enc", "named_curve"], "-param_enc explicit"),
    ],
)
def test_refused_openssl_files(ecparam, name, options, reason):
    with pytest.raises(UsageError, match=reason):
        load_curve(ecparam(name, *options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("curve", "changes"), [(P256, {"a": -3}), (P256, {"a": "-3", "H": 1}), (K233, {})])
def test_json_as_people_save_it(tmp_path, curve, changes, encoding):
    path = tmp_path / "curve.json"
    path.write_text(json.dumps(document(curve, **changes), indent=1), encoding, newline="\r\n")
    assert load_curve(path) is curve


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "not PEM, DER or JSON"),
        ("[]", "not an object"),
        ("[" * 60000, "not PEM, DER or JSON"),
        (" " * 70000, "longer than"),
        ('{"p": "17"}', "lacks 'a', 'b'"),
        (json.dumps(document(P256, f="3")), "either"),
        (json.dumps(document(P256, b=1.5)), "'b' is neither"),
        (json.dumps(document(P256, n=-5)), "n is negative"),
        (json.dumps(document(P256, p=str(P256.field.modulus))), "looks decimal"),
        (json.dumps(document(find_curve("toy-64"))), "security needs"),
    ],
    ids=lambda text: text[:24],
)
def test_refused_json_files(tmp_path, content, reason):
    path = tmp_path / "curve.json"
    path.write_text(content)
    with pytest.raises(UsageError, match=reason):
        load_curve(path)


def test_a_missing_file_and_a_misspelt_name_are_told_apart(tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        load_curve(str(tmp_path / "mine.pem"))
    with pytest.raises(UsageError, match="did you mean"):
        load_curve("P-265")


def curve_with_order(p, n, cofactor, coefficients):
    """The first curve (a, b) that has a point of order n, for p ≡ 3 mod 4."""
    for x, (a, b) in enumerate(coefficients, 1):
        curve = PrimeCurve(
            "", PrimeField(p), a, b, Point(x, pow(x**3 + a * x + b, (p + 1) // 4, p)), n, cofactor
        )
        if curve.contains(curve.g) and (g := curve.multiply(cofactor, curve.g)) and not curve.multiply(n, g):
            return replace(curve, g=g)


def supersingular(cofactor):
    """y² = x³ + x has p + 1 points, and so the embedding degree 2."""
    n = next(n for n in count(2**160 + 1, 2) if is_prime(n) and is_prime(cofactor * n - 1))
    return curve_with_order(cofactor * n - 1, n, cofactor, ((1, 0) for _ in count()))


def anomalous():
    """Where 4p = 1 + 3v², one twist of y² = x³ + b has p points."""
    p = next(p for v in count(2**82 + 1, 2) if (p := (1 + 3 * v * v) // 4) % 4 == 3 and is_prime(p))
    return curve_with_order(p, p, 1, ((0, b // 4) for b in count(4)))


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: replace(P256, field=PrimeField(P256.field.modulus + 2)), "p is not a prime"),
        (lambda: replace(P256, field=PrimeField(2**607 - 1)), "limit is 521"),
        (lambda: replace(P256, a=P256.a + P256.field.modulus), "a is not an element"),
        (lambda: replace(P256, b=2), "singular"),
        (lambda: replace(P256, b=3), "not on the curve"),
        (lambda: replace(P256, n=P256.n + 2), "n is not prime"),
        (lambda: replace(P256, n=2**521 - 1), "more than the number of points"),
        (lambda: replace(P256, n=2**255 - 19), "not the order"),
        (lambda: replace(P256, cofactor=2), "must be 1"),
        (lambda: supersingular(4), "MOV"),
        (lambda: supersingular(2**11), "cofactor is above"),
        (anomalous, "anomalous"),
        (lambda: replace(K233, field=BinaryField(2**233 + 3)), "not irreducible"),
        (lambda: replace(K233, field=BinaryField(2**233 + 255)), "neither a trinomial"),
        (lambda: replace(K233, field=BinaryField(2**577 + 3)), "limit is 571"),
        (lambda: replace(K233, b=0), "singular"),
        (lambda: replace(K233, g=K233.add(K233.g, Point(0, 1))), "not the order"),
        (lambda: replace(K233, cofactor=2), "must be 4"),
    ],
)
def test_each_fault_is_named(make, reason):
    assert reason in domain_fault(make())


def test_primality_against_trial_division_and_a_strong_pseudoprime():
    assert [n for n in range(-2, 1200) if is_prime(n)] == [
        n for n in range(2, 1200) if all(n % d for d in range(2, n))
    ]
    assert not is_prime(1287836182261 * 2575672364521)  # It passes the test to each of the first 13 primes.


@pytest.fixture(scope="module", params=["prime192v1", "sect163k1"])
def der_file(ecparam, request):
    path = ecparam(request.param, "-outform", "DER")
    return path, path.read_bytes()


@settings(max_examples=200)
@given(st.integers(0, 255), st.integers(0, 2), st.binary(max_size=2))
def test_a_damaged_file_is_refused_or_still_valid(der_file, position, removed, inserted):
    path, der = der_file
    path.write_bytes(der[:position] + inserted + der[position + removed :])
    with suppress(UsageError):
        assert domain_fault(load_curve(path)) is None


@settings(max_examples=200)
@given(
    st.sampled_from(["toy-p23", "toy-k5"]),
    st.dictionaries(
        st.sampled_from(["p", "f", "a", "b", "gx", "gy", "n", "h"]),
        st.integers(-2, 40) | st.text("0x1f-: ", max_size=4) | st.none() | st.booleans(),
    ),
)
def test_any_json_gets_one_line(tmp_path_factory, name, changes):
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    path.write_text(json.dumps(document(find_curve(name), **changes)))
    with pytest.raises(UsageError, match=r"\A[^\n]*\Z"):
        load_curve(path)


def test_the_manual_lists_every_toy_and_its_examples_work(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "curves.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(toy-\w+)`", page)) == {name for name in CURVES if name.startswith("toy-")}
    examples = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.S))
    (tmp_path / "mine.json").write_text(examples["json"])
    assert load_curve(tmp_path / "mine.json").name == "secp192r1"
    exec(examples["python"])


def test_a_curve_is_labelled_by_its_nist_name_or_its_own():
    names = ["secp256r1", "sect233k1", "sect571r1", "secp256k1", "mine"]
    assert list(map(curve_label, names)) == ["P-256", "K-233", "B-571", "secp256k1", "mine"]
