"""The Processor contract, for every core of the catalog. A new core needs only rows here."""

from itertools import product

import pytest

from amaranth_ecc import open_core, resolve, verify
from amaranth_ecc.catalog import DESIGNS
from amaranth_ecc.model.curves import Point
from amaranth_ecc.protocol import Status


def slow(designs, curves):
    return [pytest.param(*row, marks=pytest.mark.slow) for row in product(designs.split(), curves.split())]


TOYS = [
    ("compact", "toy-p23"),
    ("compact:multiplier=booth4,multipliers=2", "toy-p17"),
    ("compact:modulus=loadable", "toy-p43"),
    ("tiny", "toy-p17"),
    ("fast", "toy-p31"),
    ("javeed2023", "toy-p23"),
    ("gf2-compact", "toy-k5"),
    ("gf2-fast", "toy-b5"),
    ("abdulhadi2020:multiplier=gf2-montgomery", "toy-k5a1"),
    ("li2021-6cc", "toy-k5"),
    ("li2021-6cc6cc:partner=toy-b9", "toy-b5"),
    ("li2021-6cc4cc:partner=toy-b9", "toy-b5"),
    ("hossain2017", "toy-b5"),
    *slow("compact tiny fast javeed2023", "toy-p61 toy-p67"),
    *slow("compact", "toy-p251"),
    *slow(
        " ".join(
            f"compact:multiplier={name},multipliers=3"
            for name in DESIGNS
            if resolve(name).kind == "multiplier" and not name.startswith("gf2")
        ),
        "toy-p31",
    ),
]
FULL_SIZE = [
    ("compact", "P-256"),
    ("tiny", "P-256"),
    ("fast", "P-256"),
    ("javeed2023", "P-256"),
    ("gf2-compact", "K-233"),
    ("gf2-fast", "B-163"),
    *slow("compact tiny fast", "P-192 P-224 P-384 P-521"),
    *slow("compact:modulus=loadable compact:multiplier=booth4,multipliers=2", "P-256"),
    *slow("javeed2023", "P-384 P-521"),
    *slow("gf2-compact", "K-163 B-163 B-233 K-283 B-283 K-409 B-409 K-571 B-571"),
    *slow("gf2-fast gf2-fast:jobs=4", "B-233"),
    *slow("abdulhadi2020 abdulhadi2020:multiplier=gf2-montgomery", "K-233"),
    *slow("li2021-6cc li2021-6cc6cc li2021-6cc4cc", "B-283 B-571"),
    *slow("hossain2017", "K-163 B-163 K-233 B-233"),
]
GATED_ONLY = [
    ("compact", "curve25519"),
    ("compact:ecdsa=true", "toy-p251"),
    ("javeed2023:as_published=true", "toy-16"),
    ("abdulhadi2020:as_published=true", "toy-k13"),
    ("hossain2017:as_published=true", "toy-b7"),
    ("gf2-fast:jobs=4", "toy-k5"),
    *slow("tiny fast", "curve25519"),
    *slow("compact:ecdsa=true tiny:ecdsa=true fast:ecdsa=true compact:lanes=3", "P-256"),
    *slow("compact tiny fast", "secp256k1 brainpoolP256r1"),
]


def test_every_core_has_a_row():
    named = {resolve(row[0]).base for row in TOYS if type(row) is tuple}
    assert named == {name for name in DESIGNS if resolve(name).kind == "processor"}


@pytest.mark.parametrize(("design", "curve"), [*TOYS, *FULL_SIZE, *GATED_ONLY])
def test_the_core_passes_the_gate(design, curve):
    """That has back-pressure, resets in mid-job, and a valid job after invalid ones."""
    verdict = verify(design, curve, effort=0.5)
    assert verdict.passed, verdict.failure


@pytest.mark.parametrize(("design", "curve"), TOYS)
def test_every_scalar_and_every_point(design, curve):
    core = open_core(design, curve)
    curve, cycles = core.curve, set()
    multiples = [None]  # By repeated addition, which shares nothing with any ladder.
    while len(multiples) < curve.n:
        multiples.append(curve.add(multiples[-1], curve.g))

    for logarithm, k in product(range(1, curve.n), range(curve.n)):
        status, point, taken = core.multiply(k, multiples[logarithm])
        assert (status, point) == (Status.OK if k else Status.INFINITY, multiples[k * logarithm % curve.n])
        cycles.add(taken)
    assert len(cycles) == 1

    beyond = (1 << curve.field.bits) + 2
    others = {Point(*pair) for pair in product(range(beyond), repeat=2)} - set(multiples)
    for k, point in [*((3, point) for point in others), *((k, curve.g) for k in range(curve.n, 2 * beyond))]:
        assert core.multiply(k, point)[:2] == (Status.INVALID, None), (k, point)


@pytest.mark.parametrize(("design", "curve"), FULL_SIZE)
def test_nist_key_pairs_and_point_validation(design, curve, nist_cases):
    core = open_core(design, curve)
    for case in nist_cases("KeyPair.rsp", curve):
        assert core.multiply(int(case["d"], 16)).point == (int(case["Qx"], 16), int(case["Qy"], 16))
    for case in nist_cases("PKV.rsp", curve):
        point = int(case["Qx"], 16), int(case["Qy"], 16)
        expected = (Status.OK, point) if case["Result"] == "P" else (Status.INVALID, None)
        assert core.multiply(1, point)[:2] == expected
