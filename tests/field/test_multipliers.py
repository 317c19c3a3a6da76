"""Every field unit of the catalog passes the one gate, which drives raw operands up to the declared bound."""

import random

import pytest

from amaranth_ecc import load_curve, resolve, run, verify
from amaranth_ecc.catalog import DESIGNS

UNITS = [name for name in DESIGNS if resolve(name).kind != "processor"]
PRIME = ["P-256", "toy-p61", "P-192", "P-384", "P-521", "secp256k1", "brainpoolP256r1", "curve25519"]
BINARY = ["B-163", "toy-b7", "K-233", "B-283", "B-571"]


def curves_of(name):
    return PRIME if resolve(name).accepts(load_curve("P-256")) else BINARY


QUICK = [
    *((name, curves_of(name)[0]) for name in UNITS),
    ("booth4", "secp256k1"),
    ("montgomery-dsp", "secp256k1"),
    ("interleaved-booth4:modulus=loadable", "P-521"),
    ("montgomery-lut:modulus=loadable", "brainpoolP256r1"),
]
ALL = [
    *((name, curve) for name in UNITS for curve in curves_of(name)),
    *((f"{name}:modulus=loadable", "P-256") for name in UNITS if resolve(name).has("modulus")),
    *((f"{name}:headroom=4", "P-256") for name in UNITS if resolve(name).has("headroom")),
    ("montgomery-dsp:radix=18", "P-256"),
    ("montgomery-dsp", "P-192"),
    ("montgomery-dsp", "curve25519"),
    ("montgomery-serial", "P-224"),
    ("montgomery-serial", "curve25519"),
    ("gf2-interleaved:digit=16", "K-233"),
]
ROWS = [*QUICK, *(pytest.param(*row, marks=pytest.mark.slow) for row in ALL if row not in QUICK)]


@pytest.mark.parametrize(("design", "curve"), ROWS)
def test_the_unit_passes_the_gate(design, curve):
    verdict = verify(design, curve, effort=0.25)
    assert verdict.passed, verdict.failure


@pytest.mark.parametrize("design", [name for name in UNITS if curves_of(name) is PRIME])
def test_run_gives_what_plain_integers_give(design):
    p, rng = 2**256 - 2**224 + 2**192 + 2**96 - 1, random.Random(design)
    pairs = [
        (0, 0),
        (p - 1, p - 1),
        (p + 2, 2**300),
        *((rng.randrange(p), rng.randrange(p)) for _ in range(20)),
    ]
    outcomes = run(design, "P-256", [{"a": hex(a), "b": hex(b)} for a, b in pairs])
    for (a, b), outcome in zip(pairs, outcomes, strict=True):
        expected = {"sum": a + b, "difference": a - b} if design == "addsub" else {"product": a * b}
        assert outcome.pop("cycles") > 0
        assert outcome == {name: f"{value % p:064x}" for name, value in expected.items()}


@pytest.mark.parametrize("design", [name for name in UNITS if curves_of(name) is BINARY])
def test_run_reduces_by_the_polynomial_of_the_standard(design):
    (outcome,) = run(design, "B-163", [{"a": hex(1 << 162), "b": "3"}])
    assert int(outcome["product"], 16) == 1 << 162 | 1 << 7 | 1 << 6 | 1 << 3 | 1
