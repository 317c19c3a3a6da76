"""Public test vectors on the simulated gateware. ``--slow`` runs all of them on each of our cores."""

import hashlib
import random
import re
from itertools import product

import cryptography_vectors
import pytest
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from amaranth_ecc import open_core, sign, verify_signature
from amaranth_ecc.host.keys import Key
from amaranth_ecc.model.curves import Point
from amaranth_ecc.model.ecdsa import digest_to_integer
from amaranth_ecc.protocol import Operation, Status

CORES = ("compact", "tiny", "fast")
NIST = ("P-192", "P-224", "P-256", "P-384", "P-521")


def rows(curves, samples):
    """Every case on the first core and curve, and seeded ``samples``. The slow rows have all the rest."""
    first, *others = product(CORES, curves)
    whole = [pytest.param(*row, None, marks=pytest.mark.slow) for row in others]
    return pytest.mark.parametrize(("design", "curve", "count"), [(*first, None), *samples, *whole])


def sample(cases, count):
    assert cases
    return cases if count is None else random.Random(0).sample(cases, count)


@rows(
    ["secp256r1", "secp384r1", "secp521r1"],
    [
        ("tiny", "secp256r1", 10),
        ("fast", "secp256r1", 20),
        ("compact", "secp521r1", 10),
        pytest.param("javeed2023", "secp256r1", None, marks=pytest.mark.slow),
    ],
)
def test_wycheproof_ecdh(design, curve, count, wycheproof):
    cases = [case for case in wycheproof(f"ecdh_{curve}_ecpoint") if case["public"].startswith("04")]
    core, cycles = open_core(design, curve), set()
    for case in sample(cases, count):
        digits = case["public"][2:]
        peer = int(digits[: len(digits) // 2], 16), int(digits[len(digits) // 2 :], 16)
        status, point, taken = core.multiply(int(case["private"], 16), peer)
        if case["result"] == "invalid":
            assert status == Status.INVALID, case["tcId"]
        else:
            assert point.x == int(case["shared"], 16), case["tcId"]
            cycles.add(taken)
    assert len(cycles) == 1


@rows(["curve25519"], [("tiny", "curve25519", 10)])
def test_wycheproof_x25519(design, curve, count, wycheproof):
    core, cycles = open_core(design, curve), set()
    for case in sample(wycheproof("x25519"), count):
        shared, taken = core.x25519(bytes.fromhex(case["private"]), bytes.fromhex(case["public"]))
        assert shared == (bytes.fromhex(case["shared"]) if int(case["shared"], 16) else None), case["tcId"]
        cycles.add(taken)
    assert len(cycles) == 1


HASH_OF = {"secp256r1": 256, "secp256k1": 256, "brainpoolP256r1": 256, "secp384r1": 384, "secp521r1": 512}


@rows(HASH_OF, [("tiny", "secp256r1", 6), ("compact", "secp256k1", 10)])
def test_wycheproof_ecdsa(design, curve, count, wycheproof):
    algorithm = f"sha{HASH_OF[curve]}"
    cases = wycheproof(f"ecdsa_{curve}_{algorithm}_p1363")
    core = open_core(f"{design}:ecdsa=true", curve)
    half = 2 * -(-core.curve.n.bit_length() // 8)
    # The others test the length of an encoding that we do not read.
    for case in sample([case for case in cases if len(case["sig"]) == 2 * half], count):
        key = Key(core.curve, Point(int(case["publicKey"]["wx"], 16), int(case["publicKey"]["wy"], 16)))
        signature = encode_dss_signature(int(case["sig"][:half], 16), int(case["sig"][half:], 16))
        accepted = verify_signature(core, key, signature, bytes.fromhex(case["msg"]), hash=algorithm)
        assert accepted == (case["result"] == "valid"), case["tcId"]


@rows(sorted(NIST, key=lambda name: name != "P-256"), [("tiny", "P-256", 1)])
def test_nist_signatures(design, curve, count, nist_cases):
    core, cycles = open_core(f"{design}:ecdsa=true", curve), set()
    for bits in (1, 224, 256, 384, 512):
        for case in sample(nist_cases("SigGen.txt", f"{curve},SHA-{bits}"), count):
            digest = hashlib.new(f"sha{bits}", bytes.fromhex(case["Msg"])).digest()
            operands = int(case["d"], 16), int(case["k"], 16), digest_to_integer(core.curve, digest)
            _, signature, taken = core.execute(Operation.SIGN, operands)
            assert signature == [int(case["R"], 16), int(case["S"], 16)]
            cycles.add(taken)
        for case in sample(nist_cases("SigVer.rsp", f"{curve},SHA-{bits}"), count):
            key = Key(core.curve, Point(int(case["Qx"], 16), int(case["Qy"], 16)))
            signature = encode_dss_signature(int(case["R"], 16), int(case["S"], 16))
            accepted = verify_signature(core, key, signature, bytes.fromhex(case["Msg"]), hash=f"sha{bits}")
            assert accepted == (case["Result"] == "P")
    assert len(cycles) == 1


@rows(sorted(NIST, key=lambda name: name != "P-256"), [("tiny", "P-256", 2)])
def test_rfc_6979(design, curve, count):
    with cryptography_vectors.open_vector_file(
        "asymmetric/ECDSA/RFC6979/evppkey_ecdsa_rfc6979.txt", "r"
    ) as file:
        section = file.read().split(f"Title = RFC 6979 {curve} ")[1].split("Title =")[0]
    key = load_pem_private_key(
        re.search(r"-----BEGIN PRIV.*?END PRIVATE KEY-----", section, re.S)[0].encode(), None
    )
    cases = re.findall(r'DigestSign = (\w+)\n.*\n.*\nInput = "(\w+)"\nOutput = (\w+)', section)
    core = open_core(f"{design}:ecdsa=true", curve)
    for algorithm, message, expected in sample(cases, count):
        assert sign(core, key, message.encode(), hash=algorithm, deterministic=True) == bytes.fromhex(
            expected
        )
